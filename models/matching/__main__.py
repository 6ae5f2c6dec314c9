"""Prints the starter weights afresh: `python -m models.matching > models/matching/weights.json`."""

import msgspec

from models.matching import Matcher, fit, starter_pairs

if __name__ == "__main__":
    print(msgspec.json.format(msgspec.json.encode(fit(starter_pairs(), Matcher.unfitted()))).decode())
