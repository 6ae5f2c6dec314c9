"""From the fields that were sent to a lead."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pipeline.lead import Consent, Lead
from pipeline.normalising.consent import consent_value, is_understood, opts_out
from pipeline.normalising.countries import country_code
from pipeline.normalising.dates import moment
from pipeline.normalising.emails import email_address
from pipeline.normalising.employees import employee_count
from pipeline.normalising.hosts import host_name
from pipeline.normalising.phones import phone_number
from pipeline.normalising.sorting import sort_fields
from pipeline.normalising.text import rounded_by_spreadsheet, words

T = TypeVar("T")

LONGEST_VALUE = 256

# A warning never quotes the value, so it holds nothing that would have to be erased.
_UNREADABLE = {
    "email": "is not one valid address",
    "phone": "is not a possible phone number",
    "website": "is not a web address or a domain",
    "country": "is not a known country name or code",
    "employees": "is not a number or a range such as 51-200",
    "occurred_at": "is unreadable or ambiguous (write it as 2027-01-31 or 2027-01-31T09:30:00Z)",
    "external_id": f"is longer than {LONGEST_VALUE} characters",
}
_ROUNDED = "was rounded by a spreadsheet, as in 4.47E+11 (format the column as text and export it again)"
# What people type to get past a required field, and programs write for none. As an id, it would make one person of all.
_PLACEHOLDERS = {
    *("-", "--", "?", "n/a", "na", "<na>", "nan", "null", "none", "undefined", "unknown", r"\n"),
    *("#n/a", "#nv", "#ref!", "#value!", "#name?", "#error!"),
}


def normalise(fields: Mapping[str, Any]) -> Lead:
    """Read a lead. A value that makes no sense is left out with a warning.

    Raises:
        UnreadableLeadError: A field has the wrong type, or is nested too deeply.
    """
    sent = sort_fields(fields)
    reader = _Reader(sent.own)
    country = reader.parsed("country", country_code)
    return Lead(
        name=reader.capped("name", _full_name(sent.own)),
        email=reader.parsed("email", email_address),
        phone=reader.parsed("phone", lambda text: phone_number(text, country)),
        company=reader.capped("company", sent.own.get("company")),
        title=reader.capped("title", sent.own.get("title")),
        website=reader.parsed("website", host_name),
        country=country,
        employees=reader.parsed("employees", employee_count),
        message=sent.own.get("message"),
        consent=reader.consent(sent.consents),
        external_id=reader.parsed("external_id", _external_id),
        occurred_at=reader.parsed("occurred_at", moment),
        extra=sent.extra,
        warnings=tuple(reader.warnings),
    )


class _Reader:
    """Reads one lead's values, and gathers a warning for each that it cannot take as sent."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self.warnings: list[str] = []

    def parsed(self, field: str, parse: Callable[[str], T | None]) -> T | None:
        if (text := self.texts.get(field)) is None:
            return None
        is_namibia = field == "country" and text.lower() == "na"
        if text.lower() in _PLACEHOLDERS and not is_namibia:
            cause = "holds only a placeholder"
        elif rounded_by_spreadsheet(text):
            cause = _ROUNDED
        elif (value := parse(text)) is None:
            cause = _UNREADABLE[field]
        else:
            return value
        self.warnings.append(f"{field} {cause}, so it was left out.")
        return None

    def capped(self, field: str, text: str | None) -> str | None:
        if text and len(text) > LONGEST_VALUE:
            self.warnings.append(f"{field} was cut to its first {LONGEST_VALUE} characters.")
            return text[:LONGEST_VALUE].rstrip()
        return text

    def consent(self, statements: list[tuple[str, str]]) -> Consent:
        """A withdrawal in any field wins. Otherwise the best spelling does, which comes first."""
        said: list[Consent] = []
        for field, text in statements:
            if field == "consent":
                meaning = consent_value(text)
            elif opts_out(text):
                meaning = "withdrawn"
            else:
                continue
            said.append(meaning)
            if not is_understood(text):
                self.warnings.append(f"{field} is neither a yes nor a no, so consent was taken as {meaning}.")
        if "withdrawn" in said:
            return "withdrawn"
        return said[0] if said else "not_given"


def _full_name(texts: Mapping[str, str]) -> str | None:
    name, first, last = texts.get("name"), texts.get("first_name"), texts.get("last_name")
    if not name:
        return f"{first} {last}" if first and last else first or last
    # Beside "Vorname" or "Apellidos", the columns "Name" and "Nombre" hold only the other half.
    half = None if first and last else first or last
    if not half or set(words(half)) & set(words(name)):
        return name
    return f"{first} {name}" if first else f"{name} {last}"


def _external_id(text: str) -> str | None:
    """Refused when too long, since two ids cut short could become one."""
    return text if len(text) <= LONGEST_VALUE else None
