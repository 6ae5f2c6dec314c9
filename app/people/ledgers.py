"""Reads the owners and the consent that bear on a lead, in one statement."""

from uuid import UUID

import msgspec
from sqlalchemy import text

from app.people.accounts import ACCOUNTS_BY_KEY, Account, lookup_keys
from app.people.consent import addresses, hashed
from app.store.transaction import Transaction, each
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
_OF_PERSON = f"""
    'owner', (
        SELECT owner FROM their_records, LATERAL (SELECT * FROM ownership WHERE subject_id = key OFFSET 0) AS found
        ORDER BY recorded_at DESC LIMIT 1
    ),
    'in_doubt', EXISTS (
        SELECT FROM leads JOIN decision_details USING (decision_id)
        WHERE id = :person_id AND held AND body ->> 'doubtful_duplicate' = 'true'
    ),
    'of_person', ARRAY({_ENTRIES.format(keys="their_records", column="record_id")})
"""
OF_CONTACT = f"""
    'of_addresses', ARRAY({_ENTRIES.format(keys=f"{each(':addresses')} AS key", column="address")}),
    'accounts', ARRAY(SELECT account FROM ({ACCOUNTS_BY_KEY}) AS account)
"""
"""The fields of `Ledgers` that hold whoever a contact is, for `json_build_object`. Its parameters are `asking_for`."""
_LEDGERS = text(f"""
    WITH their_records AS (SELECT id AS key FROM records WHERE person_id = :person_id)
    SELECT CAST(json_build_object({_OF_PERSON}, {OF_CONTACT}) AS text)
""")


class Ledgers(msgspec.Struct):
    of_addresses: tuple[ConsentEntry, ...]
    accounts: list[Account]
    owner: str | None = None
    in_doubt: bool = False
    of_person: tuple[ConsentEntry, ...] = ()

    @property
    def account(self) -> Account | None:
        return next(iter(self.accounts), None)

    @property
    def known(self) -> Known:
        """What holds whoever the lead is."""
        return Known(consent=self.of_addresses, account_owner=self.account.owner if self.account else None)

    def person(self, person_id: UUID) -> Person:
        return Person(id=person_id, owner=self.owner, consent=self.of_person, in_doubt=self.in_doubt)


async def recall(transaction: Transaction, contact: Contact, person_id: UUID) -> Ledgers:
    """Locks a person, and reads the ledgers that bear on a contact who is that person."""
    await transaction.lock(str(person_id))
    [[found]] = await transaction.fetch(_LEDGERS, person_id=person_id, **asking_for(transaction, contact))
    return msgspec.json.decode(found, type=Ledgers)


def asking_for(transaction: Transaction, contact: Contact) -> dict[str, list[str]]:
    hashes = [hashed(transaction.hash_key, address) for address in addresses(contact)]
    return {"addresses": hashes, "account_keys": lookup_keys(contact)}
