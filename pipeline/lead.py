"""A lead after normalising: each field has one spelling, or is None."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

Consent = Literal["granted", "not_given", "withdrawn"]


class Contact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The fields that say who someone is."""

    name: str | None = None
    email: str | None = None
    """Valid and in lower case."""
    phone: str | None = None
    """E.164, or bare digits when no country code is known."""
    company: str | None = None
    title: str | None = None
    website: str | None = None
    """A host name in lower case, without `www.`."""
    country: str | None = None
    """ISO 3166-1 alpha-2."""


class Lead(Contact, frozen=True, kw_only=True, omit_defaults=True):
    employees: int | None = None
    """A range counts as its middle."""
    message: str | None = None
    consent: Consent = "not_given"
    external_id: str | None = None
    occurred_at: datetime | None = None
    extra: dict[str, Any] = {}
    """The fields that Leadgate does not know, as they were sent."""
    warnings: tuple[str, ...] = ()
    """What could not be read, in words for the sender."""


class UnreadableLeadError(ValueError):
    """The fields are no lead at all. The message names the field and the cause."""
