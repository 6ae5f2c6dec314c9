"""The record of a call to a vendor, and its failure. Neither holds personal data, so both may be logged."""

from msgspec import Struct


class Call(Struct, frozen=True, kw_only=True, omit_defaults=True):
    host: str
    model: str
    """The one that answered, or else the one that was asked for."""
    sent: tuple[str, ...] = ()
    """The names of the fields and the kinds of media that left. Empty when nothing did."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    """In dollars, and 0 where no price is known."""
    milliseconds: float = 0.0
    """Without the wait for our own rate limit."""
    cached: bool = False
    request_id: str | None = None
    confidence: dict[str, float] = {}
    """By question. Each vendor computes it differently, so it is only logged."""


NO_CALL = Call(host="", model="")


class CallError(Exception):
    """The message is in our own words, since a vendor's may quote the lead or the key."""

    def __init__(
        self,
        message: str,
        call: Call = NO_CALL,
        *,
        has_left: bool = False,
        too_soon: bool = False,
        may_pass: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.call = call
        self.has_left = has_left
        """Whether a request went out. That of a lead with none of the listed fields has an empty `call.sent`."""
        self.too_soon = too_soon
        """Only our own rate limit stood in the way."""
        self.may_pass = may_pass
        """Whether the same call is worth trying later."""
        self.retry_after = retry_after
        """Seconds, where the vendor, the rate limit or the breaker names a wait."""
