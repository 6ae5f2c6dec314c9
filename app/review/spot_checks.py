"""A random share of the automatic decisions, offered to a person. Held leads alone would show only the hard cases."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from asyncpg import UniqueViolationError
from msgspec import Meta, Struct
from sqlalchemy import and_, exists, func

from app.audit import log
from app.audit.decision import Entry
from app.errors import ConflictError
from app.policy import versions
from app.review.labels import add_label, check_labels
from app.store.database import Database
from app.store.ids import first_id_at
from app.store.tables import decisions, labels
from pipeline.lessons import was_right
from pipeline.policy import Policy

OFFERED_FOR = timedelta(days=14)

# The last two bytes of an id are random, so the sample is fair and costs a lead nothing.
_BYTES = func.uuid_send(decisions.c.id)
_LOT = func.get_byte(_BYTES, 14) * 256 + func.get_byte(_BYTES, 15)
_LOTS = 256 * 256
_AUTOMATIC = and_(
    decisions.c.reviewer.is_(None),
    decisions.c.model_version.is_not(None),
    decisions.c.action.not_in(("review", "escalate")),
)


class SpotCheck(Struct, forbid_unknown_fields=True):
    labels: Annotated[dict[str, str], Meta(min_length=1, description="The right answer to each question checked.")]


class Checked(Struct):
    was_right: Annotated[bool, Meta(description="The lead would have fared the same with these answers.")]


async def offered(database: Database, policy: Policy, limit: int = 50) -> list[Entry]:
    """Newest first."""
    return await log.entries(
        database,
        decisions.c.id >= first_id_at(datetime.now(UTC) - OFFERED_FOR),
        round(policy.spot_checks * _LOTS) > _LOT,
        _AUTOMATIC,
        ~exists().where(labels.c.decision_id == decisions.c.id, labels.c.was_right.is_not(None)),
        limit=limit,
    )


async def check(database: Database, decision_id: UUID, given: SpotCheck, reviewer: str) -> Checked:
    """Records the right answers, and changes nothing for the lead."""
    judged = await log.entry(database, decision_id)
    if not await log.entries(database, decisions.c.id == decision_id, _AUTOMATIC, limit=1):
        raise ConflictError("Only a lead that the model read, and that was settled without a person, is spot-checked.")
    policy = await versions.load(database, judged.decision.policy_version)
    check_labels(given.labels, policy)
    right = was_right(judged.details.facts, given.labels, policy)
    try:
        async with database.transaction() as transaction:
            add_label(transaction, judged, given.labels, reviewer, was_right=right)
    except UniqueViolationError:
        raise ConflictError("This decision has been checked already.") from None
    return Checked(right)
