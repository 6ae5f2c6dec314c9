"""From a lead to the windows of tokens that the encoder reads."""

import re
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from models.local.numbers import Number, find_counts
from pipeline.lead import Lead

PLACEHOLDER = "25"
"""Stands for every count, so that the encoder cannot learn where the segments start."""

ONE_WINDOW = 160
"""A message of up to this many tokens is read in one piece."""
WINDOW, STRIDE = 64, 48
MAX_WINDOWS = 128
"""About 4,000 words of English. Of a longer message the start and the end are read."""
MAX_CHARACTERS = 40_000
HEADER_TOKENS = 32

_SENTENCE_END = re.compile(r"(?:[.!?]\s|[\n。！？])\s*(?=\w)")


class Window(NamedTuple):
    ids: list[int]
    numbers: dict[int, Number]
    """By the place of their token in `ids`."""


class Windows(NamedTuple):
    windows: list[Window]
    partly_read: bool


class TextEncoder:
    """Reads company, title and message, never the name or address."""

    def __init__(self, tokenizer_file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # A lead that writes "</s>" has written text.
        self._first, self._last = self._tokenizer.encode("").ids

    def encode(self, lead: Lead) -> Windows:
        message = lead.message or ""
        too_long = len(message) > MAX_CHARACTERS
        if too_long:
            message = f"{message[: MAX_CHARACTERS // 2]} {message[-MAX_CHARACTERS // 2 :]}"
        header = self._tokenizer.encode(f"{lead.company or ''} | {lead.title or ''}", add_special_tokens=False)
        head = [self._first, *header.ids[:HEADER_TOKENS], self._last]
        ids, numbers = self._mask_counts(message)

        width, starts = ONE_WINDOW, [0]
        if len(ids) > ONE_WINDOW:
            # An opt-out tends to come last, and a few words of it can drown in a full window.
            ending = self._tokenizer.encode(_SENTENCE_END.split(message[-200:])[-1], add_special_tokens=False)
            width = WINDOW
            starts = [*range(0, len(ids) - WINDOW + STRIDE, STRIDE), len(ids) - min(len(ending.ids), WINDOW)]
        if len(starts) > MAX_WINDOWS:
            starts, too_long = starts[: MAX_WINDOWS // 2] + starts[-MAX_WINDOWS // 2 :], True
        windows = [
            Window(
                ids=[*head, *ids[start : start + width], self._last],
                numbers={len(head) + at - start: numbers[at] for at in range(start, start + width) if at in numbers},
            )
            for start in starts
        ]
        return Windows(windows, partly_read=too_long)

    def _mask_counts(self, message: str) -> tuple[list[int], dict[int, Number]]:
        masked, read, places = "", 0, {}
        for number in find_counts(message):
            masked += message[read : number.start]
            places[len(masked)] = number
            masked += PLACEHOLDER
            read = number.end
        encoding = self._tokenizer.encode(masked + message[read:], add_special_tokens=False)
        if not places:
            return encoding.ids, {}
        token_at = {place: at for at, (start, end) in enumerate(encoding.offsets) for place in range(start, end)}
        return encoding.ids, {token_at[place]: number for place, number in places.items() if place in token_at}
