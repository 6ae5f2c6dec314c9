"""A person settles or overturns a decision."""

from uuid import UUID

from msgspec.structs import replace

from app.audit import log
from app.audit.decision import Decision, Entry
from app.errors import ConflictError, InvalidError
from app.people import follow_ups
from app.people.consent import add_consent, addresses, hashed
from app.people.follow_ups import changing
from app.people.merging import join
from app.people.owners import checked_owner
from app.review.labels import add_label, check_labels
from app.routing.desk import DecidedLead
from app.routing.service import Router
from pipeline.decide import decide
from pipeline.lessons import labels_from
from pipeline.normalising.text import storable
from pipeline.policy import Policy
from pipeline.policy.document import suggestion
from pipeline.questions import CONTACT_ALLOWED
from pipeline.review import Review, ReviewError, consent_changes, reviewed
from pipeline.verdict import BuiltIn


async def answer(router: Router, decision_id: UUID, review: Review, reviewer: str) -> Decision:
    """Returns the decision that supersedes the one answered."""
    policy = router.policies.active
    earlier = await log.entry(router.database, decision_id)
    review = _checked(review, earlier, policy)
    answers, call, duplicate = earlier.details.facts.answers, None, earlier.decision.duplicate
    if review.lets_through and answers.state != "answered":
        # A lead that a rule stopped has not been read, and may still ask to be left alone.
        answers, call = await router.deciders.consult(earlier.details.facts.lead, policy)

    async with changing(router) as (transaction, follow_up):
        if review.action == "merge" and duplicate:
            await join(transaction, earlier.decision.lead_id, duplicate.person_id, reviewer)
        desk = await DecidedLead.open(transaction, router.outbox, earlier)
        desk.learn(answers=answers)
        try:
            _waive(desk, review, policy)
            _change_consent(desk, review, reviewer)
            verdict = reviewed(review, desk.facts, policy, reviewer)
        except ReviewError as error:
            raise ConflictError(str(error)) from None
        decision = await desk.record(verdict, policy, reviewer, call=call)
        add_label(transaction, earlier, labels_from(review, earlier.details.holds, policy), reviewer)

        if review.action == "merge":
            follow_up(follow_ups.MERGE, decision.id)
        if review.action == "opt_out":
            follow_up(follow_ups.OPT_OUT, decision.id)
        if earlier.details.doubtful_duplicate:
            follow_up(follow_ups.DOUBT, decision.id)
    return decision


def _checked(review: Review, earlier: Entry, policy: Policy) -> Review:
    if review.action == "release" and earlier.decision.action in ("assign", "merge"):
        raise ConflictError('Nothing holds this lead. To give it to someone else, answer with "assign".')
    if review.action in ("merge", "separate") and not earlier.details.doubtful_duplicate:
        raise ConflictError("This lead is no doubtful duplicate. Merge people, or undo a merge, under /v1/people.")
    if review.action == "overturn" and not (review.note or "").strip():
        raise InvalidError('Overturning an opt-out needs a "note" that says why.')
    if (review.action == "assign") != bool(review.owner or review.team):
        raise InvalidError('"assign" needs an "owner" or a "team", and no other action takes one.')
    if review.owner and review.team:
        raise InvalidError('Give an "owner" or a "team", not both. An owner\'s team is taken from the policy.')
    if review.team and review.team not in policy.teams:
        raise InvalidError(f'"{review.team}" is no team. {suggestion(review.team, policy.teams)}')
    check_labels(review.labels, policy)
    owner = checked_owner(review.owner, policy) if review.owner else None
    return replace(review, owner=owner, note=review.note and storable(review.note))


def _waive(desk: DecidedLead, review: Review, policy: Policy) -> None:
    """Waivers are stored with the facts, so the ruling holds whenever the lead is decided again."""
    holds = desk.earlier.details.holds
    if review.action == "overturn":
        rows = frozenset(row.id for row in policy.thresholds if row.id in holds and row.tests(CONTACT_ALLOWED.name))
    elif review.lets_through:
        # Whoever lets a lead through has read it, so a model that fails holds it no longer.
        rows = holds | {BuiltIn.MODEL_UNAVAILABLE.value}
    else:
        return
    desk.learn(waived=desk.facts.waived | rows)
    if review.action == "assign" and (verdict := decide(desk.facts, policy)).action != "block":
        desk.learn(waived=desk.facts.waived | verdict.holds)


def _change_consent(desk: DecidedLead, review: Review, reviewer: str) -> None:
    changes = consent_changes(review, desk.facts, desk.earlier.details.holds, reviewer)
    if review.action != "overturn":
        # A box speaks only for the addresses beside it. The merge that brought any other may be a mistake.
        own = {hashed(desk.transaction.hash_key, address) for address in addresses(desk.facts.lead)}
        changes = [change for change in changes if change.address in own]
    add_consent(desk.transaction, desk.earlier.decision.lead_id, changes, review.note, reviewer)
    desk.learn(known=replace(desk.facts.known, consent=(*desk.facts.known.consent, *changes)))
