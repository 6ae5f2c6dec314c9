"""The domains by which a lead belongs to a company."""

from pipeline.lead import Contact
from pipeline.normalising import host_and_parents, is_free_mail

# People give a profile there as their website.
_PLATFORMS = frozenset(
    {"behance.net", "etsy.com", "facebook.com", "github.com", "google.com", "instagram.com", "linkedin.com"}
    | {"linktr.ee", "medium.com", "tiktok.com", "twitter.com", "x.com", "xing.com", "yelp.com", "youtube.com"}
)


def email_domains(contact: Contact) -> tuple[str, ...]:
    """The address's host and the domains above it."""
    return host_and_parents(contact.email.rpartition("@")[2]) if contact.email else ()


def website_domains(contact: Contact) -> tuple[str, ...]:
    return host_and_parents(contact.website) if contact.website else ()


def without_free_mail(domains: tuple[str, ...]) -> tuple[str, ...]:
    return () if any(map(is_free_mail, domains)) else domains


def is_on_a_platform(host: str) -> bool:
    return not _PLATFORMS.isdisjoint(host_and_parents(host))


def account_domains(contact: Contact) -> tuple[str, ...]:
    """The most telling first: the address before the website, a subdomain before its parent."""
    website = () if contact.website and is_on_a_platform(contact.website) else website_domains(contact)
    return tuple(dict.fromkeys(without_free_mail(email_domains(contact)) + without_free_mail(website)))
