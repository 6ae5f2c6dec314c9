"""Respects what people have done in a CRM: a merge, an opt-out, a reassignment.

Each step can be taken twice, and the note on the record moves on only after them. So a crash loses none.
"""

from contextlib import suppress
from datetime import UTC, datetime

from app.crms import notes
from app.crms.crm import Crm
from app.crms.notes import Note
from app.crms.record import CrmRecord, author
from app.errors import ConflictError
from app.people import leads, service
from app.people.history import history
from app.routing.desk import ROUTER
from app.routing.service import Router
from pipeline.review import Review


async def respect(router: Router, crm: Crm | None, note: Note, record: CrmRecord) -> list[str]:
    """Returns what has changed, in words. Without `crm`, which knows the users, the owner is left alone."""
    changes = {
        "a merge": await _merge(router, note, record),
        "an opt-out": await _opt_out(router, note, record),
        "the owner": crm and await _reassign(router, crm, note, record),
    }
    return [change for change, was_made in changes.items() if was_made]


async def _merge(router: Router, note: Note, record: CrmRecord) -> bool:
    if not record.former_ids:
        return False
    merged = False
    for other in await notes.filed_under(router.database, note.crm, record.ids):
        its_note = await notes.own_note(router.database, note.crm, other)
        # A merge is followed once, so that one who undoes it here is not overruled by the record's next change.
        if other != note.record_id and its_note.external_id != record.id:
            with suppress(ConflictError):
                await service.merge(router, other, note.record_id, author(note.crm))
                merged = True
            async with router.database.transaction() as transaction:
                await notes.note_seen(transaction, its_note, record)
    return merged


async def _opt_out(router: Router, note: Note, record: CrmRecord) -> bool:
    """A box that is cleared there lifts nothing here."""
    if not record.marks.opted_out or note.opted_out:
        return False
    person, now = await history(router.database, note.record_id), datetime.now(UTC)
    if person.consent["email"] == "withdrawn":
        await leads.after_opt_out(router, person.id, author(note.crm))
        return False
    change = service.ConsentChange("opt_out", f"stated in {note.crm}", occurred_at=min(record.modified_at or now, now))
    await service.record_consent(router, person.id, change, author(note.crm))
    return True


async def _reassign(router: Router, crm: Crm, note: Note, record: CrmRecord) -> bool:
    owner_id, policy, by = record.marks.owner_id, router.policies.active, author(note.crm)
    if owner_id is None or owner_id in (note.owner_id, note.sent_owner_id) or not note.is_behind(record):
        return False
    owner = await crm.owners.address_of(owner_id)
    # A record that we meet for the first time may belong to whoever happened to create it. Only a seller keeps it.
    if owner is None or owner in policy.departed or (note.modified_at is None and owner not in policy.members):
        return False
    person = await history(router.database, note.record_id)
    if owner == person.owner:
        await leads.hand_over(router, person.id, Review("assign", owner), by)
        return False
    by_hand = [entry.recorded_at for entry in person.ownership if entry.recorded_by not in (ROUTER, by)]
    if by_hand and record.modified_at and record.modified_at < by_hand[-1]:
        return False  # Someone has chosen an owner here since.
    await service.reassign(router, person.id, service.Reassignment(owner), by)
    return True
