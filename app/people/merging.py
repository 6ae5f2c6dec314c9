"""Merges as links between records, which can be cut again."""

from collections import defaultdict
from datetime import UTC, datetime
from uuid import UUID

import msgspec
from sqlalchemy import bindparam, select, update

from app.errors import ConflictError, NotFoundError
from app.people.ledgers import recall
from app.people.records import add_keys, add_merge, add_owner, keys_of, unerased_person_of
from app.store.tables import events, merges, records
from app.store.transaction import Transaction
from pipeline.lead import Contact


async def join(transaction: Transaction, one: UUID, into: UUID, author: str) -> UUID | None:
    """Makes one person of two, with the second's id and owner. Returns the merge's id, or None if they were one."""
    await transaction.lock_all_people()
    one, into = await unerased_person_of(transaction, one), await unerased_person_of(transaction, into)
    if one == into:
        return None
    if owner := (await recall(transaction, Contact(), into)).owner:
        add_owner(transaction, into, owner, author)  # The latest entry holds, and the other's may be later.
    merge_id = add_merge(transaction, one, into, 1.0, author)
    await transaction.run(update(records).filter_by(person_id=one).values(person_id=into))
    await transaction.flush()
    return merge_id


async def split(transaction: Transaction, merge_id: UUID, author: str) -> tuple[UUID, UUID]:
    """Cuts a link. Returns the person who comes off, with all records merged into theirs, and the one who stays."""
    await transaction.lock_all_people()
    merge = (await transaction.run(select(merges).filter_by(id=merge_id))).first()
    if merge is None:
        raise NotFoundError(f"There is no merge {merge_id}. A person's history lists theirs.")
    if merge.undone_at:
        raise ConflictError(f"{merge.undone_by} has undone this merge already.")
    stays = await unerased_person_of(transaction, merge.record_id)
    undone = update(merges).filter_by(id=merge_id).values(undone_at=datetime.now(UTC), undone_by=author)
    await transaction.run(undone)

    certainties = await _branch(transaction, stays, merge.record_id)
    await transaction.run_for_each(
        update(records).where(records.c.id == bindparam("moved")).values(person_id=merge.record_id),
        [{"moved": record_id, "certainty": certainty} for record_id, certainty in certainties.items()],
    )
    # A record that only repeated another was filed under no keys of its own.
    stored = select(records.c.contact, events.c.source, records.c.external_id).join(events)
    contact, source, external_id = (await transaction.run(stored.where(records.c.id == merge.record_id))).one()
    add_keys(transaction, merge.record_id, keys_of(msgspec.convert(contact, Contact), source, external_id))
    await transaction.flush()
    return merge.record_id, stays


async def _branch(transaction: Transaction, person_id: UUID, root: UUID) -> dict[UUID, float]:
    """The records that hang from `root`, each with its certainty of being that person."""
    standing = select(merges).join(records, records.c.id == merges.c.record_id)
    children = defaultdict(list)
    for link in await transaction.run(standing.where(records.c.person_id == person_id, merges.c.undone_at.is_(None))):
        children[link.into_id].append(link)
    certainties, waiting = {root: 1.0}, [root]
    while waiting:
        for link in children[waiting.pop()]:
            certainties[link.record_id] = certainties[link.into_id] * link.probability
            waiting.append(link.record_id)
    return certainties
