"""Decides a person's earlier leads again, after a change to who they are, who owns them or what they allow.

Each lead has a transaction of its own, after that of the change, so a person with thousands holds up nobody else.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from uuid import UUID

from msgspec.structs import replace
from sqlalchemy import ColumnElement, select

from app.audit import log
from app.audit.decision import Decision
from app.errors import ConflictError, ErasedError
from app.people.records import person_of
from app.routing.desk import DecidedLead
from app.routing.service import Router
from app.store.tables import leads, records
from pipeline.decide import decide
from pipeline.policy import Policy
from pipeline.review import Review, reviewed
from pipeline.verdict import BuiltIn, Verdict

Judge = Callable[[DecidedLead, Policy], Verdict | None]
"""A lead's new verdict, or None if its decision stands."""


async def after_opt_out(router: Router, person_id: UUID, author: str) -> None:
    await _follow(router, person_id, _is_stopped, f"an opt-out was recorded by {author}", author)


async def after_merge(router: Router, person_id: UUID, author: str) -> None:
    await _follow(router, person_id, _is_stopped_or_moves, f"merged by {author}", author)


async def after_undo(router: Router, person_id: UUID, author: str) -> None:
    await _follow(router, person_id, _is_stopped_freed_or_moves, f"a merge was undone by {author}", author)


async def after_doubt(router: Router, person_id: UUID, author: str) -> None:
    await _follow(router, person_id, _has_waited, f"{author} has settled who this is", author)


async def hand_over(router: Router, person_id: UUID, assignment: Review, author: str) -> None:
    """Gives the leads that went ahead to a new owner."""

    def judge(desk: DecidedLead, policy: Policy) -> Verdict | None:
        if desk.person.owner != assignment.owner:
            return None  # The person has had yet another owner since.
        verdict = decide(desk.facts, policy)
        return verdict if verdict.opted_out else reviewed(assignment, desk.facts, policy, author)

    await _revise_person(router, person_id, judge, author, leads.c.owner != assignment.owner)


def route_afresh(router: Router, owner: str, author: str) -> AsyncIterator[Decision]:
    def judge(desk: DecidedLead, policy: Policy) -> Verdict:
        return _because(f"re-routed by {author}", decide(desk.facts, policy))

    return _revise(router, judge, author, leads.c.owner == owner)


async def _follow(
    router: Router, person_id: UUID, is_affected: Callable[[DecidedLead, Policy], bool], why: str, author: str
) -> None:
    def judge(desk: DecidedLead, policy: Policy) -> Verdict | None:
        if _is_for_a_reviewer(desk) or not is_affected(desk, policy):
            return None
        verdict = decide(desk.facts, policy)
        if verdict.goes_ahead and desk.person.owner not in (None, *policy.departed):
            # A rule that names a team would take a second turn, and the person from their owner.
            verdict = replace(verdict, team=policy.team_of(desk.person.owner), owner=desk.person.owner)
        return _because(why, verdict)

    await _revise_person(router, person_id, judge, author)


async def _revise_person(
    router: Router, person_id: UUID, judge: Judge, author: str, *which: ColumnElement[bool]
) -> None:
    theirs = records.c.person_id == await person_of(router.database, person_id)  # They may just have been merged.
    async for _ in _revise(router, judge, author, theirs, *which):
        pass


async def _revise(router: Router, judge: Judge, author: str, *which: ColumnElement[bool]) -> AsyncIterator[Decision]:
    """Puts leads before `judge`, oldest first. One that someone settles meanwhile is left as they settled it."""
    policy = router.policies.active
    latest = select(leads.c.decision_id).join_from(leads, records).where(*which).order_by(leads.c.id)
    for decision_id in (await router.database.run(latest)).scalars().all():
        with suppress(ConflictError, ErasedError):
            async with router.database.transaction() as transaction:
                desk = await DecidedLead.open(transaction, router.outbox, await log.entry(transaction, decision_id))
                verdict = judge(desk, policy)
                decision = verdict and await desk.record(verdict, policy, author)
            if decision:
                yield decision


def _is_for_a_reviewer(desk: DecidedLead) -> bool:
    """A reviewer has stopped it, or has yet to say who it is."""
    decision, details = desk.earlier.decision, desk.earlier.details
    return details.doubtful_duplicate or (decision.rule == BuiltIn.REVIEWER and decision.action != "assign")


def _has_waited(desk: DecidedLead, policy: Policy) -> bool:
    return BuiltIn.PERSON_IN_DOUBT in desk.earlier.details.holds


def _is_stopped(desk: DecidedLead, policy: Policy) -> bool:
    return desk.earlier.decision.action != "block" and decide(desk.facts, policy).opted_out


def _is_stopped_or_moves(desk: DecidedLead, policy: Policy) -> bool:
    earlier = desk.earlier.decision
    was_someone_else = earlier.person_id != desk.person.id
    has_another_owner = earlier.owner != desk.person.owner and earlier.rule != BuiltIn.REVIEWER
    moves = earlier.action in ("assign", "merge") and (was_someone_else or has_another_owner)
    return moves or _is_stopped(desk, policy)


def _is_stopped_freed_or_moves(desk: DecidedLead, policy: Policy) -> bool:
    """The old facts are put to today's policy too, so that no edit of it since is taken for the undo's doing."""
    consent_differs = decide(desk.earlier.details.facts, policy).contact != decide(desk.facts, policy).contact
    return consent_differs or _is_stopped_or_moves(desk, policy)


def _because(why: str, verdict: Verdict) -> Verdict:
    return replace(verdict, why=f"{why}; {verdict.why}")
