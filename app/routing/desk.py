"""A lead on the desk: locked, with all that is known of it, until its verdict is recorded."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Self
from uuid import UUID

from msgspec.structs import replace
from sqlalchemy import select, update

from app.audit.decision import Decision, Details, Entry, LlmAnswer
from app.audit.log import ERASED, add_decision
from app.deciders.calls import LoggedCall, add_call
from app.errors import ConflictError, ErasedError
from app.jobs import queue
from app.people.accounts import Account, account_name, add_account, learnt_keys
from app.people.consent import add_consent, addresses, consent_wording, entries_for
from app.people.ledgers import Ledgers, recall
from app.people.lookup import Recognition, recognise
from app.people.records import add_owner, add_record, keys_of
from app.routing.events import Event, add_event
from app.routing.rotations import take_turn
from app.sinks.outbox import Outbox
from app.store.ids import new_id
from app.store.tables import leads, records
from app.store.transaction import Transaction
from models.matching import Matcher
from pipeline.answers import Answers
from pipeline.consent import ConsentEntry
from pipeline.facts import Facts
from pipeline.lead import Lead
from pipeline.policy import Policy
from pipeline.verdict import BuiltIn, Verdict

ROUTER = "router"
"""The author of what no person did."""


class Desk(ABC):
    supersedes: UUID | None = None

    def __init__(
        self, transaction: Transaction, outbox: Outbox, facts: Facts, sent: dict[str, Any], account: Account | None
    ) -> None:
        self.transaction, self.facts = transaction, facts
        self._outbox, self._sent, self._account = outbox, sent, account

    def learn(self, **facts: Any) -> None:
        self.facts = replace(self.facts, **facts)

    async def record(
        self,
        verdict: Verdict,
        policy: Policy,
        reviewer: str | None = None,
        *,
        call: LoggedCall | None = None,
        llm: LlmAnswer | None = None,
    ) -> Decision:
        """Takes the turn, and adds the decision with all that follows from it to the transaction."""
        verdict = await take_turn(self.transaction, verdict, policy)
        author = reviewer or ROUTER
        owner = verdict.owner if verdict.goes_ahead else None
        if owner and policy.learn_accounts and not policy.named_account_owner(self.facts.lead):
            self._claim_account(owner, policy, author)
        lead_id, person_id = await self._file(verdict)

        known = self.facts.known
        person = known.candidate.person if verdict.merges and known.candidate else known.person
        if owner and owner != (person and person.owner):
            add_owner(self.transaction, lead_id, owner, author)
        self._note_consent(lead_id, verdict, author)

        decision = self._log(lead_id, person_id, verdict, policy, reviewer, llm)
        held = verdict.action == "review" or verdict.doubtful_duplicate
        self.transaction.add(leads, id=lead_id, decision_id=decision.id, owner=owner, held=held)
        if call:
            add_call(self.transaction, decision.id, call)
        jobs = [(job, decision.id) for job in self._jobs(verdict, policy, reviewer)]
        await queue.enqueue(self.transaction, jobs + self._outbox.add(self.transaction, decision))
        return decision

    def _jobs(self, verdict: Verdict, policy: Policy, reviewer: str | None) -> Iterator[str]:
        if BuiltIn.MODEL_UNAVAILABLE in verdict.holds and not reviewer:
            yield queue.READ_AGAIN
        if verdict.action == "escalate":
            yield queue.ESCALATE
        if verdict.brief and self.facts.has_llm:
            yield queue.BRIEF
        if policy.shadow and not self.supersedes and self.facts.answers.state != "skipped":
            yield queue.SHADOW

    @abstractmethod
    async def _file(self, verdict: Verdict) -> tuple[UUID, UUID]:
        """The ids of the lead and of its person."""

    @abstractmethod
    def _note_consent(self, lead_id: UUID, verdict: Verdict, author: str) -> None: ...

    def _opt_outs(self, lead_id: UUID, verdict: Verdict) -> list[ConsentEntry]:
        if verdict.opts_out is None:
            return []
        facts, read = self.facts, verdict.opts_out == "read"
        source = f"read from a message by way of {facts.source}" if read else f"stated by way of {facts.source}"
        return entries_for(
            self.transaction.hash_key, lead_id, facts.lead, "opt_out", facts.at, source, read_by_model=read
        )

    def _claim_account(self, owner: str, policy: Policy, author: str) -> None:
        """The first owner at a company gets the colleagues who follow."""
        lead = self.facts.lead
        if self._account is None and (keys := learnt_keys(lead)):
            self._account = add_account(self.transaction, account_name(lead), keys)
        if self._account and self._account.owner in (None, *policy.departed):
            add_owner(self.transaction, self._account.id, owner, author)

    def _log(
        self,
        lead_id: UUID,
        person_id: UUID,
        verdict: Verdict,
        policy: Policy,
        reviewer: str | None,
        llm: LlmAnswer | None,
    ) -> Decision:
        now = datetime.now(UTC)
        row = {
            "id": new_id(now),
            "lead_id": lead_id,
            "person_id": person_id,
            "supersedes": self.supersedes,
            "decided_at": now,
            "action": verdict.action,
            "stage": "human" if reviewer else verdict.stage,
            "rule": verdict.rule,
            "team": verdict.team,
            "owner": verdict.owner,
            "contact": verdict.contact,
            "probabilities": verdict.probabilities,
            "policy_version": policy.version,
            "model_version": self.facts.answers.model_version,
            "reviewer": reviewer,
        }
        details = Details(
            input=self._sent,
            facts=self.facts,
            reason=verdict.reason,
            trace=verdict.trace,
            skipped=verdict.skipped,
            warnings=verdict.warnings,
            holds=verdict.holds,
            doubtful_duplicate=verdict.doubtful_duplicate,
            brief=verdict.brief,
            doubts=verdict.doubts,
            llm=llm,
        )
        return add_decision(self.transaction, row, details)


class NewLead(Desk):
    """A lead that has just arrived."""

    def __init__(
        self, transaction: Transaction, outbox: Outbox, event: Event, facts: Facts, keys: list[str], found: Recognition
    ) -> None:
        super().__init__(transaction, outbox, facts, event.fields, found.account)
        self._event, self._keys, self._link = event, keys, found.link

    @classmethod
    async def open(
        cls, transaction: Transaction, outbox: Outbox, event: Event, lead: Lead, answers: Answers, matcher: Matcher
    ) -> Self:
        keys = keys_of(lead, event.source, lead.external_id)
        found = await recognise(transaction, lead, keys, matcher)
        facts = Facts(lead, event.source, event.time_of(lead), found.known, answers)
        return cls(transaction, outbox, event, facts, keys, found)

    async def _file(self, verdict: Verdict) -> tuple[UUID, UUID]:
        if not self._event.is_stored:
            add_event(self.transaction, self._event, "decided")
        record = add_record(
            self.transaction,
            self.facts.lead,
            self._keys,
            event_id=self._event.id,
            occurred_at=self.facts.at,
            account_id=self._account.id if self._account else None,
            link=self._link if verdict.merges or self.facts.known.matched_by else None,
            author=ROUTER,
        )
        return record.id, record.person_id

    def _note_consent(self, lead_id: UUID, verdict: Verdict, author: str) -> None:
        facts = self.facts
        if verdict.opts_out:
            add_consent(self.transaction, lead_id, self._opt_outs(lead_id, verdict), facts.lead.message, author)
        elif facts.lead.consent == "granted":
            entries = entries_for(self.transaction.hash_key, lead_id, facts.lead, "ticked", facts.at, facts.source)
            add_consent(self.transaction, lead_id, entries, consent_wording(facts.lead), author)


class DecidedLead(Desk):
    """A lead that is decided again, on fresh facts."""

    def __init__(
        self, transaction: Transaction, outbox: Outbox, earlier: Entry, person_id: UUID, ledgers: Ledgers
    ) -> None:
        self.earlier, self.supersedes, self.person = earlier, earlier.decision.id, ledgers.person(person_id)
        is_first_record = person_id == earlier.decision.lead_id
        known = replace(ledgers.known, person=self.person, matched_by=None if is_first_record else "merge")
        facts = replace(earlier.details.facts, known=known, escalation_is_over=True)
        super().__init__(transaction, outbox, facts, earlier.details.input, ledgers.account)

    @classmethod
    async def open(cls, transaction: Transaction, outbox: Outbox, earlier: Entry) -> Self:
        """Refuses a decision that is no longer the lead's latest, so that two answers cannot both follow it."""
        lead, lead_id = earlier.details.facts.lead, earlier.decision.lead_id
        await transaction.lock(f"lead:{lead_id}", *addresses(lead), *learnt_keys(lead))
        current = select(leads.c.decision_id, *records.c["person_id", "erased_at"]).join_from(leads, records)
        decision_id, person_id, erased_at = (await transaction.run(current.where(leads.c.id == lead_id))).one()
        if erased_at:
            raise ErasedError(ERASED)
        if decision_id != earlier.decision.id:
            raise ConflictError(f"This decision has been superseded. The lead's latest is {decision_id}.")
        return cls(transaction, outbox, earlier, person_id, await recall(transaction, lead, person_id))

    async def _file(self, verdict: Verdict) -> tuple[UUID, UUID]:
        lead_id = self.earlier.decision.lead_id
        if self._account:
            await self.transaction.flush()
            await self.transaction.run(update(records).filter_by(id=lead_id).values(account_id=self._account.id))
        return lead_id, self.person.id

    def _note_consent(self, lead_id: UUID, verdict: Verdict, author: str) -> None:
        """Only a withdrawal that is news: one that the earlier decision did not record."""
        news = [entry for entry in self._opt_outs(lead_id, verdict) if entry not in self.person.consent]
        add_consent(self.transaction, lead_id, news, self.facts.lead.message, author)
