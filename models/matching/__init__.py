"""The duplicate matcher: which stored records to look at, and how likely each is to be the same person."""

from models.matching.companies import company_key
from models.matching.exact import same_mailbox
from models.matching.keys import match_keys
from models.matching.matcher import Matcher
from pipeline.normalising import mailbox

__all__ = ["Matcher", "company_key", "mailbox", "match_keys", "same_mailbox"]
