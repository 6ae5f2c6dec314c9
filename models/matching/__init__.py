"""The duplicate matcher: which stored records to look at, and how likely each is to be the same person."""

from models.matching.companies import company_key
from models.matching.exact import same_mailbox
from models.matching.fitting import fit
from models.matching.keys import match_keys
from models.matching.matcher import Matcher
from models.matching.pairs import LabelledPair, read_pair, read_pairs, starter_pairs
from models.matching.scoring import PairReport, cross_validate, score_pairs

__all__ = [
    "LabelledPair",
    "Matcher",
    "PairReport",
    "company_key",
    "cross_validate",
    "fit",
    "match_keys",
    "read_pair",
    "read_pairs",
    "same_mailbox",
    "score_pairs",
    "starter_pairs",
]
