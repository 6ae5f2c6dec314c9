"""Webflow's forms."""

from collections.abc import Iterator
from typing import Any

from app.connections.settings import Secret
from app.sources.hook import OTHER_KIND, Hook, Item
from app.sources.mapping import Answer, named
from app.sources.paths import at, keyed
from app.sources.signatures import mac, matches, require, require_fresh, spellings
from app.sources.source import Source


class Webflow(Source, frozen=True, kw_only=True, tag="webflow"):
    secret: Secret | None = None

    def __post_init__(self) -> None:
        if not (self.secret or self.token):
            raise ValueError("give secret or, for a webhook that Webflow does not sign, token")

    def verify(self, hook: Hook) -> None:
        if self.secret:
            sent_at = hook.header("x-webflow-timestamp")
            expected = (mac(self.secret, sent_at, ":", body).hex() for body in spellings(hook.body))
            require(any(matches(hook.header("x-webflow-signature"), one) for one in expected), "x-webflow-signature")
            require_fresh(sent_at)

    def split(self, hook: Hook) -> Iterator[Item]:
        body = hook.decoded()
        if at(body, "triggerType") in (None, "form_submission"):
            yield Item(body, at(body, "payload", "id"))
        else:
            yield Item(body, ignored=OTHER_KIND)

    def answers(self, body: Any) -> Iterator[Answer]:
        about = {"form": at(body, "payload", "name"), "submitted_at": at(body, "payload", "submittedAt")}
        return named(about | keyed(body, "payload", "data"))
