"""The fields that a row can test, each with the spelling in which lead and policy are compared."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from pipeline.accounts import email_domains, website_domains
from pipeline.lead import Consent, Lead
from pipeline.normalising import country_code, email_address, host_and_parents, host_name, mailbox, phone_number

# Scripts that put no spaces between words (Thai, kana, Han) are compared a character at a time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))
# Unicode normalisation is quadratic in a run of accents, so a message goes through it in short stretches.
# It is spared two Arabic ligatures, each of which would become a whole phrase.
_STRETCH = re.compile(r"[ -~]?[^\x00-\x7f\ufdfa\ufdfb]{1,256}")
_MAILBOX_OR_PAGE = re.compile(r"[^*]@|[^/:]/[^/]")


def plain(text: str) -> str:
    if not text.isascii():
        text = _STRETCH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text.translate(_INVISIBLE))
    return " ".join(text.casefold().split())


def whole_words(text: str) -> str:
    """The words between single spaces, so that a search for a phrase finds no part of a word."""
    return f" {' '.join(_WORD.findall(plain(text)))} "


class Field(NamedTuple):
    of_lead: Callable[[Lead], tuple[str, ...]] | None
    """Its values in a lead. None for a field that only the store knows."""
    spell: Callable[[str], str | None] = plain
    """An entry of the policy in the same spelling, or None if it can be no such value."""
    expected: str = "some text"


def domain(text: str) -> str | None:
    """Not an address or a page, which would stand for everyone at its host, nor `co.uk`, which matches nobody."""
    host = None if _MAILBOX_OR_PAGE.search(text) else host_name(text)
    return host if host and host_and_parents(host) else None


def _text(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(text for item in value for text in _text(item))
    text = "" if value is None else plain(str(value))
    return (text,) if text else ()


def _mailbox(text: str) -> str | None:
    address = email_address(text)
    return mailbox(address) if address else None


def _count(text: str) -> str | None:
    return text if text.isdecimal() else None


def _consent(text: str) -> str | None:
    return plain(text) if plain(text) in get_args(Consent) else None


def own_field(path: str) -> Field:
    """A field that Leadgate does not know. A dot reaches into an object."""

    def of_lead(lead: Lead) -> tuple[str, ...]:
        found: Any = lead.extra
        for key in [path] if _pick(found, path) is not None else path.split("."):
            found = _pick(found, key)
        return _text(found)

    return Field(of_lead)


def _pick(fields: object, wanted: str) -> object:
    if not isinstance(fields, dict):
        return None
    words = whole_words(wanted)
    return next((value for name, value in fields.items() if whole_words(name) == words), None)


_ADDRESS, _DOMAIN = "an e-mail address", "a domain such as rival.example"
FIELDS = {
    "name": Field(lambda lead: _text(lead.name)),
    "email": Field(lambda lead: (mailbox(lead.email),) if lead.email else (), _mailbox, _ADDRESS),
    "phone": Field(lambda lead: _text(lead.phone), phone_number, "a phone number such as +46 8 555 0100"),
    "company": Field(lambda lead: _text(lead.company)),
    "title": Field(lambda lead: _text(lead.title)),
    "website": Field(website_domains, domain, _DOMAIN),
    "domain": Field(lambda lead: email_domains(lead) + website_domains(lead), domain, _DOMAIN),
    "country": Field(lambda lead: (lead.country,) if lead.country else (), country_code, "a country such as SE"),
    "employees": Field(lambda lead: _text(lead.employees), _count, "a whole number (for a range, write {above: 99})"),
    "message": Field(lambda lead: _text(lead.message)),
    "external_id": Field(lambda lead: _text(lead.external_id)),
    "source": Field(None),
    "consent": Field(None, _consent, "granted, not_given or withdrawn"),
    "person_owner": Field(None, email_address, _ADDRESS),
    "account_owner": Field(None, email_address, _ADDRESS),
}
