"""An event about a CRM's record. A new record is a lead, and a change to a known one is only a change."""

import msgspec
from msgspec.structs import replace

from app.crms import notes
from app.crms.changes import respect
from app.crms.crm import Crm
from app.crms.notes import Note
from app.crms.record import CrmRecord, author
from app.people.history import history
from app.people.lookup import exact_match, records_by_key
from app.people.records import Link, Record, add_record, contact_of, keys_of, unerased_person_of
from app.routing.events import Event
from app.routing.service import Router
from app.sources import outcomes
from app.store.tables import records
from app.store.transaction import Transaction
from pipeline.lead import Contact, Lead
from pipeline.normalising import normalise

NO_CHANGE = "No change: Leadgate knew all of it, or wrote it."


async def take_record(router: Router, crm: Crm | None, event: Event, record: CrmRecord, *, is_lead: bool) -> None:
    lead = normalise(event.fields)
    if lead.consent == "withdrawn":  # Perhaps in a field of the user's own, by way of the mapping.
        record = replace(record, marks=replace(record.marks, opted_out=True))
    note = await notes.note_on(router.database, event.source, record, lead)
    if note is None:
        reading = await router.read(event) if is_lead else None
        async with router.database.transaction() as transaction:
            # Of events that arrive together the first routes the record, whichever it is, and the others find it.
            await transaction.lock(f"crm:{event.source}:{record.id}")
            note = await notes.note_on(transaction, event.source, record, lead)
            if note is None and reading:
                await outcomes.settle(transaction, event.id, "decided")
                decision = await router.decide_in(transaction, reading)
                await transaction.flush()
                await notes.note_seen(transaction, Note(event.source, decision.lead_id), record)
                return
            note = note or await _remember(transaction, event, lead)
    await _update(router, crm, event, lead, note, record)


async def _remember(transaction: Transaction, event: Event, lead: Lead) -> Note:
    """Files an old record as an import would."""
    keys = keys_of(lead, event.source, lead.external_id)
    await transaction.lock(*keys)
    match = exact_match(contact_of(lead), keys, await records_by_key(transaction, keys))
    return Note(event.source, _file(transaction, event, lead, match[0] if match else None).id)


async def _update(router: Router, crm: Crm | None, event: Event, lead: Lead, note: Note, record: CrmRecord) -> None:
    changes = await respect(router, crm, note, record)
    known = await history(router.database, note.record_id)
    given = msgspec.to_builtins(contact_of(lead))  # A field that is missing is unchanged.
    edited = [name for name, value in given.items() if value != getattr(known.contact, name)]
    async with router.database.transaction() as transaction:
        await transaction.lock(*keys_of(lead, event.source, lead.external_id))
        await unerased_person_of(transaction, note.record_id)
        ours = (await transaction.run(records.select().filter_by(id=note.record_id))).one()
        if ours.event_id == event.id:
            await outcomes.settle(transaction, event.id, "updated", "The record is an old one. It is remembered.")
        elif changes or edited:
            await outcomes.settle(transaction, event.id, "updated", f"Changed: {', '.join(changes + edited)}.")
        else:
            await outcomes.settle(transaction, event.id, "ignored", NO_CHANGE)
        if edited:
            contact = msgspec.convert(ours.contact, Contact)
            _file(transaction, event, lead, Record(ours.id, ours.person_id, ours.certainty, contact))
        await notes.note_seen(transaction, note, record)


def _file(transaction: Transaction, event: Event, lead: Lead, into: Record | None) -> Record:
    """As one more record, so that an address that has been replaced still finds the person."""
    return add_record(
        transaction,
        lead,
        keys_of(lead, event.source, lead.external_id),
        event_id=event.id,
        occurred_at=event.time_of(lead),
        account_id=None,
        link=Link(into, 1.0) if into else None,
        author=author(event.source),
    )
