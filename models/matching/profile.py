"""A contact with every field taken apart, which is the costly step and so is cached."""

from functools import lru_cache

from msgspec import Struct

from models.matching.addresses import Address, parse_address, registered_domain
from models.matching.companies import company_key, domain_key
from models.matching.names import Name, name_in_address, parse_name
from models.matching.phones import Phone, parse_phone
from models.matching.titles import title_words
from pipeline.accounts import is_on_a_platform
from pipeline.lead import Contact
from pipeline.normalising import is_free_mail


class Profile(Struct, frozen=True):
    name: Name | None
    fullest_name: Name | None
    """The name, unless the address spells more of it."""
    address: Address | None
    phone: Phone | None
    companies: frozenset[str]
    """The keys of the company's name, the work address and the website."""
    title: frozenset[str]
    country: str | None


def profile_of(contact: Contact) -> Profile:
    return _profile(
        contact.name, contact.email, contact.phone, contact.company, contact.website, contact.title, contact.country
    )


@lru_cache(maxsize=8192)
def _profile(
    name: str | None,
    email: str | None,
    phone: str | None,
    company: str | None,
    website: str | None,
    title: str | None,
    country: str | None,
) -> Profile:
    stated = parse_name(name) if name else None
    address = parse_address(email) if email else None
    return Profile(
        name=stated,
        fullest_name=_fullest_name(stated, address),
        address=address,
        phone=parse_phone(phone) if phone else None,
        companies=_companies(company, address, website),
        title=title_words(title or ""),
        country=country,
    )


def _fullest_name(stated: Name | None, address: Address | None) -> Name | None:
    if address is None or (stated and stated.is_full):
        return stated
    spelt = name_in_address(address.user)
    if spelt is None or stated is None:
        return spelt or stated
    return Name(spelt.words, stated.sex, stated.generation) if stated.words[0] in spelt.words else stated


def _companies(company: str | None, address: Address | None, website: str | None) -> frozenset[str]:
    keys = {company_key(company or "")}
    if address and not address.is_free:
        keys.add(domain_key(address.domain))
    if website and not (is_free_mail(website) or is_on_a_platform(website)):
        keys.add(domain_key(registered_domain(website)))
    return frozenset(filter(None, keys))
