"""Host names, and the domains that they belong to."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

import idna
from tldextract import TLDExtract

from pipeline.normalising.text import LONGEST_LINE, one_line

_SCHEME = re.compile(r"^(?:[a-z][a-z0-9+]*:)?//", re.IGNORECASE)
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")
_LONGEST_HOST = 253

# The suffix list that ships with the library: nothing is fetched or cached.
_split_host = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def host_name(text: str) -> str | None:
    """The host of a URL, an `@domain` or a bare domain: lower case, ASCII, without `www.`."""
    address = _SCHEME.sub("", one_line(text)[:LONGEST_LINE])
    try:
        host = (urlsplit(f"//{address}").hostname or "").removeprefix("*.").strip(".")
        if len(host) > _LONGEST_HOST:
            return None
        if not host.isascii():
            host = idna.encode(host, uts46=True).decode()
    except ValueError:
        return None
    host = host.removeprefix("www.")
    return host if _HOST.fullmatch(host) else None


@lru_cache(maxsize=4096)
def host_and_parents(host: str) -> tuple[str, ...]:
    """The host, then each domain above it down to the one its owner registered. Never a suffix such as `co.uk`."""
    parts = _split_host(host)
    if parts.is_private and not parts.domain:
        return (host,)  # a hosting company's own domain, such as `github.io`
    labels = host.split(".")
    suffix_labels = parts.suffix.count(".") + 1  # an unlisted ending, such as `example`, counts as one
    return tuple(".".join(labels[start:]) for start in range(len(labels) - suffix_labels))


def registered_name(host: str) -> str | None:
    """`acme` for `acme.co.uk`. None for a subdomain, or under a suffix that is not public."""
    parts = _split_host(host)
    return parts.domain if parts.suffix and not parts.subdomain else None
