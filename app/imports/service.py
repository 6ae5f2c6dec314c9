"""Stores imported rows, a batch to a transaction. Nothing is decided, so nobody is assigned or told anything."""

from collections import defaultdict
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import text

from app.imports.rows import Imported, Kind
from app.people.accounts import ACCOUNTS_BY_KEY, Account, add_account, learnt_keys, lookup_keys, work_domain
from app.people.consent import add_consent, addresses, entries_for, hashed
from app.people.lookup import Filed, exact_match, records_by_key
from app.people.records import Link, Record, add_owner, add_record, contact_of, keys_of
from app.routing.events import Event, add_event
from app.store import tables
from app.store.database import Database
from app.store.transaction import Transaction
from models.matching import company_key
from pipeline.consent import ConsentEntry, EntryKind, standing
from pipeline.lead import Lead
from pipeline.policy import Policy

BATCH = 200
"""Live leads wait while a batch is written, which takes some tens of milliseconds."""

_SEEN = text("""
    SELECT key FROM unnest(CAST(:keys AS text[])) AS wanted (key),
    LATERAL (SELECT FROM events WHERE source = :source AND idempotency_key = wanted.key LIMIT 1) AS seen
""")
_ACCOUNTS = text(ACCOUNTS_BY_KEY)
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
    failed: int = 0


class _Item(NamedTuple):
    row: Imported
    lead: Lead
    event: Event
    keys: list[str]
    account_keys: list[str]


class Importer:
    def __init__(self, database: Database, policy: Policy, kind: Kind, source: str, author: str) -> None:
        self._database, self._policy, self._kind, self._source, self._author = database, policy, kind, source, author
        self.tally = Tally()

    async def store(self, rows: list[Imported]) -> None:
        self.tally.rows += len(rows)
        self.tally.failed += sum(row.lead is None for row in rows)
        items = [self._item(row, row.lead) for row in rows if row.lead]
        async with self._database.transaction() as transaction:
            await transaction.lock_all_people()
            new = await self._unseen(transaction, items)
            exact = [key for item in new for key in item.keys if key.startswith(("record:", "mailbox:"))]
            filed = await records_by_key(transaction, exact)
            found = await transaction.run(_ACCOUNTS, account_keys=[key for item in new for key in item.account_keys])
            by_id: dict[object, Account] = {}
            accounts = {key: by_id.setdefault(id_, Account(id_, owner)) for key, id_, owner in found}
            for item in new:
                add_event(transaction, item.event, "updated")
                if self._kind == "accounts":
                    self._store_account(transaction, item, accounts)
                else:
                    self._store_contact(transaction, item, filed, accounts)
        if self._kind != "accounts":
            self.tally.blocked += await self._count_blocked([item.lead for item in items])

    def _item(self, row: Imported, lead: Lead) -> _Item:
        content = {"kind": self._kind, "lead": lead, "owner": row.owner, "account_owner": row.account_owner}
        digest = Event(self._source, content).digest(self._database.hash_key)
        event = Event(self._source, content, f"import:{digest}")
        if self._kind != "accounts":
            return _Item(row, lead, event, keys_of(lead, self._source, lead.external_id), lookup_keys(lead))
        name = company_key(lead.company or "")
        keys = [f"{kind}:{value}" for kind, value in (("domain", lead.website), ("company", name)) if value]
        return _Item(row, lead, event, [], keys)

    async def _unseen(self, transaction: Transaction, items: list[_Item]) -> list[_Item]:
        """A row is imported once, so a repeat undoes no later reassignment or opt-in."""
        unseen = {item.event.idempotency_key: item for item in items}
        for (key,) in await transaction.run(_SEEN, keys=list(unseen), source=self._source):
            del unseen[key]
        self.tally.imported_before += len(items) - len(unseen)
        return list(unseen.values())

    def _store_account(self, transaction: Transaction, item: _Item, accounts: dict[str, Account]) -> None:
        """Two firms may share a name, so a row with a domain is known by that alone."""
        name = item.lead.company or item.lead.website or ""
        account = next((accounts.get(key) for key in item.account_keys), None) or add_account(transaction, name, [])
        for key in item.account_keys:
            if key not in accounts:
                transaction.add(tables.account_keys, key=key, account_id=account.id)
                accounts[key] = account
        self._give(transaction, account, item.row.account_owner)
        self.tally.accounts += 1

    def _store_contact(self, transaction: Transaction, item: _Item, filed: Filed, accounts: dict[str, Account]) -> None:
        lead, row = item.lead, item.row
        account = next((accounts[key] for key in item.account_keys if key in accounts), None)
        heir = row.owner if self._policy.learn_accounts and not self._policy.named_account_owner(lead) else None
        if account is None and (heir or row.account_owner) and (domain := work_domain(lead)):
            account = add_account(transaction, lead.company or domain, learnt_keys(lead))
            accounts |= dict.fromkeys(learnt_keys(lead), account)
        if account:
            self._give(transaction, account, row.account_owner or account.owner or heir)

        record = self._file(transaction, item, filed, account)
        if row.owner:
            add_owner(transaction, record.id, row.owner, self._author)
        if lead.consent != "not_given":
            kind: EntryKind = "opt_out" if lead.consent == "withdrawn" else "ticked"
            # In a list of opt-outs a date is the opt-out's. Elsewhere it is the contact's, and may be years older.
            at = item.event.time_of(lead) if self._kind == "opt-outs" else item.event.received_at
            entries = entries_for(transaction.hash_key, record.id, lead, kind, at, f"imported from {self._source}")
            add_consent(transaction, record.id, entries, None, self._author)
            self.tally.opt_outs_recorded += kind == "opt_out"

    def _file(self, transaction: Transaction, item: _Item, filed: Filed, account: Account | None) -> Record:
        match = exact_match(item.lead, item.keys, filed)
        self.tally.known_people += match is not None
        self.tally.new_people += match is None
        if (
            match
            and match[0].contact == contact_of(item.lead)
            and (match[1] == "record id" or not item.lead.external_id)
        ):
            return match[0]
        record = add_record(
            transaction,
            item.lead,
            item.keys,
            event_id=item.event.id,
            occurred_at=item.event.time_of(item.lead),
            account_id=account.id if account else None,
            link=Link(match[0], 1.0) if match else None,
            author=self._author,
        )
        for key in item.keys:
            filed.setdefault(key, []).insert(0, record)
        return record

    def _give(self, transaction: Transaction, account: Account, owner: str | None) -> None:
        if owner and owner != account.owner:
            add_owner(transaction, account.id, owner, self._author)
            account.owner = owner

    async def _count_blocked(self, leads: list[Lead]) -> int:
        main = [(hashed(self._database.hash_key, addresses(lead)[0]), lead) for lead in leads if addresses(lead)]
        ledger = defaultdict(list)
        for entry in await self._database.run(_CONSENT, addresses=list({one for one, _ in main})):
            ledger[entry.address].append(msgspec.convert(entry, ConsentEntry, from_attributes=True))
        return sum(bool(standing(ledger[one], "email" if lead.email else "phone").opt_outs) for one, lead in main)
