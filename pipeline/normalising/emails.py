"""E-mail addresses."""

import re
from urllib.parse import unquote

from email_validator import EmailNotValidError, validate_email

from pipeline.normalising.text import LONGEST_LINE, one_line

_AFTER_A_NAME = re.compile(r"[^<>]*<([^<>]+)>")


def email_address(text: str) -> str | None:
    """The address in lower case, with its domain in ASCII. Reads `Name <address>` and `mailto:` too."""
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
