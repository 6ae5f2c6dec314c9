"""A worker's hold on its jobs and leases, when the database lets it down."""

import asyncio
from datetime import timedelta
from unittest.mock import patch
from uuid import uuid4

import pytest
from pgqueuer import Queries, RetryRequested
from sqlalchemy import text

from app.jobs import queue, worker
from app.store import leases
from app.store.database import open_database
from app.store.leases import BusyError, leased
from tests.running import sql

A_MOMENT, A_DAY = timedelta(milliseconds=100), timedelta(days=1)


def is_done_after(mishap, database_url, attempts=0):
    """Whether a job that meets this on its first run is run again, and not given up."""

    async def job(_subject):
        runs.append(None)
        if len(runs) == 1:
            await mishap()

    async def until_it_has_ended():
        async with open_database(database_url) as database, asyncio.timeout(60):
            async with database.transaction() as transaction:
                await queue.enqueue(transaction, [("job", uuid4())])
            await database.run(text(f"UPDATE pgqueuer SET attempts = {attempts}"))
            working = asyncio.create_task(worker.work(database_url, {"job": job}))
            while (await database.run(text("SELECT FROM pgqueuer WHERE status <> 'failed'"))).rowcount:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            working.cancel()
            await asyncio.wait([working])

    runs = []
    asyncio.run(until_it_has_ended())
    return len(runs) > 1


@pytest.mark.parametrize(("error", "is_done"), [(ConnectionResetError, True), (KeyError, False)])
def test_a_job_that_has_long_waited_is_not_given_up_for_a_lost_connection(
    database_url, hurried, monkeypatch, error, is_done
):
    async def fail():
        raise error

    monkeypatch.setattr(worker, "back_off", lambda failures: A_MOMENT)
    assert is_done_after(fail, database_url, attempts=worker.MOST_ATTEMPTS) == is_done


def test_a_job_is_not_given_up_because_its_retry_could_not_be_recorded(database_url, hurried, monkeypatch):
    async def wait_for_its_turn():
        raise RetryRequested

    monkeypatch.setattr(worker, "PRESUMED_DEAD", 5 * A_MOMENT)
    with patch.object(Queries, "retry_job", side_effect=TimeoutError):
        assert is_done_after(wait_for_its_turn, database_url)


def test_a_worker_that_connects_again_takes_up_its_own_jobs_at_once(database_url, hurried, monkeypatch):
    async def cut_off_the_worker():
        its_own = "datname = current_database() AND application_name = '' AND pid <> pg_backend_pid()"
        clients = f"SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND {its_own}"
        await asyncio.to_thread(sql, database_url, f"SELECT pg_terminate_backend(pid, 60000) FROM ({clients}) AS found")

    monkeypatch.setattr(worker, "PRESUMED_DEAD", A_DAY)
    assert is_done_after(cut_off_the_worker, database_url)


def test_a_lease_is_renewed_while_its_work_goes_on(database_url, monkeypatch):
    async def work():
        async with open_database(database_url) as database, asyncio.timeout(60), leased(database, "eva"):
            await database.run(text("UPDATE leases SET until = now()"))
            while (await database.run(text("SELECT FROM leases WHERE until <= now()"))).rowcount:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            with pytest.raises(BusyError):
                await leased(database, "eva").__aenter__()

    monkeypatch.setattr(leases, "TERM", A_DAY)
    monkeypatch.setattr(leases, "RENEW_EVERY", A_MOMENT.total_seconds())
    asyncio.run(work())


def test_work_stops_when_its_lease_has_not_been_renewed_in_time(database_url, monkeypatch):
    async def work():
        async with open_database(database_url) as database, asyncio.timeout(60), leased(database, "eva"):
            await asyncio.Event().wait()

    monkeypatch.setattr(leases, "TERM", A_MOMENT)
    monkeypatch.setattr(leases, "RENEW_EVERY", A_DAY.total_seconds())
    with pytest.raises(BusyError):
        asyncio.run(work())
