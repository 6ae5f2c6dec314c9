"""What can become of a delivery."""

from typing import Literal, NamedTuple

DeliveryState = Literal["pending", "delivered", "confirmed", "mismatch", "superseded", "skipped", "dead"]


class Outcome(NamedTuple):
    state: DeliveryState
    reason: str | None = None
    external_id: str | None = None


SUPERSEDED = Outcome("superseded", "A newer decision has taken its place.")
