"""What going back in time must not undo: opt-outs, erasures, and the revoking of keys.

They wait in temporary tables while the database is replaced, and are then done again.
"""

from collections.abc import Callable
from typing import NamedTuple

import asyncpg
from sqlalchemy import Uuid, column, select, table, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from app.audit.log import ERASED
from app.backups.session import cause_of
from app.jobs import queue
from app.people import follow_ups
from app.privacy.bodies import erase_bodies
from app.privacy.erasure import erase_person
from app.store.database import is_passing, sqlstate
from app.store.migrating import migrate
from app.store.tables import consent, events
from app.store.transaction import Transaction

MOST_NAMED = 20
_NOT_PERMITTED = asyncpg.InsufficientPrivilegeError.sqlstate

_SET_ASIDE = {
    "later_secrets": "SELECT * FROM secrets",
    # An opt-in comes along with the opt-outs, or one that it has lifted would hold again.
    "later_consent": """
        SELECT consent.*, person_id FROM consent LEFT JOIN records ON records.id = record_id WHERE kind <> 'ticked'
    """,
    "later_erased": """
        SELECT records.id, event_id, cause FROM records LEFT JOIN erasures USING (person_id)
        WHERE records.erased_at IS NOT NULL
    """,
    "later_erased_events": f"SELECT id FROM events WHERE reason = '{ERASED}' UNION SELECT event_id FROM later_erased",
    "later_revoked": "SELECT id, revoked_at FROM api_keys WHERE revoked_at IS NOT NULL",
}
_IS_THE_SAME = text("SELECT name FROM secrets JOIN later_secrets USING (name, value) WHERE name = 'hash_key'")
_LOST = text("""
    SELECT count(DISTINCT address), (SELECT count(*) FROM later_erased) FROM later_consent WHERE kind = 'opt_out'
""")
# An entry whose record is not in the backup holds by its address. No erasure could find its wording, so that goes.
_AS_THEY_ARE = ", ".join(name for name in consent.c.keys() if name not in ("record_id", "wording"))  # noqa: SIM118
_CONSENT = text(f"""
    INSERT INTO consent (record_id, wording, {_AS_THEY_ARE})
    SELECT theirs, CASE WHEN theirs IS NOT NULL THEN wording END, {_AS_THEY_ARE}
    FROM later_consent, coalesce(
        (SELECT id FROM records WHERE id = record_id AND erased_at IS NULL),
        (SELECT id FROM records WHERE id = later_consent.person_id AND erased_at IS NULL)
    ) AS theirs
    ON CONFLICT DO NOTHING RETURNING id, kind, address, record_id
""")
_PEOPLE = text("""
    SELECT person_id, bool_and(later_erased.id IS NOT NULL) AS is_all_of_them, max(cause) AS cause
    FROM records LEFT JOIN later_erased USING (id)
    WHERE erased_at IS NULL AND person_id IN (SELECT person_id FROM records JOIN later_erased USING (id))
    GROUP BY person_id ORDER BY person_id
""")
_KEYS = text("""
    UPDATE api_keys SET revoked_at = later.revoked_at FROM later_revoked AS later
    WHERE api_keys.id = later.id AND api_keys.revoked_at IS NULL
""")


class Carried(NamedTuple):
    opt_outs: int
    people_erased: int
    keys_revoked: int


async def set_aside(connection: AsyncConnection, warn: Callable[[str], None]) -> bool:
    """False if the database is too broken to be read, which may be why it is being replaced."""
    try:
        async with connection.begin_nested():
            await migrate(connection)
            for name, query in _SET_ASIDE.items():
                await connection.execute(text(f"CREATE TEMPORARY TABLE {name} ON COMMIT DROP AS {query}"))
    except (DBAPIError, asyncpg.PostgresError) as error:
        if is_passing(error) or sqlstate(error) == _NOT_PERMITTED:  # Nothing is broken, so nothing need be lost.
            raise
        warn(f"The opt-outs and erasures of the replaced database could not be read, and are lost: {cause_of(error)}.")
        return False
    return True


async def carry_over(transaction: Transaction, author: str, warn: Callable[[str], None]) -> Carried | None:
    """None if the replaced database was another installation's, whose hashes mean nothing here."""
    if (await transaction.run(_IS_THE_SAME)).first() is None:
        opt_outs, erased = (await transaction.run(_LOST)).one()
        if opt_outs or erased:
            warn(
                "The replaced database was not the one that the backup came from, so what it knew is lost. "
                f"Addresses opted out: {opt_outs:,}; records erased: {erased:,}."
            )
        return None
    opt_outs = await _opt_out_again(transaction)
    return Carried(opt_outs, await _erase_again(transaction, author, warn), (await transaction.run(_KEYS)).rowcount)


async def _opt_out_again(transaction: Transaction) -> int:
    """A job then blocks those of their leads that still go ahead in the backup."""
    added = [entry for entry in await transaction.run(_CONSENT) if entry.kind == "opt_out"]
    by_record = {entry.record_id: entry.id for entry in added if entry.record_id}
    await queue.enqueue(transaction, [(follow_ups.OPT_OUT, entry_id) for entry_id in by_record.values()])
    return len({entry.address for entry in added})


async def _erase_again(transaction: Transaction, author: str, warn: Callable[[str], None]) -> int:
    # An event that was pending at the backup would otherwise bring its sender back.
    erased_events = select(table("later_erased_events", column("id", Uuid)))
    await erase_bodies(transaction, events.c.id.in_(erased_events), ERASED)

    people = (await transaction.run(_PEOPLE)).all()
    for person in people:
        if person.is_all_of_them:
            await erase_person(transaction, person.person_id, author, person.cause or "request")
            await transaction.flush()
    if mixed := [str(person.person_id) for person in people if not person.is_all_of_them]:
        warn(
            f"People who were erased are back, merged with someone who was not ({len(mixed):,} in all). "
            f"Undo the merge and erase them again: {', '.join(mixed[:MOST_NAMED])}."
        )
    return len(people) - len(mixed)
