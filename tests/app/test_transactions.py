"""What a transaction leaves behind, however it ends."""

import asyncio

import pytest
from sqlalchemy import func, select, text

from app.store import pool
from app.store.database import is_passing, open_database
from app.store.ids import new_id
from app.store.tables import accounts
from tests.running import sql, until_no_rows

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
LOCKS = f"SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid IN (SELECT pid {OTHERS})"


@pytest.fixture
def on_database(database_url):
    """Runs a function on the database, and returns the names of the accounts that it has then."""

    async def run(work):
        async with open_database(database_url) as database:
            await work(database)
            return (await database.run(select(accounts.c.name))).scalars().all()

    return lambda work: asyncio.run(run(work))


async def store(database, name, then=None):
    async with database.transaction() as transaction:
        await transaction.lock("account")
        transaction.add(accounts, id=new_id(), name=name)
        await transaction.flush()
        if then:
            await then(transaction)


def test_a_failure_stores_nothing_and_the_next_transaction_starts_afresh(on_database):
    async def work(database):
        with pytest.raises(Exception, match="division by zero"):
            await store(database, "Alder", lambda transaction: transaction.fetch(text("SELECT 1 / 0")))
        await store(database, "Birch")

    assert on_database(work) == ["Birch"]


def test_a_cancelled_transaction_stores_nothing_and_gives_up_its_locks(on_database, database_url):
    async def cancel(_):
        asyncio.current_task().cancel()
        await asyncio.Future()

    async def work(database):
        await asyncio.wait([asyncio.create_task(store(database, "Alder", cancel))])
        await asyncio.to_thread(until_no_rows, database_url, LOCKS)
        await store(database, "Birch")

    assert on_database(work) == ["Birch"]


def test_a_transaction_that_is_cancelled_while_it_waits_leaves_no_process_waiting(
    on_database, database_url, monkeypatch
):
    """Or each deadline that passes would take one more of the server's connections."""
    waiting = f"{LOCKS} AND NOT granted"

    async def work(database):
        async with database.transaction() as first:
            await first.lock("account")
            second = asyncio.create_task(store(database, "Alder"))
            await asyncio.to_thread(until_no_rows, database_url, f"SELECT WHERE NOT EXISTS ({waiting})")
            second.cancel()
            await asyncio.wait([second])
            await asyncio.to_thread(until_no_rows, database_url, waiting)
        await store(database, "Birch")

    monkeypatch.setattr(pool, "LONGEST_CLOSING", 60)
    assert on_database(work) == ["Birch"]


def test_a_rehearsal_and_a_snapshot_leave_no_transaction_open(on_database, database_url):
    async def work(database):
        async with database.rehearsal() as rehearsal:
            await store(rehearsal, "Alder")
        async with database.snapshot() as snapshot:
            assert (await snapshot.run(select(func.count()).select_from(accounts))).scalar() == 0
        await store(database, "Birch")

    assert on_database(work) == ["Birch"]


def test_a_connection_that_the_server_ends_is_a_passing_fault_and_is_replaced(on_database, database_url):
    async def hang_up(_):
        sql(database_url, f"SELECT pg_terminate_backend(pid, 60000) {OTHERS}")

    async def work(database):
        [error] = await asyncio.gather(store(database, "Alder", hang_up), return_exceptions=True)
        assert is_passing(error)
        await store(database, "Birch")

    assert on_database(work) == ["Birch"]


def test_the_wait_for_a_connection_ends_in_a_passing_fault(on_database, monkeypatch):
    async def work(database):
        async with database.pool.connection():
            [error] = await asyncio.gather(store(database, "Alder"), return_exceptions=True)
        assert is_passing(error)
        await store(database, "Birch")

    monkeypatch.setattr(pool, "POOL_SIZE", 1)
    monkeypatch.setattr(pool, "LONGEST_WAIT", 0.01)
    assert on_database(work) == ["Birch"]
