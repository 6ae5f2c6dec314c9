"""What an import has done, in numbers and in words."""

from collections import defaultdict

import msgspec
from msgspec import Struct
from sqlalchemy import text

from app.imports.columns import Kind
from app.people.consent import addresses, hashed
from app.store.database import Database
from pipeline.consent import ConsentEntry, channel_of, standing
from pipeline.lead import Lead

_CONSENT = text("""
    SELECT entry.* FROM unnest(CAST(:addresses AS text[])) AS wanted (hash),
    LATERAL (SELECT * FROM consent WHERE address = wanted.hash OFFSET 0) AS entry
""")


class Tally(Struct):
    rows: int = 0
    new_people: int = 0
    known_people: int = 0
    accounts: int = 0
    imported_before: int = 0
    opt_outs_recorded: int = 0
    blocked: int = 0
    """Rows whose address is opted out, be it by this file or from before."""
    opted_in_since: int = 0
    """Rows that say opted out, whose address has a later opt-in."""
    failed: int = 0

    async def count_blocked(self, database: Database, leads: list[Lead]) -> None:
        main = [(hashed(database.hash_key, addresses(lead)[0]), lead) for lead in leads if addresses(lead)]
        ledger = defaultdict(list)
        for entry in await database.run(_CONSENT, addresses=list({one for one, _ in main})):
            ledger[entry.address].append(msgspec.convert(entry, ConsentEntry, from_attributes=True))
        for address, lead in main:
            is_blocked = bool(standing(ledger[address], channel_of(lead)).opt_outs)
            self.blocked += is_blocked
            self.opted_in_since += lead.consent == "withdrawn" and not is_blocked

    def in_words(self, kind: Kind) -> str:
        counts = {
            "new people": self.new_people,
            "people known already": self.known_people,
            "accounts": self.accounts,
            "imported before, and left as they are": self.imported_before,
            "not imported": self.failed,
            "opt-outs recorded": self.opt_outs_recorded,
            "opted out and blocked, by this file or from before": self.blocked,
            "opted out in this file, but not blocked: a later opt-in is on record": self.opted_in_since,
        }
        heading = f"{self.rows:,} {'row' if self.rows == 1 else 'rows'} of {kind}"
        return "\n".join([heading, *(f"{n:>9,}  {what}" for what, n in counts.items() if n)])
