"""A person settles or overturns a decision."""

from uuid import UUID

from msgspec.structs import replace

from app.audit import log
from app.audit.decision import Decision, Entry
from app.errors import ConflictError, InvalidError
from app.people.consent import add_consent
from app.people.merging import join
from app.routing.desk import DecidedLead
from app.routing.service import Router
from app.store.transaction import Transaction
from pipeline.normalising import email_address
from pipeline.policy import Policy
from pipeline.policy.document import suggestion
from pipeline.review import Review, ReviewError, consent_changes, reviewed
from pipeline.verdict import BuiltIn


async def answer(router: Router, decision_id: UUID, review: Review, reviewer: str) -> Decision:
    """Returns the decision that supersedes the one answered."""
    policy = router.policies.active
    earlier = await log.entry(router.database, decision_id)
    review = _checked(review, earlier, policy)
    facts, holds = earlier.details.facts, earlier.details.holds
    answers = facts.answers
    if review.lets_through and answers.state != "answered":
        # A lead that a rule stopped has not been read, and may still ask to be left alone.
        answers = await router.models.answer(facts.lead, policy.questions)
    # Whoever lets a lead through has read it, so a model that fails holds it no longer.
    waived = holds | {BuiltIn.MODEL_UNAVAILABLE.value} if review.lets_through else frozenset()
    if review.action == "overturn":
        waived = frozenset(row.id for row in policy.thresholds if row.id in holds and row.tests("contact_allowed"))

    async with router.database.transaction() as transaction:
        if review.action == "merge":
            await _merge(transaction, earlier, reviewer)
        desk = await DecidedLead.open(transaction, earlier)
        try:
            changes = consent_changes(review, desk.facts, holds, reviewer)
            known = replace(desk.facts.known, consent=(*desk.facts.known.consent, *changes))
            desk.facts = replace(desk.facts, known=known, answers=answers, waived=facts.waived | waived)
            verdict = reviewed(review, desk.facts, policy, reviewer)
        except ReviewError as error:
            raise ConflictError(str(error)) from None
        add_consent(transaction, earlier.decision.lead_id, changes, review.note, reviewer)
        return await desk.record(verdict, policy, reviewer)


def _checked(review: Review, earlier: Entry, policy: Policy) -> Review:
    if review.action == "release" and earlier.decision.action in ("assign", "merge"):
        raise ConflictError('Nothing holds this lead. To give it to someone else, answer with "assign".')
    if review.action in ("merge", "separate") and not earlier.details.doubtful_duplicate:
        raise ConflictError("This lead is no doubtful duplicate. Merge people, or undo a merge, under /v1/people.")
    if review.action == "overturn" and not review.note:
        raise InvalidError('Overturning an opt-out needs a "note" that says why.')
    if (review.action == "assign") != bool(review.owner or review.team):
        raise InvalidError('"assign" needs an "owner" or a "team", and no other action takes one.')
    if review.team and review.team not in policy.teams:
        raise InvalidError(f'"{review.team}" is no team. {suggestion(review.team, policy.teams)}')
    return replace(review, owner=checked_owner(review.owner, policy)) if review.owner else review


def checked_owner(text: str, policy: Policy) -> str:
    """An owner need be in no team, as the owner of a named account need not."""
    owner = email_address(text)
    if owner is None:
        raise InvalidError('"owner" must be an e-mail address.')
    if owner in policy.departed:
        raise InvalidError(f"{owner} has left: the policy lists them under departed.")
    return owner


async def _merge(transaction: Transaction, earlier: Entry, reviewer: str) -> None:
    if duplicate := earlier.decision.duplicate:
        await join(transaction, earlier.decision.lead_id, duplicate.person_id, reviewer)
