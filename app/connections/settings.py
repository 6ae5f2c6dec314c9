"""An entry under `sources:` or `sinks:`."""

import re
from base64 import b64encode
from collections.abc import Iterator
from typing import Annotated, Any

import httpx
from msgspec import Meta, Struct
from standardwebhooks import Webhook
from standardwebhooks.webhooks import EmptyWebhookSecretError

Secret = Annotated[str, Meta(min_length=1)]
Credential = Annotated[str, Meta(pattern=r"^[!-~]+$")]
"""A secret that travels in a header."""


class Connection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    def __rich_repr__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return iter(())

    def __repr__(self) -> str:
        """Nearly every setting is a secret, addresses included."""
        return f"<{self.type}>"


def check_address(setting: str, text: str) -> None:
    try:
        url = httpx.URL(text)
        is_address = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_address = False
    if not is_address or not re.fullmatch(r"[!-~]+", text):
        raise ValueError(f"{setting} must be an http or https address, in ASCII and without spaces")


def basic(user: str, password: str) -> str:
    """The value of an Authorization header."""
    return f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"


def standard_webhook(secret: str) -> Webhook:
    try:
        return Webhook(secret)
    except (ValueError, EmptyWebhookSecretError):
        raise ValueError("secret must be whsec_ and then base64. Make one with `openssl rand -base64 32`") from None
