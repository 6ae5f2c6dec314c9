"""Any sender of Standard Webhooks."""

import re
from collections.abc import Iterator
from typing import Any

from standardwebhooks import WebhookVerificationError

from app.connections.settings import Secret, standard_webhook
from app.errors import UnauthorisedError
from app.sources.hook import TEST, Hook, Item
from app.sources.mapping import Answer, lead_part, named
from app.sources.paths import at
from app.sources.source import Source

_TEST_TYPE = re.compile(r"(.*[._])?(ping|test)|test\..*")


class StandardWebhooks(Source, frozen=True, kw_only=True, tag="standard"):
    secret: Secret

    def __post_init__(self) -> None:
        standard_webhook(self.secret)

    def verify(self, hook: Hook) -> None:
        try:
            standard_webhook(self.secret).verify(hook.body, dict(hook.headers), json_parse=False)
        except WebhookVerificationError as error:
            raise UnauthorisedError(f"{error}. Check the secret, and the clocks of both sides.") from None

    def split(self, hook: Hook) -> Iterator[Item]:
        body = hook.decoded()
        is_test = isinstance(kind := at(body, "type"), str) and _TEST_TYPE.fullmatch(kind)
        yield Item(body, hook.header("webhook-id"), TEST if is_test else None)

    def answers(self, body: Any) -> Iterator[Answer]:
        data = body.get("data")
        if not isinstance(data, dict):
            return named(lead_part(body))
        return named({name: value for name, value in body.items() if name != "data"} | lead_part(data))
