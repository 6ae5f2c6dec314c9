"""All of a lead that leaves the machine. No vendor's module ever sees the lead itself."""

import msgspec
from msgspec import Struct

from models.remote.connection import Connection
from models.remote.masking import Mask
from models.remote.media import chosen_media
from pipeline.attachments import Attachment
from pipeline.lead import Lead

LONGEST_EXTRA = 1000
_FREE_TEXT = ("company", "title", "message")
_MARGIN = 320
"""Longer than any address, phone number or name."""


class Disclosure(Struct, frozen=True, kw_only=True):
    fields: dict[str, str | int]
    media: tuple[Attachment, ...]
    partly_read: bool
    warnings: tuple[str, ...]

    @property
    def sent(self) -> tuple[str, ...]:
        return (*self.fields, *dict.fromkeys(attachment.kind for attachment in self.media))

    @property
    def json(self) -> str:
        return msgspec.json.encode(self.fields).decode()


def disclose(lead: Lead, settings: Connection) -> Disclosure:
    mask, fields, partly_read = Mask(lead, settings.send), {}, False
    for field in settings.send:
        is_extra = field.startswith("extra.")
        value = _extra_text(lead, field.removeprefix("extra.")) if is_extra else getattr(lead, field)
        if value in (None, ""):
            continue
        if is_extra or field in _FREE_TEXT:
            value, was_cut = _fitted(value, LONGEST_EXTRA if is_extra else settings.max_message_bytes, mask)
            partly_read |= was_cut
        fields[field] = value
    media, warnings = chosen_media(lead, settings)
    return Disclosure(fields=fields, media=media, partly_read=partly_read, warnings=warnings)


def _extra_text(lead: Lead, name: str) -> str:
    value = lead.extra.get(name)
    return "" if value is None else str(value)


def _fitted(text: str, limit: int, mask: Mask) -> tuple[str, bool]:
    """Masked, and cut to its start and its end if need be. Several vendors would cut it without saying so."""
    if len(text) <= limit and len((whole := mask(text)).encode()) <= limit:
        return whole, False
    # Half an address is not recognised, so a margin is masked along with each end and then dropped.
    half = limit // 2
    start = mask(text[: half + _MARGIN])[:-_MARGIN].encode()[:half]
    end = mask(text[-half - _MARGIN :])[_MARGIN:].encode()[-half:]
    return f"{start.decode(errors='ignore')} […] {end.decode(errors='ignore')}", True
