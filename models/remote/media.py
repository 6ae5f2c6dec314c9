"""Chooses the attachments that a vendor can read, and says why the others stay."""

import re
from collections import Counter

from models.remote.connection import Connection
from pipeline.attachments import UNREADABLE, Attachment, attachments_of
from pipeline.lead import Lead

# One mislabelled image would make the vendor refuse the whole lead.
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


def chosen_media(lead: Lead, settings: Connection) -> tuple[tuple[Attachment, ...], tuple[str, ...]]:
    """Those that go, and a warning for each reason why others do not."""
    chosen: list[Attachment] = []
    left: Counter[str] = Counter()
    for attachment in attachments_of(lead):
        if cause := _why_not(attachment, chosen, settings):
            left[cause] += 1
        else:
            chosen.append(attachment)
    warnings = (
        f"{count} {'attachment was' if count == 1 else 'attachments were'} not read: {cause}."
        for cause, count in left.items()
    )
    return tuple(chosen), tuple(warnings)


def _why_not(attachment: Attachment, chosen: list[Attachment], settings: Connection) -> str | None:
    if attachment == UNREADABLE:
        return "links are never fetched, and a file must be a data URL or have content_type and base64"
    kind, terms = attachment.kind, settings.terms
    if kind not in terms.media or (kind == "image" and attachment.media_type not in settings.IMAGE_TYPES):
        return "the model does not take that type of file"
    if kind == "image" and not _SIGNATURES[attachment.media_type].match(attachment.data):
        return "the content is not of the stated type"
    if sum(other.kind == kind for other in chosen) >= settings.MOST_FILES[kind]:
        return f"the model takes {settings.MOST_FILES[kind]} {kind} files at most"
    if sum(len(file.data) for file in (*chosen, attachment)) > terms.max_media_bytes:
        return f"the model takes {terms.max_media_bytes:,} bytes of files at most"
    return None
