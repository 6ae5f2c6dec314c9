"""Asks the decider that the policy names, and the local model when that one fails."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.deciders import calls
from app.deciders.calls import LoggedCall, Purpose
from app.model.live import LiveModel
from app.monitoring.metrics import stage
from app.store.database import Database
from app.store.tables import calibrations
from models.remote import Call, CallError, RemoteDecider, tempered, with_borders
from pipeline.answers import LOCAL, Answers
from pipeline.attachments import attachments_of
from pipeline.lead import Lead
from pipeline.policy import Policy


class Consultation(NamedTuple):
    answers: Answers
    call: LoggedCall | None = None
    """To log with the decision, if a remote decider was asked."""


class Deciders:
    def __init__(self, database: Database, local: LiveModel, remote: Mapping[str, RemoteDecider]) -> None:
        self._database, self.local, self.remote = database, local, remote
        self._temperatures: dict[tuple[str, str | None], dict[str, float]] = {}

    async def consult(self, lead: Lead, policy: Policy) -> Consultation:
        """Never raises. If the local model fails too, the answers say so."""
        if policy.decider == LOCAL:
            return Consultation(await self._ask_local(lead, policy))
        try:
            return Consultation(*await self.ask(policy.decider, lead, policy, "decider"))
        except CallError as error:
            answers = await self._ask_local(lead, policy)
            warning = f"The decider {policy.decider} failed, so the local model was asked: {error}"
            answers = replace(answers, warnings=(warning, *answers.warnings))
            return Consultation(answers, calls.failed("decider", policy.decider, error))

    async def ask(
        self, name: str, lead: Lead, policy: Policy, purpose: Purpose, *, fresh: bool = False
    ) -> tuple[Answers, LoggedCall]:
        """One decider's calibrated answers, with no fallback. Raises CallError."""
        if name == LOCAL:
            started, answers = time.perf_counter(), await self._ask_local(lead, policy)
            taken = round(1000 * (time.perf_counter() - started), 1)
            call = Call(host=LOCAL, model=answers.model_version or LOCAL, milliseconds=taken)
            if answers.state == "failed":
                raise CallError("the local model gave no answers.", call)
            return answers, calls.answered(purpose, name, call)
        if name not in self.remote:
            raise CallError("it is not in this process's --config file.")
        with calls.only_call_errors(), stage("decider"):
            reply = await self.remote[name].ask(lead, with_borders(policy.questions, policy.sizes), fresh=fresh)
        answers = tempered(reply.answers, self._temperatures.get((name, reply.answers.model_version), {}))
        return replace(answers, decider=name, warnings=reply.warnings), calls.answered(purpose, name, reply.call)

    async def refresh(self) -> None:
        """Takes up calibrations. Each holds for one version of a vendor's model, since aliases move."""
        if self.remote:
            rows = await self._database.run(select(calibrations))
            self._temperatures = {(row.decider, row.model): row.temperatures for row in rows}

    def forget_calibrations(self) -> None:
        """In this process, for fitting new ones to the vendor's own probabilities."""
        self._temperatures = {}

    async def keep_calibration(self, name: str, model: str, temperatures: dict[str, float]) -> None:
        """A question that `temperatures` leaves out keeps what was fitted before."""
        await self.refresh()
        before = self._temperatures.get((name, model), {})
        fitted = {"temperatures": before | temperatures, "fitted_at": datetime.now(UTC)}
        row = insert(calibrations).values(decider=name, model=model, **fitted)
        await self._database.run(row.on_conflict_do_update(calibrations.primary_key, set_=fitted))

    async def _ask_local(self, lead: Lead, policy: Policy) -> Answers:
        answers = await self.local.answer(lead, policy.questions)
        if attachments_of(lead):
            return replace(answers, warnings=("The attachments were not read: the local model reads only text.",))
        return answers
