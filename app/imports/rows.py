"""Reads the rows of a CRM's export as contacts, accounts or opt-outs."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from anyascii import anyascii
from msgspec.structs import replace

from app.files import Row
from pipeline.accounts import website_domains, without_free_mail
from pipeline.lead import Lead, UnreadableLeadError
from pipeline.normalising import email_address, field_name, normalise
from pipeline.policy import Policy
from pipeline.policy.fields import whole_words

Kind = Literal["contacts", "accounts", "opt-outs"]

# The likeliest to hold an address first.
_OWNER = ("owner email", "owner e mail", "contact owner email", "owner", "contact owner", "lead owner", "owner name")
_ACCOUNT_OWNER = ("account owner email", "company owner email", "account owner", "company owner")
_OWNER_ID = ("owner id", "ownerid", "hubspot owner id")
_NOBODY = ("unassigned", "no owner", "none")


class Imported(NamedTuple):
    number: int
    lead: Lead | None
    """None for a row that cannot be used."""
    owner: str | None = None
    account_owner: str | None = None
    errors: tuple[str, ...] = ()


def kind_of(headers: list[str]) -> Kind:
    fields = {field_name(header) for header in headers}
    about_people = fields & {"email", "first_name", "last_name", "do_not_contact"}
    has_owner = any(_plain(header) in (*_OWNER, *_ACCOUNT_OWNER, *_OWNER_ID) for header in headers)
    return "accounts" if has_owner and fields & {"website", "company"} and not about_people else "contacts"


class RowReader:
    def __init__(self, kind: Kind, policy: Policy, owners: Mapping[str, str]) -> None:
        """`owners` gives an address for each name or id that the file has in its place."""
        self.kind = kind
        self._given = {_plain(name): address for name, address in owners.items()}
        members = {member.email for team in policy.teams.values() for member in team}
        self._known = members | set(policy.accounts.values()) | policy.departed

    def read(self, row: Row) -> Imported:
        if row.problem:
            return Imported(row.number, None, errors=(row.problem,))
        try:
            lead = normalise(row.fields)
        except UnreadableLeadError as error:
            return Imported(row.number, None, errors=(str(error),))
        cells = {_plain(header): value for header, value in lead.extra.items()}
        errors: list[str] = []
        owner = self._owner(cells, (*_OWNER, *_OWNER_ID), errors)
        account_owner = self._owner(cells, _ACCOUNT_OWNER, errors)
        lead = replace(lead, extra={}, message=None)

        if self.kind == "accounts":
            lead = replace(lead, company=lead.company or lead.name)
            if lead.website and not without_free_mail(website_domains(lead)):
                return Imported(row.number, None, errors=(f"{lead.website} is open to anyone, so it is no account.",))
            if not (lead.website or lead.company):
                return Imported(row.number, None, errors=(*lead.warnings, "it has no domain and no company name."))
            return Imported(row.number, lead, None, account_owner or owner, tuple(errors))
        if not (lead.email or lead.phone or lead.external_id):
            return Imported(row.number, None, errors=(*lead.warnings, "it has no usable e-mail address, phone or id."))
        if self.kind == "opt-outs":
            lead = replace(lead, consent="withdrawn")
        return Imported(row.number, lead, owner, account_owner, tuple(errors))

    def _owner(self, cells: dict[str, Any], headers: tuple[str, ...], errors: list[str]) -> str | None:
        """An owner who cannot be found costs the row its owner, and never its opt-out."""
        written = next((str(cells[header]) for header in headers if cells.get(header)), None)
        if written is None or _plain(written) in _NOBODY:
            return None
        address = email_address(self._given.get(_plain(written), written)) or self._by_name(written)
        if address is None:
            errors.append(f"imported without its owner, who is unknown. Add --owner '{written}=ADDRESS'.")
        return address

    def _by_name(self, name: str) -> str | None:
        """The one address in the policy that spells this name: dana.reyes@, dreyes@ or dana@."""
        first, *rest = _plain(anyascii(name)).split() or [""]
        last = rest[-1] if rest else ""
        for spelling in dict.fromkeys((first + last, first[:1] + last, first) if last else (first,)):
            fitting = [known for known in self._known if _plain(known.partition("@")[0]).replace(" ", "") == spelling]
            if fitting:
                return fitting[0] if len(fitting) == 1 else None
        return None


def _plain(text: str) -> str:
    return whole_words(text).strip()
