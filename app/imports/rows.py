"""Reads the rows of a CRM's export as contacts, accounts or opt-outs."""

import re
from typing import Any, NamedTuple

from msgspec.structs import replace

from app.files import Row
from app.imports.columns import LEAD_FIELDS, Kind, field_of
from app.imports.owners import Mention, Owners
from models.matching import company_key
from pipeline.accounts import is_on_a_platform, website_domains, without_free_mail
from pipeline.lead import Lead, UnreadableLeadError
from pipeline.normalising import host_name, normalise
from pipeline.normalising.consent import opts_out

_SALESFORCE_PERSON = re.compile(r"(?:003|00Q)[0-9A-Za-z]{12}(?:[0-9A-Za-z]{3})?")
_PATH = re.compile(r"[^/:]/[^/]")


class Imported(NamedTuple):
    number: int
    lead: Lead | None
    """None for a row that cannot be used."""
    remarks: tuple[str, ...]
    owner: str | None = None
    account_owner: str | None = None
    do_not_call: bool = False


class _UnusableError(Exception):
    """Its arguments say why, in sentences."""


def read_row(row: Row, kind: Kind, owners: Owners) -> Imported:
    """An owner who cannot be found costs the row its owner, and never its opt-out."""
    if row.problem:
        return Imported(row.number, None, (row.problem,))
    owner, account_owner = (owners.address_of(mention(row, field)) for field in ("owner", "account_owner"))
    try:
        if kind == "accounts":
            lead = _account(row)
            return Imported(row.number, lead, lead.warnings, account_owner=account_owner or owner)
        lead = _opt_out(row) if kind == "opt-outs" else _contact(row)
    except (UnreadableLeadError, _UnusableError) as error:
        return Imported(row.number, None, error.args)
    return Imported(row.number, lead, lead.warnings, owner, account_owner, _says_yes(row, "do_not_call"))


def mention(row: Row, field: str) -> Mention:
    return tuple(map(str, _cells(row, field).values()))


def _account(row: Row) -> Lead:
    """A page that anyone can have, or a free-mail domain, would draw in the leads of every firm that has one."""
    sites = sorted(_cells(row, "website").items(), key=lambda cell: "domain" not in cell[0].lower())
    own_site = next((site for _, site in sites if not _is_a_profile(str(site))), None)
    lead = normalise(_cells(row, "name", "company") | {"website": own_site})
    website = lead.website if without_free_mail(website_domains(lead)) else None
    company = lead.company or lead.name
    if not (website or company_key(company or "")):
        raise _UnusableError(*lead.warnings, "It has no domain of its own and no company name.")
    return Lead(company=company, website=website, warnings=lead.warnings)


def _is_a_profile(site: str) -> bool:
    """A platform's bare domain is that of the firm that runs it, which may be an account too."""
    return is_on_a_platform(host_name(site) or "") and bool(_PATH.search(site))


def _contact(row: Row, opted_out_at: Any = None) -> Lead:
    fields = _cells(row, *LEAD_FIELDS)
    if not _cells(row, "external_id"):
        ids = (str(value) for header, value in row.fields.items() if header.lower() == "id")
        fields["external_id"] = next(filter(_SALESFORCE_PERSON.fullmatch, ids), None)
    fields["occurred_at"] = next(iter(_cells(row, "opted_out_at").values()), opted_out_at)
    lead = replace(normalise(fields), extra={})
    if not (lead.email or lead.phone or lead.external_id):
        raise _UnusableError(*lead.warnings, "It has no usable e-mail address, phone or id.")
    if _says_yes(row, "do_not_contact", "opted_out_at"):
        return replace(lead, consent="withdrawn")
    return lead


def _opt_out(row: Row) -> Lead:
    """A list of all contacts, given by mistake, must not opt out those whom it marks as subscribed."""
    lead = _contact(row, row.fields.get("occurred_at"))
    if lead.consent == "withdrawn" or not _cells(row, "do_not_contact"):
        return replace(lead, consent="withdrawn")
    if _says_yes(row, "do_not_call"):
        return replace(lead, consent="not_given")
    raise _UnusableError("It says that this person has not opted out. Import such a file with --kind contacts.")


def _says_yes(row: Row, *fields: str) -> bool:
    return any(map(opts_out, _cells(row, *fields).values()))


def _cells(row: Row, *fields: str) -> dict[str, Any]:
    return {header: value for header, value in row.fields.items() if field_of(header) in fields}
