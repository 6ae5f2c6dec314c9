"""Who may be made an owner."""

from app.errors import InvalidError
from pipeline.normalising import email_address
from pipeline.policy import Policy


def checked_owner(text: str, policy: Policy) -> str:
    """An owner need be in no team, as the owner of a named account need not."""
    owner = email_address(text)
    if owner is None:
        raise InvalidError('"owner" must be an e-mail address.')
    if owner in policy.departed:
        raise InvalidError(f"{owner} has left: the policy lists them under departed.")
    return owner
