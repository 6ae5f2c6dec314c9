"""Hides e-mail addresses, phone numbers and the sender's name inside free text."""

import re
from collections.abc import Container

from anyascii import anyascii

from pipeline.lead import Lead

_ADDRESS = re.compile(r"[\w.%+'-]{1,64}(?:[@＠]|%40| ?[\[(]at[\])] ?)[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}", re.IGNORECASE)

_YEAR = r"(?:19|20)\d\d"
_DATE = rf"(?:{_YEAR}[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR})(?![-/.]?\d)"
_GROUP = r"(?:\(\+?\d{1,5}\)|\d+)"
_DATE_OR_DIGITS = re.compile(rf"(?P<date>{_DATE})|\+?{_GROUP}(?:(?:\.|[^\S\n]?[-‑–/]?[^\S\n]?){_GROUP})*")
# Sizes decide the route, so "1 500 000" and "1000-2000" must not be taken for phone numbers.
_ROUND = r"(?:[1-9]\d{0,2}(?:[\s.]\d{3})?[\s.]000|[1-9]\d{0,3}0|[1-9]\d{0,3}000)"
_QUANTITY = re.compile(rf"{_ROUND}|(?:{_ROUND}|[1-9]\d{{0,2}}[19]) ?[-–/] ?{_ROUND}|{_YEAR} ?[-–/] ?{_YEAR}")
_SHORT_NUMBER = re.compile(r"[+(0].*|\d{3}[-.]?\d{4}")

# Not \b: in a script without spaces, a name stands directly between other letters.
_LETTER = "[A-Za-zÀ-ԯ]"
# People type "Do not contact" for a name. Hiding those words would hide the same request in their message.
_REFUSAL = re.compile(
    r"(?:(?:no|not|none|never|do|don['’]?t|stop|remove|delete|unsubscribe|opt|out|leave|alone|contact|calls?|e?mails?"
    r"|me|my|us|data|more|interested|please|thanks?|you|nein|nicht|keine?n?|kontakt(?:ieren)?|abmelden|löschen|bitte"
    r"|danke|non|ne|pas|plus|contacter|désinscrire|merci|baja|contactar|gracias|não|nee|niet|geen|afmelden)"
    r"(?:[ -]|$))+",
    re.IGNORECASE,
)


class Mask:
    """Hides whichever of `email`, `phone` and `name` is not among the fields that may be sent."""

    def __init__(self, lead: Lead, send: Container[str]) -> None:
        self._send = send
        self._own_phone = lead.phone or ""
        self._name = _name_pattern(lead.name) if lead.name and "name" not in send else None

    def __call__(self, text: str) -> str:
        if "email" not in self._send:
            text = _ADDRESS.sub("[email]", text)
        if "phone" not in self._send:
            text = _DATE_OR_DIGITS.sub(lambda found: "[phone]" if self._is_phone(found) else found[0], text)
        if self._name:
            text = self._name.sub(lambda found: found[0] if _REFUSAL.fullmatch(found[0]) else "[name]", text)
        return text

    def _is_phone(self, found: re.Match[str]) -> bool:
        digits = re.sub(r"\D", "", found[0])
        if len(digits) >= 6 and self._own_phone.endswith(digits):
            return True
        if found["date"] or _QUANTITY.fullmatch(found[0]):
            return False
        return len(digits) > 7 or (len(digits) == 7 and _SHORT_NUMBER.fullmatch(found[0]) is not None)


def _name_pattern(name: str) -> re.Pattern[str] | None:
    parts = re.findall(r"[^\s\d,.()\"/-]+", name)
    spellings = {*parts, "".join(parts), *(anyascii(part) for part in parts)}
    # In small letters, a part as short as "Do" or "An" is more likely a word that the meaning needs.
    patterns = [
        f"(?i:{re.escape(part)})" if len(part) > 2 else f"{re.escape(part.title())}|{re.escape(part.upper())}"
        for part in sorted(spellings, key=lambda part: (-len(part), part))
        if len(part) > 1
    ]
    if not patterns:
        return None
    part = f"(?:{'|'.join(patterns)})"
    return re.compile(f"(?<!{_LETTER}){part}(?:[ -]{part})*(?!{_LETTER})")
