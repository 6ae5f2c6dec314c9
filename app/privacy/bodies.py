"""The bodies of events that are pending, ignored or unreadable. No record points to them, so each has to be read."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from sqlalchemy import ColumnElement, delete, select, update

from app.privacy.subject import Subject
from app.store.database import Database
from app.store.tables import event_bodies, events
from app.store.transaction import Transaction
from pipeline.normalising import email_address, mailbox, phone_line
from pipeline.normalising.text import words

SHORTEST_NUMBER = 7
_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
_WITHIN_NUMBERS = re.compile(r"[\s()./-]")
_ID_FIELDS = {"id", "vid", "external_id", "objectid", "hs_object_id", "primaryobjectid", "newobjectid"}
_BODIES = select(*events.c["id", "source", "state"], event_bodies.c.body).join(event_bodies).order_by(events.c.id)


async def events_about(database: Database, subject: Subject) -> list[UUID]:
    signs = _Signs(subject)
    async with database.snapshot() as snapshot:
        return [row.id async for row in snapshot.stream(_BODIES) if signs.show_in(row.body, row.source, row.state)]


async def erase_bodies(store: Database | Transaction, which: ColumnElement[bool], reason: str) -> int:
    """An event that could still have become a lead is ignored from now on."""
    with_body = which, events.c.id.in_(select(event_bodies.c.event_id))
    ignored = update(events).where(*with_body).values(state="ignored", reason=reason).returning(events.c.id).cte()
    return (await store.run(delete(event_bodies).where(event_bodies.c.event_id == ignored.c.id))).rowcount


class _Signs:
    def __init__(self, subject: Subject) -> None:
        contacts, self._ids = subject.contacts, subject.external_ids
        self._mailboxes = {mailbox(one.email) for one in contacts if one.email}
        lines = {phone_line(one.phone) for one in contacts if one.phone}
        self._lines = {line for line in lines if len(line) >= SHORTEST_NUMBER}
        names = (frozenset(words(one.name)) for one in contacts if one.name)
        self._names = {name for name in names if len(name) > 1}

    def show_in(self, body: Any, source: str, state: str) -> bool:
        """Numbers and names are shared, so either counts alone only in a body with no address to say whose it is."""
        fields = list(_fields(body))
        if any(name.lower() in _ID_FIELDS and (source, value) in self._ids for name, value in fields):
            return True
        text = "; ".join(f"{name}; {value}" for name, value in fields)
        mailboxes = _mailboxes_in(text)
        if self._mailboxes & (mailboxes | _mailboxes_in(unquote(text))):  # In a link, the @ is written %40.
            return True
        numbers = _WITHIN_NUMBERS.sub("", text)
        # A pending event is somebody's lead, and a namesake's must not be lost.
        said = set() if state == "pending" else {word for _, value in fields for word in words(value)}
        signs = any(line in numbers for line in self._lines), any(name <= said for name in self._names)
        return all(signs) if mailboxes else any(signs)


def _mailboxes_in(text: str) -> set[str]:
    """A record holds a domain such as bücher.example in ASCII. Only those need the slow, full reading."""
    found = (address.lstrip("'.") for address in _ADDRESS.findall(unicodedata.normalize("NFKC", text).lower()))
    return {mailbox(address if address.isascii() else email_address(address) or address) for address in found}


def _fields(body: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(body, dict | list):
        for inner, value in body.items() if isinstance(body, dict) else ((name, item) for item in body):
            yield from _fields(value, inner)
    else:
        yield name, str(body)
