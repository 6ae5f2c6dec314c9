"""Reads a sample as a source would, and stores nothing."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from app.connections.errors import NotNowError, RemoteError
from app.connections.service import Inlet
from app.sources.hook import Hook, IgnoredError
from app.sources.inbox import Arrival, arrivals
from app.sources.reading import content_of
from pipeline.lead import UnreadableLeadError
from pipeline.normalising import normalise


class Trial(Struct):
    state: Literal["readable", "ignored", "unreadable"]
    reason: str | None = None
    lead: Annotated[dict[str, Any] | None, Meta(description="As the policy would see it.")] = None


async def try_sample(inlet: Inlet, sample: bytes, content_type: str | None = None) -> list[Trial]:
    """An event that only names a lead has it fetched, as a real one would."""
    sample = sample.removeprefix(b"\xef\xbb\xbf").strip()
    hook = Hook({"content-type": content_type or "application/x-www-form-urlencoded"}, sample)
    return [await _trial(inlet, arrival) for arrival in arrivals(inlet.source, hook)]


async def _trial(inlet: Inlet, arrival: Arrival) -> Trial:
    if arrival.state != "pending":
        return Trial("ignored" if arrival.state == "ignored" else "unreadable", arrival.reason)
    try:
        lead = normalise((await content_of(inlet, arrival.body)).fields)
    except IgnoredError as error:
        return Trial("ignored", str(error))
    except (UnreadableLeadError, RemoteError, NotNowError) as error:
        return Trial("unreadable", str(error))
    return Trial("readable", lead=msgspec.to_builtins(lead) | {"consent": lead.consent})
