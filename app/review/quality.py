"""Precision and calibration over time, from spot checks."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from statistics import fmean
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from sqlalchemy import select

from app.store.database import Database
from app.store.ids import first_id_at
from app.store.tables import decisions, labels
from models.evaluation.calibration import calibration_error, reliability
from models.evaluation.report import ReliabilityBin
from models.evaluation.scored import Scored
from models.evaluation.shares import Share, share_of

SPAN, RECENT = timedelta(weeks=26), timedelta(weeks=4)
FEWEST_CHECKS = 20
TOLERATED_GAP = 0.03


class Week(Struct):
    monday: date
    precision: Share
    calibration_error: float | None


class Quality(Struct):
    precision: Annotated[Share, Meta(description="The checked decisions that were right.")]
    calibration_error: float | None
    reliability: tuple[ReliabilityBin, ...]
    weeks: Annotated[list[Week], Meta(description="By when the lead was decided, oldest first.")]
    warnings: list[str]


class Check(NamedTuple):
    decided_at: datetime
    was_right: bool
    answers: dict[str, Scored]

    @property
    def monday(self) -> date:
        return self.decided_at.date() - timedelta(days=self.decided_at.weekday())


async def quality(database: Database) -> Quality:
    now = datetime.now(UTC)
    query = (
        select(decisions.c.decided_at, labels.c.was_right, labels.c.answers, decisions.c.probabilities)
        .join_from(labels, decisions)
        .where(labels.c.was_right.is_not(None), labels.c.decision_id >= first_id_at(now - SPAN))
        .order_by(labels.c.decision_id)
    )
    checks = [
        Check(at, right, {name: Scored.of(label, given[name]) for name, label in answers.items() if name in given})
        for at, right, answers, given in await database.run(query)
    ]
    return quality_of(checks, now)


def quality_of(checks: Sequence[Check], now: datetime) -> Quality:
    by_week = ((monday, list(its)) for monday, its in groupby(checks, lambda check: check.monday))
    weeks = [Week(monday, _precision(its), calibration_error(_reliability(its))) for monday, its in by_week]
    recent = [check for check in checks if check.decided_at >= now - RECENT]
    warnings = [*_decline(checks[: len(checks) - len(recent)], recent), *_overconfidence(recent)]
    bins = _reliability(checks)
    return Quality(_precision(checks), calibration_error(bins), bins, weeks, warnings)


def _decline(earlier: Sequence[Check], recent: Sequence[Check]) -> Iterator[str]:
    before, lately = _precision(earlier), _precision(recent)
    if min(before.total, lately.total) >= FEWEST_CHECKS and lately.surely_misses(before.low or 0):
        yield (
            f"Precision has fallen from {before.value:.0%} to {lately.value:.0%} in the last four weeks. "
            "Look at what changed in the leads, the policy or the model."
        )


def _overconfidence(recent: Sequence[Check]) -> Iterator[str]:
    for question in dict.fromkeys(name for check in recent for name in check.answers):
        answers = [check.answers[question] for check in recent if question in check.answers]
        right, claimed = share_of(one.right for one in answers), fmean(one.probability for one in answers)
        if right.total >= FEWEST_CHECKS and right.surely_misses(claimed - TOLERATED_GAP):
            yield (
                f"In the last four weeks the model was {claimed:.0%} sure of {question}, and right {right.value:.0%} "
                "of the time. Train it on your labels, or raise the thresholds."
            )


def _precision(checks: Sequence[Check]) -> Share:
    return share_of(check.was_right for check in checks)


def _reliability(checks: Sequence[Check]) -> tuple[ReliabilityBin, ...]:
    return reliability([answer for check in checks for answer in check.answers.values()])
