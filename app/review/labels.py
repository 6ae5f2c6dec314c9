"""What reviewers found, as labels for training and evaluation."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.audit.decision import Entry
from app.errors import InvalidError
from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import decision_details, decisions, labels, records
from app.store.transaction import Transaction
from pipeline.policy import Policy
from pipeline.policy.document import suggestion
from pipeline.questions import DUPLICATE

_READ_BY_MODELS = ("company", "title", "country", "employees", "message")
_LEAD = decision_details.c.body["facts"]["lead"].label("lead")


def check_labels(given: Mapping[str, str], policy: Policy) -> None:
    for name, option in given.items():
        if name not in policy.questions:
            raise InvalidError(f'"{name}" is no question. {suggestion(name, policy.questions)}')
        if option not in (options := policy.questions[name].options):
            raise InvalidError(f'"{option}" is no answer to {name}. {suggestion(option, options)}')


def add_label(
    transaction: Transaction, judged: Entry, answers: dict[str, str], author: str, *, was_right: bool | None = None
) -> None:
    duplicate, now = judged.decision.duplicate, datetime.now(UTC)
    transaction.add(
        labels,
        id=new_id(now),
        decision_id=judged.decision.id,
        answers=answers,
        other_record_id=duplicate.person_id if duplicate and DUPLICATE.name in answers else None,
        was_right=was_right,
        labelled_at=now,
        labelled_by=author,
    )


async def labelled_leads(database: Database, policy: Policy) -> list[dict[str, Any]]:
    """As rows of a file of labels, with no name or address. A later label replaces an earlier one."""
    query = select(decisions.c.lead_id, labels.c.answers, _LEAD).join_from(labels, decisions).join(decision_details)
    rows: dict[UUID, dict[str, Any]] = {}
    for lead_id, answers, lead in await database.run(query.order_by(labels.c.id)):
        fields = {field: lead[field] for field in _READ_BY_MODELS if field in lead}
        rows.setdefault(lead_id, {"lead": fields, "labels": {}})["labels"] |= {
            name: option
            for name, option in answers.items()
            if name in policy.questions and option in policy.questions[name].options
        }
    return [row for row in rows.values() if row["labels"]]


async def labelled_pairs(database: Database) -> list[dict[str, Any]]:
    """As rows of a file of pairs."""
    ours, theirs = records.alias(), records.alias()
    query = (
        select(ours.c.contact, theirs.c.contact, labels.c.answers)
        .join_from(labels, decisions)
        .join(ours, ours.c.id == decisions.c.lead_id)
        .join(theirs, theirs.c.id == labels.c.other_record_id)
        .order_by(labels.c.id)
    )
    return [
        {"a": a, "b": b, "same": answers[DUPLICATE.name] == "yes", "kind": "reviewed"}
        for a, b, answers in await database.run(query)
        if a and b
    ]
