"""Reads the owners and the consent that bear on a lead, in one statement."""

from uuid import UUID

import msgspec
from sqlalchemy import text

from app.people.accounts import ACCOUNTS_BY_KEY, Account, lookup_keys
from app.people.consent import addresses, hashed
from app.store.transaction import Transaction
from pipeline.consent import ConsentEntry
from pipeline.facts import Known, Person
from pipeline.lead import Contact

# Each table is probed once for each key. Given `= ANY` or a join, the planner scans a table that it believes small,
# and caches that plan. OFFSET 0 keeps it from turning a probe into a join.
# Every decision stores the entries, so of the boxes that a regular sender has ticked, only the last is read.
_TOLD_APART_BY = "kind, address, channel, read_by_model, CASE WHEN kind <> 'ticked' THEN occurred_at END"
_ENTRIES = f"""
    SELECT entry FROM (
        SELECT DISTINCT ON ({_TOLD_APART_BY}) kind, address, channel, occurred_at, source, read_by_model
        FROM {{keys}}, LATERAL (SELECT * FROM consent WHERE {{column}} = key OFFSET 0) AS found
        ORDER BY {_TOLD_APART_BY}, occurred_at DESC
    ) AS entry
"""
_LEDGERS = text(f"""
    WITH their_records AS (SELECT id AS key FROM records WHERE person_id = :person_id),
         addresses AS (SELECT unnest(CAST(:addresses AS text[])) AS key)
    SELECT CAST(json_build_object(
        'owner', (
            SELECT owner FROM their_records, LATERAL (SELECT * FROM ownership WHERE subject_id = key OFFSET 0) AS found
            ORDER BY recorded_at DESC LIMIT 1
        ),
        'in_doubt', EXISTS (
            SELECT FROM leads JOIN decision_details USING (decision_id)
            WHERE id = :person_id AND held AND body ->> 'doubtful_duplicate' = 'true'
        ),
        'of_person', ARRAY({_ENTRIES.format(keys="their_records", column="record_id")}),
        'of_addresses', ARRAY({_ENTRIES.format(keys="addresses", column="address")}),
        'accounts', ARRAY(SELECT account FROM ({ACCOUNTS_BY_KEY}) AS account)
    ) AS text)
""")


class Ledgers(msgspec.Struct):
    owner: str | None
    in_doubt: bool
    of_person: tuple[ConsentEntry, ...]
    of_addresses: tuple[ConsentEntry, ...]
    accounts: list[Account]

    @property
    def account(self) -> Account | None:
        return next(iter(self.accounts), None)

    @property
    def known(self) -> Known:
        """What holds whoever the lead is."""
        return Known(consent=self.of_addresses, account_owner=self.account.owner if self.account else None)

    def person(self, person_id: UUID) -> Person:
        return Person(id=person_id, owner=self.owner, consent=self.of_person, in_doubt=self.in_doubt)


async def recall(transaction: Transaction, contact: Contact, person_id: UUID | None) -> Ledgers:
    """Locks a person, and reads the ledgers that bear on a contact who is that person."""
    if person_id:
        await transaction.lock(str(person_id))
    found = await transaction.run(
        _LEDGERS,
        person_id=person_id,
        addresses=[hashed(transaction.hash_key, address) for address in addresses(contact)],
        account_keys=lookup_keys(contact),
    )
    return msgspec.json.decode(found.scalar_one(), type=Ledgers)
