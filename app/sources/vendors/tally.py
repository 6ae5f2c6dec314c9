"""Tally."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from app.connections.settings import Secret
from app.sources.hook import OTHER_KIND, Hook, Item
from app.sources.mapping import Answer, named
from app.sources.paths import at, listed
from app.sources.signatures import mac, matches, require, spellings
from app.sources.source import Source

_KINDS = {"INPUT_EMAIL": "email", "INPUT_PHONE_NUMBER": "phone", "TEXTAREA": "message"}


class Tally(Source, frozen=True, kw_only=True, tag="tally"):
    secret: Secret

    def verify(self, hook: Hook) -> None:
        expected = (b64encode(mac(self.secret, body)) for body in spellings(hook.body))
        require(any(matches(hook.header("tally-signature"), one) for one in expected), "Tally-Signature")

    def split(self, hook: Hook) -> Iterator[Item]:
        body = hook.decoded()
        is_other = at(body, "eventType") not in (None, "FORM_RESPONSE")
        yield Item(body, at(body, "data", "submissionId"), OTHER_KIND if is_other else None)

    def answers(self, body: Any) -> Iterator[Answer]:
        for field in listed(body, "data", "fields"):
            names = at(field, "label"), at(field, "key")
            yield Answer(names, _value(field), _KINDS.get(str(at(field, "type"))))
        yield from named({"form": at(body, "data", "formName"), "submitted_at": at(body, "data", "createdAt")})


def _value(field: Any) -> Any:
    """A choice comes as the ids of its options. A lone box says yes or no, whatever the words beside it."""
    texts = {str(at(option, "id")): at(option, "text") for option in listed(field, "options")}
    if not texts:
        return at(field, "value")
    if len(texts) == 1 and field.get("type") == "CHECKBOXES":
        return bool(field.get("value"))
    chosen = {str(one): one for one in listed(field, "value")}  # Each once, since an option's text may be long.
    return [texts.get(option, as_sent) for option, as_sent in chosen.items()]
