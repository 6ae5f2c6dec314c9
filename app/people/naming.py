"""Whom a command means by an e-mail address or an id."""

from uuid import UUID

from app.errors import ConflictError, InvalidError, NotFoundError
from app.people.history import find_people
from app.store.database import Database
from pipeline.normalising import email_address


async def all_named(database: Database, person: str) -> list[UUID]:
    try:
        return [UUID(person)]
    except ValueError:
        if not email_address(person):
            raise InvalidError(f'"{person}" is neither an e-mail address nor the id of a person.') from None
    found = await find_people(database, email=person, source="", external_id=None)
    if not found:
        raise NotFoundError(f"Nobody has the address {person}. `leadgate import` adds contacts and opt-outs.")
    return found


async def one_named(database: Database, person: str) -> UUID:
    found = await all_named(database, person)
    if len(found) > 1:
        raise ConflictError(f"{len(found)} people share {person}. Give one's id: {', '.join(map(str, found))}.")
    return found[0]
