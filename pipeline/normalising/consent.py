"""Ticked boxes and subscription states."""

from pipeline.lead import Consent
from pipeline.normalising.text import words


def _key(value: object) -> str:
    if value in (0, 1):
        return "true" if value else "false"
    text = "" if value is None else str(value).strip()
    if text.startswith("-"):  # -1 is not 1
        return text
    return "".join(words(text)) or text


def _keys(spellings: str) -> frozenset[str]:
    return frozenset(_key(spelling) for spelling in spellings.split(", "))


_YES = _keys("true, t, yes, y, 1, 1.0, on, x, ✓, ✔, checked, ticked, ja, wahr, oui, vrai, sí, verdadero")
_NO = _keys("false, f, no, n, 0, 0.0, off, unchecked, unticked, nein, falsch, non, faux, falso")
_UNSAID = _keys(", -, n/a, NaN, null, none, unknown, not given, not set, not specified, not opted out, pending")
_GRANTED = _keys("granted, given, consented, agree, agreed, I agree, accepted, opt in, opted in, subscribed")
_WITHDRAWN = _keys(
    "withdrawn, withdraw, revoked, objected, opt out, opted out, unsubscribe, unsubscribed, do not contact, "
    "do not email, DNC, abgemeldet, widerrufen, désabonné, désinscrit, retiré, baja, revocado"
)
_KNOWN = _YES | _NO | _UNSAID | _GRANTED | _WITHDRAWN


def consent_value(value: object) -> Consent:
    """What a `consent` field says. Only an explicit word withdraws: an unticked box is merely `not_given`."""
    key = _key(value)
    if key in _WITHDRAWN:
        return "withdrawn"
    return "granted" if key in _YES or key in _GRANTED else "not_given"


def opts_out(value: object) -> bool:
    """What a do-not-contact field says. Such columns often hold a date or a reason, so only a clear no is a no."""
    key = _key(value)
    return not (key in _NO or key in _UNSAID or key in _GRANTED)


def is_understood(value: object) -> bool:
    return _key(value) in _KNOWN
