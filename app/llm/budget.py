"""The daily limit on LLM calls, counted in PostgreSQL so that it holds across replicas and restarts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from sqlalchemy import update
from sqlalchemy.dialects.postgresql import insert

from app.deciders.calls import only_call_errors
from app.monitoring.metrics import stage
from app.store.database import Database
from app.store.tables import llm_days
from models.remote import Call, CallError, Llm


@asynccontextmanager
async def within_budget(database: Database, llm: Llm | None) -> AsyncIterator[Llm]:
    """Counts a call before it is made, or raises CallError."""
    if llm is None:
        raise CallError("no LLM is in this process's --config file.")
    today, allowed = datetime.now(UTC).date(), llm.settings.daily_calls
    counted = insert(llm_days).values(day=today, calls=1)
    counted = counted.on_conflict_do_update(
        llm_days.primary_key, set_={"calls": llm_days.c.calls + 1}, where=llm_days.c.calls < allowed
    )
    if not allowed or not (await database.run(counted)).rowcount:
        spent = f"the daily budget of {llm.settings.daily_calls} LLM calls is spent."
        raise CallError(spent, Call(host=llm.settings.host, model=llm.settings.model))
    try:
        with only_call_errors(), stage("llm"):
            yield llm
    except CallError as error:
        if not error.has_left:
            await database.run(update(llm_days).filter_by(day=today).values(calls=llm_days.c.calls - 1))
        raise
