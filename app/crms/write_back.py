"""Writes a decision to a CRM: find the record, respect what was done there, write what differs, and read it back."""

from contextlib import suppress

from msgspec.structs import replace

from app.audit import log
from app.audit.decision import Entry
from app.connections.errors import NotNowError, RemoteError
from app.crms import notes
from app.crms.changes import respect
from app.crms.crm import Crm, ExistsError
from app.crms.notes import Link, Note
from app.crms.record import CrmRecord, Marks
from app.people.history import History, history
from app.routing.service import Router
from app.sinks.outcomes import SUPERSEDED, Outcome
from app.store.leases import leased
from pipeline.normalising import mailbox, normalise
from pipeline.normalising.text import one_line

LONGEST_REASON = 255
"""What a plain text field holds in Salesforce."""


class WriteBack:
    def __init__(self, router: Router, crm: Crm, entry: Entry) -> None:
        self._router, self._database, self._crm = router, router.database, crm
        self._decision, self._lead = entry.decision, entry.details.facts.lead
        self._goes_ahead = entry.decision.action in ("assign", "merge")

    async def run(self) -> Outcome:
        if await log.is_superseded(self._database, self._decision.id):
            return SUPERSEDED
        person = await history(self._database, self._decision.lead_id)
        links = await notes.links_of(self._database, self._crm.name, person.id)
        if own := next((link for link in links if link.record_id == self._decision.lead_id), None):
            return await self._to_its_own(own, links[0])
        if record := await self._first_of(links) or await self._crm.find(person.id, self._lead.email):
            return await self._update(record)
        if not self._goes_ahead:
            return Outcome("skipped", "The CRM has no record of this person, and the lead does not go ahead.")
        try:
            return await self._create(person)
        except ExistsError as existing:
            if record := await self._crm.read(existing.record_id):
                return await self._update(record)
            raise RemoteError("The CRM says that the record exists, but does not show it.") from None

    async def _to_its_own(self, own: Link, first: Link) -> Outcome:
        record = await self._crm.read(own.external_id)
        if record is None:
            return Outcome("skipped", "The record has been deleted in the CRM.", own.external_id)
        original = None if first.external_id in record.ids else await self._crm.read(first.external_id)
        if original is None or original.id == record.id:
            return await self._update(record)
        if self._crm.settings.merge_duplicates and self._goes_ahead and _may_be_merged(record, original):
            survivor = await self._crm.merge(record.id, original.id)
            return await self._update(await self._crm.read(survivor) or original)
        return await self._update(record, original.id)

    async def _first_of(self, links: list[Link]) -> CrmRecord | None:
        """One that can no longer be changed counts only if there is no other."""
        closed = None
        for external_id in dict.fromkeys(link.external_id for link in links):
            record = await self._crm.read(external_id)
            if record and not record.is_read_only:
                return record
            closed = closed or record
        return closed

    async def _create(self, person: History) -> Outcome:
        marks = await self._marks(person)
        note = await notes.own_note(self._database, self._crm.name, self._decision.lead_id)
        await notes.note_creating(self._database, note, self._lead, marks)
        external_id = await self._crm.create(person.id, self._lead, marks)
        return await self._confirm(note, external_id, marks, person)

    async def _update(self, record: CrmRecord, duplicate_of: str | None = None) -> Outcome:
        """Two people here can share one record there, so the record has a lease of its own."""
        database, name = self._database, self._crm.name
        async with leased(database, f"{name}:record:{record.id}"):
            note = await notes.note_on(database, name, record)
            note = note or await notes.own_note(database, name, self._decision.lead_id)
            if note.modified_at and record.modified_at and record.modified_at < note.modified_at:
                record = await self._crm.read(record.id) or record  # It has changed since it was read.
            await respect(self._router, None if record.is_read_only else self._crm, note, record)
            async with database.transaction() as transaction:
                await notes.note_seen(transaction, note, record, is_current=True)
            if await log.is_superseded(database, self._decision.id):
                return SUPERSEDED
            if record.is_read_only:
                return Outcome("skipped", "The record has been converted, and can no longer be changed.", record.id)
            return await self._write(note, record, duplicate_of)

    async def _write(self, note: Note, record: CrmRecord, duplicate_of: str | None) -> Outcome:
        person = await history(self._database, self._decision.lead_id)
        marks = replace(await self._marks(person), duplicate_of=duplicate_of)
        if note.decision_id and note.decision_id > self._decision.id:
            # The newer one may have been held, and so have left the record without an owner.
            marks = Marks(owner_id=marks.owner_id, opted_out=marks.opted_out)
            if marks.beyond(record.marks) == Marks():
                return SUPERSEDED
        if (changes := marks.beyond(record.marks)) == Marks():
            return await self._confirm(note, record.id, marks, person, record)
        await notes.note_writing(self._database, note, changes)
        await self._crm.update(record, changes)
        return await self._confirm(note, record.id, marks, person)

    async def _marks(self, person: History) -> Marks:
        """The owner and the consent are the person's at this moment, so a late delivery writes nothing stale."""
        owner = person.owner if self._goes_ahead else None
        return Marks(
            owner_id=owner and await self._crm.owners.id_of(owner),
            opted_out=person.consent["email"] == "withdrawn" or None,  # Never False, which would clear one.
            action=self._decision.action,
            reason=one_line(self._decision.reason)[:LONGEST_REASON].rstrip(),
        )

    async def _confirm(
        self, note: Note, external_id: str, marks: Marks, person: History, found: CrmRecord | None = None
    ) -> Outcome:
        """A CRM's own rules can undo a write that it has reported as done."""
        with suppress(RemoteError, NotNowError):
            found = found or await self._crm.read(external_id)
        note = await notes.own_note(self._database, note.crm, note.record_id)
        # Once noted, a change made there meanwhile would pass for an echo. But an owner in place of ours is a mismatch.
        news = found and await respect(self._router, None if note.sent_owner_id else self._crm, note, found)
        async with self._database.transaction() as transaction:
            presumed = CrmRecord(id=external_id, fields={}, marks=marks)
            await notes.note_seen(transaction, note, found or presumed, is_current=True)
            await notes.note_written(transaction, note, self._decision.id)
        if news and await log.is_superseded(self._database, self._decision.id):
            return SUPERSEDED._replace(external_id=external_id)
        return self._outcome(external_id, marks, person, found)

    def _outcome(self, external_id: str, marks: Marks, person: History, found: CrmRecord | None) -> Outcome:
        if self._goes_ahead and person.owner and marks.owner_id is None:
            return Outcome("dead", self._crm.owners.how_to_add(person.owner), external_id)
        if found is None:
            return Outcome("delivered", "The record could not be read back.", external_id)
        lost = marks.beyond(found.marks)
        if lost.owner_id:
            cause = f"The CRM has the owner {found.marks.owner_id or 'unset'}, not {lost.owner_id} ({person.owner})."
            return Outcome("mismatch", f"{cause} Look for an assignment rule or a workflow there.", external_id)
        if lost.opted_out:
            return Outcome("mismatch", "The CRM did not keep the opt-out. Check who may edit that field.", external_id)
        return Outcome("confirmed", None, external_id)


def _may_be_merged(one: CrmRecord, other: CrmRecord) -> bool:
    """A likeness is no ground for what cannot be undone. And a CRM's merge may drop an opt-out."""
    if any(record.is_read_only or record.marks.opted_out for record in (one, other)):
        return False
    emails = [normalise(record.fields).email for record in (one, other)]
    return all(emails) and len({mailbox(email) for email in emails if email}) == 1
