"""The settings that every vendor has. A vendor's subclass adds its own, and speaks its wire format."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

import httpx
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from models.remote.errors import AttemptError, status_error

Json = dict[str, Any]
Kind = Literal["image", "audio", "video"]
Name = Annotated[str, Meta(min_length=1)]
Amount = Annotated[float, Meta(ge=0, le=1e6)]
Seconds = Annotated[float, Meta(gt=0, le=600)]

SENDABLE = ("name", "email", "phone", "company", "title", "website", "country", "employees", "message")


class Terms(Struct, frozen=True, kw_only=True):
    """What a vendor publishes about a model. It changes within weeks, so a setting of the same name overrides each."""

    input_price: float = 0.0
    output_price: float = 0.0
    requests_per_second: float = 0.0
    media: tuple[Kind, ...] = ()
    max_media_bytes: int = 1_000_000


class Connection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    HOME: ClassVar[str]
    """The vendor's own base address."""
    REQUEST_ID_HEADERS: ClassVar[tuple[str, ...]] = ("x-request-id",)
    IMAGE_TYPES: ClassVar[tuple[str, ...]] = ("image/png", "image/jpeg", "image/webp")
    MOST_FILES: ClassVar[dict[str, int]] = {"image": 8}
    """By the kinds of media that the wire format can carry."""

    url: str | None = None
    key: str = ""
    model: Name
    timeout: Seconds = 3.0
    """For the whole call, with its retries."""
    send: tuple[str, ...] = ("company", "title", "country", "employees", "message")
    max_message_bytes: Annotated[int, Meta(ge=1000, le=200_000)] = 8000
    """Bytes follow tokens across scripts better than characters do. The default fits a window of 4,096."""
    input_price: Amount | None = None
    """Dollars per million tokens."""
    output_price: Amount | None = None
    requests_per_second: Amount | None = None
    media: tuple[Kind, ...] | None = None
    max_media_bytes: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if not _is_base_address(self.base):
            raise ValueError("url must be an http or https address, with no user, password or query")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ValueError("key holds a space, a line break or a character outside ASCII")
        if self.is_hosted and not self.key:
            raise ValueError(f"{self.host} needs a key. For a server of your own, set url")
        if self.is_hosted and httpx.URL(self.base).scheme != "https":
            raise ValueError(f"url must start with https for {self.host}, or the key would travel in the clear")
        for field in self.send:
            if field not in SENDABLE and not re.fullmatch(r"extra\.(?!attachments$).+", field):
                raise ValueError(f'send cannot list "{field}". Use {", ".join(SENDABLE)} or extra.<name>')
        if "message" not in self.send:
            raise ValueError("send must list message, or an opt-out in it would go unread")
        for kind in self.media or ():
            if kind not in self.MOST_FILES:
                raise ValueError(f"media cannot list {kind}, which this type does not carry")

    def __rich_repr__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return ((name, value) for name, value in asdict(self).items() if name != "key")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.__rich_repr__())})"

    @property
    def base(self) -> str:
        return (self.HOME if self.url is None else self.url).rstrip("/")

    @property
    def host(self) -> str:
        return httpx.URL(self.base).netloc.decode()

    @property
    def is_hosted(self) -> bool:
        return httpx.URL(self.base).host == httpx.URL(self.HOME).host

    @property
    def terms(self) -> Terms:
        chosen = {name: value for name in Terms.__struct_fields__ if (value := getattr(self, name)) is not None}
        return replace(self.published_terms(), **chosen)

    def published_terms(self) -> Terms:
        return Terms()

    def address(self) -> str:
        raise NotImplementedError

    def under_v1(self, path: str) -> str:
        """Vendors differ on whether a base address includes its /v1, so both forms work."""
        return f"{self.base.removesuffix('/v1')}/v1/{path}"

    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"} if self.key else {}

    def opened(self, status: int, headers: httpx.Headers, body: Json) -> Json:
        """The part of a response that holds the answer, `model` and `usage`. Raises AttemptError if it has failed."""
        if status != 200:
            raise status_error(status, headers)
        if not body:
            raise AttemptError("answered with something other than a JSON object", outage=True)
        return body


def _is_base_address(text: str) -> bool:
    try:
        url = httpx.URL(text)
        reachable = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        return False
    return bool(reachable) and not (url.userinfo or url.query or url.fragment)
