"""The files that came inside a lead."""

import re
from base64 import b64decode, b64encode
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from pipeline.lead import Lead

UNKNOWN_TYPE = "application/octet-stream"
_MEDIA_TYPE = re.compile(r"[a-z]{1,32}/[a-z0-9.+-]{1,127}")
_URL_SAFE = str.maketrans("-_", "+/")


class Attachment(Struct, frozen=True):
    media_type: str
    data: bytes

    @property
    def kind(self) -> str:
        """Such as image, audio or video."""
        return self.media_type.partition("/")[0]

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


UNREADABLE = Attachment(UNKNOWN_TYPE, b"")
"""Stands for a link, which is never fetched, or a damaged item, so that the decision can warn of it."""


def attachments_of(lead: Lead) -> tuple[Attachment, ...]:
    """Reads `attachments`: data URLs, or objects with `content_type` and `base64`, alone or in a list."""
    sent = lead.extra.get("attachments")
    return tuple(_attachment(item) for item in (sent if isinstance(sent, list) else [sent]) if item)


def _attachment(item: object) -> Attachment:
    match item:
        case str() if item[:5].lower() == "data:":
            header, _, payload = item[5:].partition(",")
            data = _decoded(payload) if header.lower().endswith(";base64") else unquote_to_bytes(payload)
        case {"content_type": str(header), "base64": str(payload)}:
            data = _decoded(payload)
        case _:
            return UNREADABLE
    media_type = header.partition(";")[0].strip().lower().replace("image/jpg", "image/jpeg")
    return Attachment(media_type, data) if data and _MEDIA_TYPE.fullmatch(media_type) else UNREADABLE


def _decoded(payload: str) -> bytes:
    """Senders wrap lines, drop the padding and use either alphabet."""
    text = "".join(payload.split()).translate(_URL_SAFE).rstrip("=")
    try:
        return b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""
