"""The jobs that ask the LLM."""

from uuid import UUID

from msgspec.structs import replace
from sqlalchemy import select

from app.audit import log
from app.config import LLM
from app.deciders import calls
from app.deciders.retrying import log_and_retry
from app.llm import escalation
from app.llm.briefs import brief_of, keep_brief
from app.llm.budget import within_budget
from app.routing.service import Router
from app.store.tables import leads
from models.remote import CallError


async def escalate(router: Router, decision_id: UUID) -> None:
    """Every way through ends the escalation."""
    database = router.database
    if await log.is_superseded(database, decision_id):
        return
    earlier = await log.entry(database, decision_id)
    try:
        said = await escalation.ask(router, earlier)
    except CallError as error:
        await log_and_retry(database, decision_id, "escalation", LLM, error)
        await escalation.settle(router, earlier, replace(escalation.usage(error.call), error=str(error)))
    else:
        answer = replace(
            escalation.usage(said.call), picks=said.picks, reason=said.reason, prompt_version=said.prompt_version
        )
        call = replace(
            calls.answered("escalation", LLM, said.call), picks=said.picks, prompt_version=said.prompt_version
        )
        await escalation.settle(router, earlier, answer, call, said.warnings)


async def write_brief(router: Router, decision_id: UUID) -> None:
    """Once for a lead, and only while it still goes ahead."""
    database = router.database
    earlier = await log.entry(database, decision_id)
    lead_id = earlier.decision.lead_id
    owner = (await database.run(select(leads.c.owner).filter_by(id=lead_id))).scalar()
    if owner is None or await brief_of(database, lead_id):
        return
    try:
        async with within_budget(database, router.llm) as llm:
            brief = await llm.brief(earlier.details.facts.lead)
    except CallError as error:
        await log_and_retry(database, decision_id, "brief", LLM, error)
        return
    call = replace(calls.answered("brief", LLM, brief.call), prompt_version=brief.prompt_version)
    async with database.transaction() as transaction:
        await keep_brief(transaction, lead_id, brief.note, brief.reply)
        calls.add_call(transaction, decision_id, call)
