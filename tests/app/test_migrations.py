"""The schema, and how it comes to be."""

import asyncio
import json

import asyncpg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.store.database import MIGRATION_LOCK, lone_connection, open_database
from app.store.migrating import migrate
from app.store.tables import metadata
from tests.processes import started
from tests.running import command, eventually, sql


@pytest.fixture
def empty_database_url(database_url):
    sql(database_url, "DROP SCHEMA public CASCADE")
    sql(database_url, "CREATE SCHEMA public")
    return database_url


def test_the_tables_in_the_code_are_those_that_the_migrations_build(database_url):
    def is_ours(name, kind, _parents):
        return not (kind == "table" and name.startswith("pgqueuer"))

    def differences(connection):
        return compare_metadata(MigrationContext.configure(connection, opts={"include_name": is_ours}), metadata)

    async def compare():
        async with open_database(database_url) as database, database.pool.connection() as connection:
            return await connection.run_sync(differences)

    assert asyncio.run(compare()) == []


def test_two_replicas_that_start_together_on_an_empty_database_both_succeed(empty_database_url, tmp_path):
    url = empty_database_url
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted HAVING count(*) = 2"

    async def hold_both_at_the_gate():
        gate = await asyncpg.connect(url)
        await gate.execute("SELECT pg_advisory_lock($1)", MIGRATION_LOCK)
        with started(tmp_path, *listing) as one, started(tmp_path, *listing) as other:
            await asyncio.to_thread(eventually, lambda: sql(url, waiting))
            await gate.close()
            return [(replica.popen.wait(120), replica.err) for replica in (one, other)]

    listing = "keys", "list", "--database-url", url, "--data-dir", tmp_path
    assert asyncio.run(hold_both_at_the_gate()) == [(0, ""), (0, "")]
    assert sql(url, "SELECT count(*) FROM secrets UNION ALL SELECT count(*) FROM policy_activations") == [(1,), (1,)]


def test_decisions_that_were_stored_at_0005_are_found_by_their_action_after_the_upgrade(empty_database_url):
    url = empty_database_url

    async def as_it_was():
        async with lone_connection(url) as connection:
            await migrate(connection, "0005")
            await connection.commit()

    asyncio.run(as_it_was())
    sql(url, "INSERT INTO policy_versions VALUES ('first', '', '{}', now())")
    sql(
        url,
        """
        INSERT INTO decisions (id, lead_id, person_id, decided_at, action, stage, rule, contact, probabilities,
                               policy_version, details_digest)
        SELECT md5(rule)::uuid, md5(rule)::uuid, md5(rule)::uuid, now(), action, 'rules', rule, 'no', '{}', 'first', ''
        FROM (VALUES ('block', 'embargo'), ('reject', 'unreachable')) AS made (action, rule)
        """,
    )
    exported = command("audit", "export", "--format", "jsonl", "--action", "block", "--database-url", url)
    assert [json.loads(line)["rule"] for line in exported.out.splitlines()] == ["embargo"]


def test_a_database_that_a_later_leadgate_has_migrated_is_left_alone(database_url):
    sql(database_url, "UPDATE alembic_version SET version_num = '9999'")
    ended = command("keys", "list", "--database-url", database_url)
    assert (ended.status, "A later Leadgate has migrated this database" in ended.err) == (1, True)


def test_a_database_that_cannot_be_reached_is_named_without_its_password(tmp_path):
    ended = command("keys", "list", "--database-url", f"postgresql://ops:hunter2@/leads?host={tmp_path}")
    assert (ended.status, "Check LEADGATE_DATABASE_URL" in ended.err, "hunter2" in ended.err) == (1, True, False)
