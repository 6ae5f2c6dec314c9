"""What the columns of a CRM's export hold."""

import re
import string
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from pipeline.normalising import field_name
from pipeline.normalising.field_names import OPT_OUT_DATE
from pipeline.normalising.text import words

Kind = Literal["contacts", "accounts", "opt-outs"]

LEAD_FIELDS = (
    *("name", "first_name", "last_name", "email", "phone", "company", "title", "website", "country"),
    *("external_id", "consent", "do_not_contact"),
)
# Matched against a header without its case, spaces and punctuation.
_OWNER = "owner(?:email|emailaddress|fullname|name|alias|id)?"
_OTHER_FIELDS = {
    "owner": f"(?:contact|lead|hubspot)?{_OWNER}",
    "account_owner": f"(?:account|company){_OWNER}",
    "do_not_call": "donotcall",
    "opted_out_at": OPT_OUT_DATE,
}
_LIKE_AN_OPT_OUT = re.compile("opt(?:ed)?out|unsub|donot|suppress|bl[ao]cklist|subscri(?:ption|ber)status")
FIELDS = (*LEAD_FIELDS, *_OTHER_FIELDS)
"""All that an import reads. A creation date is not among them: a row says how things stand now."""


@lru_cache(maxsize=1024)
def field_of(header: str) -> str | None:
    squeezed = "".join(words(header)).rstrip(string.digits)  # a repeated column is numbered
    others = (field for field, pattern in _OTHER_FIELDS.items() if re.fullmatch(pattern, squeezed))
    field = next(others, None) or field_name(header)
    return field if field in FIELDS else None


def may_hide_opt_outs(header: str) -> bool:
    """Whether a column that is not read has a name like one that should be."""
    return not field_of(header) and bool(_LIKE_AN_OPT_OUT.search("".join(words(header))))


def kind_of(headers: Collection[str]) -> Kind | None:
    """None for a bare list of addresses, which is more often of opt-outs than of contacts."""
    fields = set(map(field_of, headers))
    if fields in ({"email"}, {"phone"}) and len(headers) == 1:
        return None
    names_a_person = fields & {"email", "first_name", "last_name", "title"} or fields >= {"name", "company"}
    says_consent = fields & {"consent", "do_not_contact", "do_not_call", "opted_out_at"}
    return "accounts" if fields & {"website", "company"} and not (names_a_person or says_consent) else "contacts"
