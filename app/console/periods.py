"""The spans of time that a page can look back over."""

from datetime import UTC, datetime, timedelta
from typing import Literal

Period = Literal["today", "7d", "30d", "90d"]

NAMES: dict[Period, str] = {"today": "Today", "7d": "7 days", "30d": "30 days", "90d": "90 days"}
_DAYS: dict[Period, int] = {"today": 1, "7d": 7, "30d": 30, "90d": 90}


def start_of(period: Period) -> datetime:
    """Periods are whole days in UTC, of which today is the last."""
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight - timedelta(days=_DAYS[period] - 1)
