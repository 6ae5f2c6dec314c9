"""Finds the addresses of the owners whom an export gives by name, alias or id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from anyascii import anyascii

from app.errors import InvalidError
from pipeline.normalising import email_address
from pipeline.normalising.text import words
from pipeline.policy import Policy

Mention = tuple[str, ...]
"""All the ways in which one row gives its owner: in a name's column, an alias's, an id's."""

_NOBODY = ("none", "no owner", "unassigned")
_IN_BRACKETS = re.compile(r"\(([^()]*)\)")  # HubSpot adds "(Deactivated User)", or the address
_SURNAME_IN_ALIAS = 4  # Salesforce makes "dreye" of Dana Reyes


class Owners:
    """The owners of one file. They are judged together, since dana@ is nobody's for sure in a file with two Danas."""

    def __init__(self, mentions: Counter[Mention], policy: Policy, given: Mapping[str, str]) -> None:
        """`given` has the user's own answers: an address, or "none", for a name or an id."""
        if wrong := [address for address in given.values() if not _is_nobody(address) and not email_address(address)]:
            raise InvalidError(f'--owner needs an e-mail address or "none" after the =, not "{wrong[0]}".')
        self._given = {tuple(words(name)): address for name, address in given.items()}
        self._sellers = policy.members | set(policy.accounts.values()) | policy.departed

        stated = {mention: answer for mention in mentions if (answer := self._stated(mention))}
        self.guessed = self._guess([mention for mention in mentions if mention not in stated])
        self._addresses = {mention: email_address(answer) for mention, answer in stated.items()} | self.guessed
        self.unknown = Counter({mention: n for mention, n in mentions.items() if mention not in self._addresses})

    def address_of(self, mention: Mention) -> str | None:
        return self._addresses.get(mention)

    def _stated(self, mention: Mention) -> str | None:
        given = (self._given.get(tuple(words(text))) for text in mention)
        written = (part for text in mention for part in (text, *_IN_BRACKETS.findall(text)))
        answers = (*filter(None, given), *written)
        return next((answer for answer in answers if _is_nobody(answer) or email_address(answer)), None)

    def _guess(self, mentions: Sequence[Mention]) -> dict[Mention, str]:
        guesses = {mention: found for mention in mentions if (found := next(self._spelt_like(mention), None))}
        claimants = defaultdict(set)
        for address, name in guesses.values():
            claimants[address].add(name)
        return {
            mention: address
            for mention, (address, name) in guesses.items()
            if len(claimants[address]) == 1 or "".join(name) == "".join(_mailbox_words(address))
        }

    def _spelt_like(self, mention: Mention) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each seller whose address alone spells one of these names, with that name. The fullest spelling first."""
        for name in filter(None, (tuple(words(anyascii(_IN_BRACKETS.sub("", text)))) for text in mention)):
            first, last = name[0], name[-1] if len(name) > 1 else ""
            for spelling in ("".join(name), first + last, first[0] + last if last else first, first):
                fitting = [seller for seller in self._sellers if spelling in _spellings(seller, is_alias=not last)]
                if len(fitting) == 1:
                    yield fitting[0], name
                if fitting:
                    break


def _spellings(address: str, *, is_alias: bool) -> list[str]:
    parts = _mailbox_words(address)
    aliases = [parts[0][0] + parts[-1][:_SURNAME_IN_ALIAS]] if is_alias and len(parts) > 1 else []
    return ["".join(parts), *aliases]


def _mailbox_words(address: str) -> list[str]:
    return words(address.partition("@")[0])


def _is_nobody(text: str) -> bool:
    return " ".join(words(text)) in _NOBODY
