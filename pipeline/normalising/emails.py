"""E-mail addresses."""

import re
from urllib.parse import unquote

from email_validator import SPECIAL_USE_DOMAIN_NAMES, EmailNotValidError, validate_email

from pipeline.normalising.text import LONGEST_LINE, one_line

_AFTER_A_NAME = re.compile(r"[^<>]*<([^<>]+)>")
_PLAIN = re.compile(r"[a-z0-9_+-]+(?:\.[a-z0-9_+-]+)*@(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+(?P<ending>[a-z]{2,})")
_SHORT = 64
"""No part of an address up to this long can be over a limit."""


def email_address(text: str) -> str | None:
    """The address in lower case, with its domain in ASCII. Reads `Name <address>` and `mailto:` too."""
    plain = len(text) <= _SHORT and _PLAIN.fullmatch(text)
    if plain and plain["ending"] not in SPECIAL_USE_DOMAIN_NAMES:
        return text  # Most are like this, and the full check takes longer than all the rest of normalising.
    address = one_line(text)
    if len(address) > LONGEST_LINE:
        return None
    address = address.lower().rstrip(".,;")
    if named := _AFTER_A_NAME.fullmatch(address):
        address = named[1].strip()
    if address.startswith("mailto:"):
        address = unquote(address.removeprefix("mailto:").partition("?")[0]).lower()
    try:
        valid = validate_email(address.strip(" '\""), check_deliverability=False, test_environment=True)
    except EmailNotValidError:
        return None
    return f"{valid.local_part}@{valid.ascii_domain}"
