"""A CRM has erased a contact for good, and says so."""

from uuid import UUID

from app.crms import notes
from app.crms.record import CrmRecord, Marks, author
from app.privacy.bodies import events_about
from app.privacy.erasure import erase
from app.privacy.subject import Subject, subject_of
from app.sources import outcomes
from app.store.database import Database


async def erase_as_asked(database: Database, crm: str, external_id: str, event_id: UUID) -> None:
    """The event is settled last, so a job that dies is run again, and finds what is left."""
    record, erased = CrmRecord(id=external_id, fields={}, marks=Marks()), False
    while note := await notes.note_on(database, crm, record):  # Two people here can share one record there.
        erased = bool(await erase(database, await subject_of(database, note.record_id), author(crm), "crm", event_id))
    stranger = Subject(None, external_ids=frozenset([(crm, external_id)]))
    if not erased and set(await events_about(database, stranger)) - {event_id}:
        erased = bool(await erase(database, stranger, author(crm), "crm", event_id))
    async with database.transaction() as transaction:
        if erased:
            await outcomes.settle(transaction, event_id, "updated", "The person was erased, as the CRM asked.")
        else:
            await outcomes.settle(transaction, event_id, "ignored", "It asks to erase someone of whom nothing is held.")
