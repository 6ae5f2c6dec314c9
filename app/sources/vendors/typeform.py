"""Typeform."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from app.connections.settings import Secret
from app.sources.hook import OTHER_KIND, Hook, Item
from app.sources.mapping import Answer, named
from app.sources.paths import at, keyed, listed
from app.sources.signatures import mac, matches, require
from app.sources.source import Source

_KINDS = {"email": "email", "phone_number": "phone", "website": "website", "long_text": "message"}


class Typeform(Source, frozen=True, kw_only=True, tag="typeform"):
    secret: Secret

    def verify(self, hook: Hook) -> None:
        expected = b"sha256=" + b64encode(mac(self.secret, hook.body))
        require(matches(hook.header("typeform-signature"), expected), "Typeform-Signature")

    def split(self, hook: Hook) -> Iterator[Item]:
        """A resend may have a new event id. A partial response has the token of the finished one."""
        body = hook.decoded()
        kind, response = at(body, "event_type"), at(body, "form_response", "token")
        key = [kind, response] if response else at(body, "event_id")
        yield Item(body, key, OTHER_KIND if kind and kind != "form_response" else None)

    def answers(self, body: Any) -> Iterator[Answer]:
        response = keyed(body, "form_response")
        titles = {str(at(field, "id")): at(field, "title") for field in listed(response, "definition", "fields")}
        for answer in listed(response, "answers"):
            field, value = keyed(answer, "field"), at(answer, str(at(answer, "type")))
            if isinstance(value, dict):
                choices = (value.get("label"), *listed(value, "labels"), value.get("other"))
                value = ", ".join(str(choice) for choice in choices if choice)
            names = field.get("ref"), titles.get(str(field.get("id"))), field.get("id")
            yield Answer(names, value, _KINDS.get(str(field.get("type"))))
        about = {"form": at(response, "definition", "title"), "submitted_at": response.get("submitted_at")}
        yield from named(keyed(response, "hidden") | about)
