"""Any JSON or form post: an HTML form, Zapier, Make, n8n."""

from collections.abc import Iterator
from typing import Any

from app.connections.settings import check_address
from app.sources.hook import Acknowledgement, Hook, Item
from app.sources.mapping import Answer, lead_part, named
from app.sources.paths import at
from app.sources.source import Source, Token

_REDIRECT_FIELDS = ("redirect", "retURL")
_FOR_SCRIPTS = Acknowledgement(headers={"access-control-allow-origin": "*"})
_THANKS = b'<!doctype html><meta charset="utf-8"><title>Thank you</title><p>Thank you. We have your message.</p>'


class Form(Source, frozen=True, kw_only=True, tag="form"):
    token: Token
    id: str | None = None
    """The field that tells one submission from another."""
    honeypot: str | None = None
    redirect: str | None = None
    other_redirects: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for address in filter(None, (self.redirect, *self.other_redirects)):
            check_address("a redirect", address)

    def split(self, hook: Hook) -> Iterator[Item]:
        sent, request_key = hook.decoded(), hook.header("idempotency-key")
        for place, body in enumerate(sent if isinstance(sent, list) else [sent]):
            own_key = self.id and (at(body, self.id) or at(body, *self.id.split(".")))
            if self.honeypot and at(body, self.honeypot):
                yield Item(body, ignored="The honeypot is filled in, as only a robot would.")
            else:
                yield Item(body, own_key or (request_key and f"{request_key}:{place}"))

    def answers(self, body: Any) -> Iterator[Answer]:
        return named(lead_part(body))

    def acknowledge(self, hook: Hook) -> Acknowledgement:
        """A robot gets the same answer as a person, and learns nothing."""
        if "form" not in hook.header("content-type") or hook.body.lstrip().startswith((b"{", b"[")):
            return _FOR_SCRIPTS
        if hook.header("sec-fetch-mode") == "cors":  # A script would take a redirect to another origin for a failure.
            return _FOR_SCRIPTS
        sent = hook.decoded()
        # Only to a listed address, or the form would lend its good name to any link.
        asked = (address for field in _REDIRECT_FIELDS if (address := at(sent, field)) in self.other_redirects)
        if target := next(asked, self.redirect):
            return Acknowledgement(b"", "text/plain", 303, {"location": target})
        return Acknowledgement(_THANKS, "text/html") if "text/html" in hook.header("accept") else _FOR_SCRIPTS
