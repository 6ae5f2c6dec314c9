"""The main use case: a lead comes in, and a logged decision goes out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from app.audit.decision import Decision
from app.deciders.calls import LoggedCall
from app.deciders.service import Deciders
from app.monitoring.metrics import stage
from app.policy.live import LivePolicy
from app.routing.desk import NewLead
from app.routing.events import Event, earlier_answer
from app.routing.once import commit_once
from app.routing.precedence import Precedence
from app.sinks.outbox import Outbox
from app.store.database import Database
from app.store.transaction import Transaction
from models.remote import Llm
from pipeline.answers import SKIPPED, Answers
from pipeline.decide import decide
from pipeline.lead import Lead
from pipeline.normalising import normalise
from pipeline.policy import Policy


class Reading(NamedTuple):
    """All that can be found out about an event without the store."""

    event: Event
    policy: Policy
    lead: Lead
    answers: Answers
    call: LoggedCall | None


@dataclass(frozen=True)
class Router:
    database: Database
    policies: LivePolicy
    deciders: Deciders
    llm: Llm | None
    outbox: Outbox
    precedence: Precedence = field(default_factory=Precedence)

    async def route(self, event: Event) -> Decision:
        """Returns once the decision is committed. An event that comes again gets its first decision again."""
        if answered := await self.answered(event):
            return answered
        reading = await self.read(event)
        async with self.precedence.live():
            return await self.settle(reading)

    async def read(self, event: Event) -> Reading:
        """Apart from `settle`, so that no lock is held while the model runs, and a file can be read ahead."""
        policy = self.policies.active
        with stage("rules"):
            lead = normalise(event.fields)
            is_settled = policy.screens_out(lead)
        answers, call = (SKIPPED, None) if is_settled else await self.deciders.consult(lead, policy)
        return Reading(event, policy, lead, answers, call)

    async def decide_in(self, transaction: Transaction, reading: Reading) -> Decision:
        event, policy, lead, answers, call = reading
        desk = await NewLead.open(transaction, self.outbox, event, lead, answers, self.deciders.local.matcher)
        desk.learn(has_llm=self.llm is not None)
        return await desk.record(decide(desk.facts, policy), policy, call=call)

    async def settle(self, reading: Reading) -> Decision:
        return await commit_once(self.database, reading.event, partial(self.decide_in, reading=reading))

    async def answered(self, event: Event) -> Decision | None:
        return await earlier_answer(self.database, event) if event.idempotency_key else None

    async def rehearse(self, event: Event) -> Decision:
        """What `route` would decide now. Nothing is stored, and no turn is taken."""
        reading = await self.read(event)
        async with self.precedence.live(), self.rehearsing() as router:
            return await router.settle(reading)

    @asynccontextmanager
    async def rehearsing(self, dry_run: bool = True) -> AsyncIterator["Router"]:
        """For a dry run, a router whose decisions see each other and are never stored. Otherwise this one."""
        if not dry_run:
            yield self
            return
        async with self.database.rehearsal() as rehearsal:
            yield replace(self, database=rehearsal)
