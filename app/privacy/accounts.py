"""Takes out of the accounts what only an erased person said. A sole trader's firm bears their name."""

from collections.abc import Sequence
from uuid import UUID

import msgspec
from sqlalchemy import delete, select, update

from app.people.accounts import account_name, learnt_keys, lookup_keys
from app.store.tables import account_keys, accounts, ownership, records
from app.store.transaction import Transaction
from models.matching import company_key
from pipeline.lead import Contact
from pipeline.normalising.text import words

MOST_COLLEAGUES = 200


async def leave_accounts(transaction: Transaction, person_id: UUID, contacts: Sequence[Contact]) -> None:
    theirs = select(records.c.account_id).filter_by(person_id=person_id)
    found = (await transaction.run(select(accounts).where(accounts.c.id.in_(theirs)))).all()
    await transaction.run(update(records).filter_by(person_id=person_id).values(account_id=None))
    for account_id, name in found:
        keys = (await transaction.run(select(account_keys.c.key).filter_by(account_id=account_id))).scalars().all()
        was_imported = f"company:{company_key(name)}" in keys
        if _is_named_after(name, contacts) or (not was_imported and name in map(account_name, contacts)):
            await _leave_to_colleagues(transaction, account_id, contacts)


def _is_named_after(name: str, contacts: Sequence[Contact]) -> bool:
    names = (set(words(contact.name or "")) for contact in contacts)
    return any(len(theirs) > 1 and theirs <= set(words(name)) for theirs in names)


async def _leave_to_colleagues(transaction: Transaction, account_id: UUID, contacts: Sequence[Contact]) -> None:
    """It keeps its owner, and the name and keys that they gave too. With no colleagues, it goes."""
    at_it = select(records.c.contact).filter_by(account_id=account_id).order_by(records.c.id).limit(MOST_COLLEAGUES)
    colleagues = msgspec.convert((await transaction.run(at_it)).scalars().all(), list[Contact])
    its_keys = delete(account_keys).filter_by(account_id=account_id)
    if colleagues:
        await transaction.run(its_keys.where(account_keys.c.key.in_(_keys(contacts) - _keys(colleagues))))
        await transaction.run(update(accounts).filter_by(id=account_id).values(name=account_name(colleagues[0])))
    else:
        await transaction.run(its_keys)
        await transaction.run(delete(ownership).filter_by(subject_id=account_id))
        await transaction.run(delete(accounts).filter_by(id=account_id))


def _keys(contacts: Sequence[Contact]) -> set[str]:
    return {key for contact in contacts for key in (*lookup_keys(contact), *learnt_keys(contact))}
