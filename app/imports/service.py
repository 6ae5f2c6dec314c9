"""Stores imported rows, a batch to a transaction. Nobody is assigned or told anything."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from msgspec.structs import replace
from sqlalchemy import select, text

from app.imports.columns import Kind
from app.imports.rows import Imported
from app.imports.tally import Tally
from app.jobs import queue
from app.people import follow_ups
from app.people.accounts import ACCOUNTS_BY_KEY, Account, account_name, add_account, learnt_keys, lookup_keys
from app.people.consent import add_consent, entries_for
from app.people.lookup import Filed, exact_match, records_by_key
from app.people.records import Link, Record, add_owner, add_record, contact_of, keys_of
from app.routing.events import Event, add_event
from app.store import tables
from app.store.database import Database
from app.store.transaction import Transaction
from models.matching import company_key
from pipeline.consent import Channel, EntryKind
from pipeline.lead import Lead
from pipeline.policy import Policy

BATCH = 200
"""Live leads wait while a batch is written, which takes some tens of milliseconds."""

# A dry run commits nothing, so an import of the same rows waits until it ends. It must not hold up leads meanwhile.
_AFTER_OTHER_IMPORTS = text("SELECT pg_advisory_xact_lock(hashtext('import'))")
_SEEN = text("""
    SELECT key FROM unnest(CAST(:keys AS text[])) AS wanted (key),
    LATERAL (SELECT FROM events WHERE source = :source AND idempotency_key = wanted.key LIMIT 1) AS seen
""")
_ACCOUNTS = text(ACCOUNTS_BY_KEY)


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
        self._opt_outs: dict[UUID, UUID] = {}
        """Of this batch: by person, an entry's id."""

    async def store(self, rows: list[Imported]) -> None:
        self.tally.rows += len(rows)
        self.tally.failed += sum(row.lead is None for row in rows)
        items = [self._item(row, row.lead) for row in rows if row.lead]
        async with self._database.transaction() as transaction:
            await transaction.run(_AFTER_OTHER_IMPORTS)
            await transaction.lock_all_people()
            new = await self._unseen(transaction, items)
            exact = [key for item in new for key in item.keys if key.startswith(("record:", "mailbox:"))]
            filed = await records_by_key(transaction, exact)
            accounts = await _accounts_by_key(transaction, {key for item in new for key in item.account_keys})
            self._opt_outs.clear()
            for item in new:
                add_event(transaction, item.event, "updated")
                if self._kind == "accounts":
                    self._store_account(transaction, item, accounts)
                else:
                    self._store_contact(transaction, item, filed, accounts)
            await self._stop_earlier_leads(transaction)
        await self.tally.count_blocked(self._database, [item.lead for item in items])

    def _item(self, row: Imported, lead: Lead) -> _Item:
        content = {"kind": self._kind, "row": (lead, row.owner, row.account_owner, row.do_not_call)}
        event = Event(self._source, content)
        event = replace(event, idempotency_key=f"import:{event.digest(self._database.hash_key)}")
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
        known = accounts.get(next(iter(item.account_keys), ""))
        account = known or add_account(transaction, account_name(item.lead), [])
        for key in item.account_keys:
            if key not in accounts:
                transaction.add(tables.account_keys, key=key, account_id=account.id)
                accounts[key] = account
        self._give(transaction, account, item.row.account_owner)
        self.tally.accounts += 1

    def _store_contact(self, transaction: Transaction, item: _Item, filed: Filed, accounts: dict[str, Account]) -> None:
        lead, row = item.lead, item.row
        account = _account_of(item, accounts)
        # As with leads, the first owner at a company gets the colleagues who follow.
        policy = self._policy
        learns = policy.learn_accounts and row.owner not in policy.departed and not policy.named_account_owner(lead)
        heir = row.owner if learns else None
        if account is None and (heir or row.account_owner) and (keys := learnt_keys(lead)):
            account = add_account(transaction, account_name(lead), keys)
            accounts |= {key: account for key in keys if key not in accounts}
        if account:
            self._give(transaction, account, row.account_owner or account.owner or heir)

        record = self._file(transaction, item, filed, account)
        if row.owner:
            add_owner(transaction, record.id, row.owner, self._author)
        self._note_consent(transaction, item, record)

    def _note_consent(self, transaction: Transaction, item: _Item, record: Record) -> None:
        def note(kind: EntryKind, channel: Channel, at: datetime) -> None:
            source = f"imported from {self._source}"
            entries = entries_for(transaction.hash_key, record.id, item.lead, kind, at, source, channel)
            entry_id, *_ = add_consent(transaction, record.id, entries, None, self._author)
            if kind == "opt_out":
                self._opt_outs[record.person_id] = entry_id

        if item.lead.consent == "withdrawn":
            note("opt_out", "all", item.event.time_of(item.lead))
        elif item.lead.consent == "granted":
            note("ticked", "all", item.event.received_at)  # Like a box, it lifts no opt-out.
        if item.row.do_not_call:
            note("opt_out", "phone", item.event.received_at)
        self.tally.opt_outs_recorded += item.lead.consent == "withdrawn" or item.row.do_not_call

    async def _stop_earlier_leads(self, transaction: Transaction) -> None:
        """By jobs, so that the import holds up live leads no longer than it must."""
        if self._opt_outs:
            person_id = tables.records.c.person_id
            with_leads = select(person_id).join_from(tables.records, tables.leads).where(person_id.in_(self._opt_outs))
            people = (await transaction.run(with_leads.distinct())).scalars()
            await queue.enqueue(transaction, [(follow_ups.IMPORTED_OPT_OUT, self._opt_outs[one]) for one in people])

    def _file(self, transaction: Transaction, item: _Item, filed: Filed, account: Account | None) -> Record:
        contact = contact_of(item.lead)
        match = exact_match(contact, item.keys, filed)
        self.tally.known_people += match is not None
        self.tally.new_people += match is None
        known, matched_by = match or (None, None)
        brings_an_id = item.lead.external_id and matched_by != "record id"
        if known and known.contact == contact and not brings_an_id:
            return known
        record = add_record(
            transaction,
            item.lead,
            item.keys,
            event_id=item.event.id,
            occurred_at=item.event.received_at,
            account_id=account.id if account else None,
            link=Link(known, 1.0) if known else None,
            author=self._author,
        )
        for key in item.keys:
            filed.setdefault(key, []).insert(0, record)
        return record

    def _give(self, transaction: Transaction, account: Account, owner: str | None) -> None:
        if owner and owner != account.owner:
            add_owner(transaction, account.id, owner, self._author)
            account.owner = owner


def _account_of(item: _Item, accounts: dict[str, Account]) -> Account | None:
    """A firm that has the same name, no domain in common and another owner is another firm."""
    key = next((key for key in item.account_keys if key in accounts), None)
    if key is None:
        return None
    account, stated = accounts[key], item.row.account_owner
    is_a_namesake = stated and account.owner not in (None, stated) and not key.startswith("domain:")
    return None if is_a_namesake else account


async def _accounts_by_key(transaction: Transaction, keys: set[str]) -> dict[str, Account]:
    """The keys of one account share one object, so that a new owner shows under each."""
    by_id: dict[UUID, Account] = {}
    found = await transaction.run(_ACCOUNTS, account_keys=list(keys))
    return {key: by_id.setdefault(account_id, Account(account_id, owner)) for key, account_id, owner in found}
