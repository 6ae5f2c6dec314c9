"""`leadgate backup` and `leadgate restore`."""

import asyncio
import json
import re
import stat
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from uuid import uuid4
from zipfile import ZipFile

import pytest

from app.backups import backup
from app.policy.files import PolicyFile, default_policy
from app.policy.versions import apply_if_changed
from app.store.database import lone_connection, open_database
from app.store.embedded import embedded_postgres
from app.store.migrating import migrate
from tests.app.cast import EVA_AT_WORK, IVAR, JON, KAJA, erase, latest, merge, swede
from tests.receivers import Automation
from tests.running import EXAMPLE_POLICY, Leadgate, command, sql, until_no_rows

MIRA = {"name": "Mira Holt", "email": "mira@alder.example", "country": "SE", "note": "tab\t, line\n\\. and \\N, 日本"}
EXAMPLES = "# Ours\n"
SHAPE = """
    SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
    UNION SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
    UNION SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal
    UNION SELECT viewname || has_table_privilege('leadgate_auditor', 'audit.' || viewname, 'SELECT') FROM pg_views
        WHERE schemaname = 'audit'
    ORDER BY 1
"""


def opt_out(leadgate, decision):
    leadgate.post(f"/v1/people/{decision.lead_id}/consent", kind="opt_out", source="phone call", wording="Not me!")


def post_mira(leadgate):
    return leadgate.http.post("/v1/leads", json=MIRA, headers={"Idempotency-Key": "mira-1"}).json()


def run(url, folder, *arguments):
    return command(*arguments, "--database-url", url, "--data-dir", folder)


def rows(url, but=()):
    tables = [name for (name,) in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    selects = [f"SELECT '{name}', t::text FROM {name} t" for name in tables if name not in but]
    return sorted(sql(url, " UNION ALL ".join(selects))) if selects else []


def rewritten(file, target, name, change):
    """A copy that is sound as a ZIP, with one member changed."""
    with ZipFile(file) as old, ZipFile(target, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


@contextmanager
def serving(url, data_dir, **sinks):
    """As `leadgate serve` starts on an embedded database, when it is given no policy."""
    (data_dir / "config.yaml").write_text(json.dumps({"version": 1, "sinks": sinks}))
    leadgate = Leadgate(url, data_dir, config=data_dir / "config.yaml")
    leadgate.settings = leadgate.settings._replace(policy=default_policy(data_dir))
    with leadgate:
        yield leadgate


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, a test's own connections can take long to go."""
    monkeypatch.setattr("app.backups.restore.PATIENCE", 60)


@pytest.fixture(scope="module")
def old(shared_configured):
    """A running Leadgate with some history, and a backup of it. Its active policy is not the one in its file."""
    with Automation() as automation, shared_configured(sinks={"automation": automation.entry()}) as leadgate:
        (leadgate.folder / "domains.txt").write_text("spamco.example\n")
        (leadgate.folder / "policy.tests.yaml").write_text(EXAMPLES)
        leadgate.edit_policy("[spamco.example, rival.example]", "domains.txt")
        draft = leadgate.folder / "draft.yaml"
        draft.write_text(EXAMPLE_POLICY.replace("rival.example", "foe.example"))
        assert leadgate.run("policy", "apply", draft).status == 0
        key = leadgate.new_key("website", "ingest")

        mira, eva = post_mira(leadgate), leadgate.send(**EVA_AT_WORK)
        opt_out(leadgate, eva)
        leadgate.finish_jobs()
        leadgate.sql("INSERT INTO model_versions VALUES ('trained', '{}', $1, '', now())", bytes(range(256)))
        automation.fails(503)
        unsent = leadgate.send(email="pest@mail.example")
        checkpoint = leadgate.get("/v1/audit/verification")["checkpoint"]
        file = leadgate.folder / "monday.backup"
        ended = leadgate.run("backup", file)
        assert (ended.status, ended.err, f"{leadgate.count('decisions')} decisions" in ended.out) == (0, "", True)
        active = leadgate.sql("SELECT version FROM policy_activations ORDER BY id DESC")[0][0]
        yield SimpleNamespace(
            leadgate=leadgate,
            file=file,
            key=key,
            mira=mira,
            eva=eva,
            unsent=unsent,
            checkpoint=checkpoint,
            active=active,
        )


@pytest.fixture
def empty(postgres):
    """A new database whose owner is no superuser and may not create roles, as on a managed server."""
    name = f"owner_{uuid4().hex}"
    sql(postgres, f"CREATE ROLE {name} LOGIN")
    sql(postgres, f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0")
    sql(postgres, f"ALTER DATABASE {name} SET datestyle = 'German'")
    yield postgres.replace("leadgate@/leadgate?", f"{name}@/{name}?")
    sql(postgres, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def restored(old, empty, tmp_path):
    ended = run(empty, tmp_path, "restore", old.file)
    assert ended.status == 0, ended.err
    return empty


def test_a_new_machine_goes_on_where_the_old_one_stopped(old, empty, tmp_path):
    data_dir, again = tmp_path / "data", tmp_path / "again.backup"
    with embedded_postgres(data_dir, print) as url:
        ended = command("restore", old.file, "--data-dir", data_dir)
        assert (ended.status, "Warning" in ended.err, "may have since: 1." in ended.err) == (0, False, True), ended.err
        assert sql(url, SHAPE) == old.leadgate.sql(SHAPE)
        assert sql(url, "SELECT weights FROM model_versions") == [(bytes(range(256)),)]
        files = [(data_dir / "policies" / name).read_text() for name in ("default.tests.yaml", "domains.txt")]
        assert files == [EXAMPLES, "spamco.example\n"]

        with Automation() as automation, serving(url, data_dir, automation=automation.entry()) as new:
            new.let_pass(minutes=10)  # The backup may have caught the delivery in an attempt.
            new.skip_waits()
            assert [decision["id"] for decision in automation.decisions] == [old.unsent.id]
            assert (new.get("/v1/policy")["version"], new.get("/v1/policy")["refused"]) == (old.active, None)
            assert post_mira(new) == old.mira
            assert new.send(email=EVA_AT_WORK["email"]).rule == "opted-out"
            lead = {"email": "gil@oakum.example", "country": "SE"}
            third = new.http.post("/v1/leads", json=lead, headers={"Authorization": f"Bearer {old.key}"}).json()
            assert (old.mira["owner"], old.eva.owner, third["owner"]) == (IVAR, JON, KAJA)
            assert new.run("audit", "verify", "--checkpoint", old.checkpoint).status == 0
            noted = new.sql("SELECT what FROM audit.accesses")
            assert {("leadgate backup",), ("leadgate restore",)} <= set(noted)

        # And on from the embedded database to a server of one's own.
        assert command("backup", again, "--data-dir", data_dir).status == 0
        assert run(empty, data_dir, "restore", again).status == 0
        sql(empty, f"ALTER DATABASE {re.search(r'owner_[0-9a-f]+', empty)[0]} RESET datestyle")
        assert rows(empty, but=("accesses", "unsealed")) == rows(url, but=("accesses", "unsealed"))
        assert sql(empty, SHAPE) == sql(url, SHAPE)


def test_a_backup_is_of_one_moment_while_leads_arrive(old, empty, tmp_path, monkeypatch):
    copy, before = backup._copy, old.leadgate.count("records")

    async def copy_after_a_lead(driver, table, *rest):
        if table == "events":
            await asyncio.to_thread(partial(old.leadgate.send, email="late@mail.example", country="DK"))
        return await copy(driver, table, *rest)

    monkeypatch.setattr(backup, "_copy", copy_after_a_lead)
    assert old.leadgate.run("backup", tmp_path / "busy").status == 0
    assert run(empty, tmp_path, "restore", tmp_path / "busy").status == 0
    counts = sql(empty, "SELECT count(*) FROM events UNION ALL SELECT count(*) FROM records")
    assert (counts, old.leadgate.count("records")) == ([(before,), (before,)], before + 1)


def test_every_table_that_the_migrations_build_is_in_a_backup(old):
    with ZipFile(old.file) as members:
        kept = json.loads(members.read("manifest.json"))["tables"]
    built = old.leadgate.sql("SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'audit')")
    assert {*kept, "alembic_version"} == {name for (name,) in built}


def test_a_backup_is_private_and_overwrites_only_when_told_to(old, tmp_path):
    file = tmp_path / "tuesday"
    file.write_text("precious")
    refused = old.leadgate.run("backup", file)
    assert (refused.status, "--overwrite" in refused.err, file.read_text()) == (1, True, "precious")
    assert old.leadgate.run("backup", file, "--overwrite").status == 0
    assert [stat.S_IMODE(one.stat().st_mode) for one in (file, old.file)] == [0o600, 0o600]


def test_a_backup_that_fails_names_the_cause_and_leaves_no_file(empty, tmp_path):
    unreachable = f"postgresql://ops:hunter2@/leads?host={tmp_path}"
    for ended, cause in (
        (run(empty, tmp_path, "backup", tmp_path / "file"), "holds nothing of Leadgate's"),
        (run(unreachable, tmp_path, "backup", tmp_path / "file"), "Cannot connect"),
        (run(empty, tmp_path, "backup", tmp_path / "missing" / "file"), "There is no folder"),
        (command("backup", tmp_path / "file", "--data-dir", tmp_path / "typo"), "There is no database in"),
    ):
        assert (ended.status, cause in ended.err, "hunter2" in ended.err) == (1, True, False), ended.err
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_cannot_be_restored_is_refused_before_anything_is_made(old, tmp_path):
    whole, file = old.file.read_bytes(), tmp_path / "file"
    inside = whole.index(b"tables/decision_details") + 100

    def changed(name, pattern, new):
        return rewritten(old.file, file, name, partial(re.sub, pattern, new)).read_bytes()

    for content, cause in (
        (b"", "was not made by `leadgate backup`"),
        (b"PGDMP" + whole, "was not made by `leadgate backup`"),
        (whole[: len(whole) // 2], "cut off or damaged"),
        (whole[:-1], "cut off or damaged"),
        (whole[:inside] + bytes([whole[inside] ^ 0xFF]) + whole[inside + 1 :], "cut off or damaged"),
        (changed("manifest.json", rb"domains\.txt", b"../domains.txt"), "cut off or damaged"),
        (changed("manifest.json", rb'"revision": "\w+"', b'"revision": "9999"'), "A later Leadgate"),
        (changed("leadgate-backup", rb"1", b"2"), "A later Leadgate"),
    ):
        file.write_bytes(content)
        ended = command("restore", file, "--replace", "--data-dir", tmp_path / "data")
        assert (ended.status, cause in ended.err) == (1, True), ended.err
    assert list(tmp_path.iterdir()) == [file]


def test_a_database_that_a_leadgate_is_using_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr("app.backups.restore.PATIENCE", 0)
    ended = old.leadgate.run("restore", old.file, "--replace")
    assert (ended.status, "The database is in use" in ended.err) == (1, True)


def test_a_restore_that_is_refused_or_fails_changes_nothing(old, restored, tmp_path):
    sql(restored, "UPDATE api_keys SET name = name || ' later'")
    before = rows(restored)

    def fails(cause, *arguments):
        ended = run(restored, tmp_path, "restore", *arguments)
        assert (ended.status, cause in ended.err, rows(restored) == before) == (1, True, True), ended.err

    fails("Add --replace", old.file)
    orphaned = rewritten(old.file, tmp_path / "orphaned", "tables/events", partial(re.sub, rb"(?m)^\w{8}", b"0" * 8))
    fails("violates foreign key", orphaned, "--replace")
    sql(restored, "CREATE VIEW weekly AS SELECT count(*) FROM audit.decisions")
    fails("view weekly depends on", old.file, "--replace")
    sql(restored, "DROP VIEW weekly")
    owner = re.search(r"owner_[0-9a-f]+", restored)[0]
    sql(restored, f"REVOKE TEMPORARY ON DATABASE {owner} FROM PUBLIC, {owner}")  # Later opt-outs wait in such tables.
    fails("permission denied", old.file, "--replace")


def test_another_programs_tables_are_never_touched(old, empty, tmp_path):
    sql(empty, "CREATE TABLE accounts AS SELECT 1 AS theirs")
    assert "another program's accounts" in run(empty, tmp_path, "restore", old.file, "--replace").err
    sql(empty, "ALTER TABLE accounts RENAME TO invoices")
    assert "Add --replace" in run(empty, tmp_path, "restore", old.file).err
    assert run(empty, tmp_path, "restore", old.file, "--replace").status == 0
    assert sql(empty, "SELECT * FROM invoices") == [(1,)]


def test_replacing_a_database_keeps_its_later_opt_outs_erasures_and_revoked_keys(old, restored, tmp_path):
    file = tmp_path / "wednesday"
    with Leadgate(restored, tmp_path, jobs=False) as live:
        gone, split_off = swede(live, "Noor Haddad", "noor@fjell.example"), swede(live, "Rut Ek", "rut@skog.example")
        kept = swede(live, "Olle Berg", "olle@tarn.example")
        merge(live, split_off, kept)
        assert live.run("backup", file).status == 0

        newcomer = swede(live, "Pia Storm", "pia@kust.example")
        for decision in (newcomer, gone, SimpleNamespace(**old.mira)):
            opt_out(live, decision)
        erase(live, gone)
        [(link,)] = live.sql("SELECT id FROM merges WHERE into_id = $1", kept.lead_id)
        live.post(f"/v1/merges/{link}/undo")
        erase(live, split_off)
        assert live.run("keys", "revoke", "website").status == 0

    ended = live.run("restore", file, "--replace")
    assert "addresses opted out: 3; people erased: 1; keys revoked: 1" in ended.out, ended.err
    assert f"erase them again: {kept.lead_id}" in ended.err
    with Leadgate(restored, tmp_path) as live:
        until_no_rows(restored, "SELECT id FROM pgqueuer WHERE entrypoint NOT LIKE 'deliver:%'")
        assert latest(live, SimpleNamespace(**old.mira)).action == "block"
        assert not re.search("noor|pia@", live.dump(), re.IGNORECASE)
        for email in ("noor@fjell.example", "pia@kust.example", MIRA["email"]):
            assert live.send(email=email).rule == "opted-out"
        assert live.http.post("/v1/leads", json=MIRA, headers={"Authorization": f"Bearer {old.key}"}).status_code == 401
        assert live.get("/v1/audit/verification")["intact"]


def test_replacing_another_installation_or_a_broken_one_says_what_is_lost(old, restored, tmp_path):
    sql(restored, "UPDATE secrets SET value = 'another'")
    assert "Addresses opted out: 2; records erased: 0" in run(restored, tmp_path, "restore", old.file, "--replace").err
    sql(restored, "DROP TABLE consent CASCADE")
    ended = run(restored, tmp_path, "restore", old.file, "--replace")
    assert (ended.status, "could not be read, and are lost" in ended.err) == (0, True)


def test_a_backup_of_an_older_version_leaves_that_as_it_is_and_is_migrated_when_restored(empty, database_url, tmp_path):
    async def first_version():
        async with lone_connection(empty) as connection, connection.begin():
            await migrate(connection, "0001")

    asyncio.run(first_version())
    shape = sql(database_url, SHAPE)
    assert run(empty, tmp_path, "backup", tmp_path / "old").status == 0
    assert sql(empty, "SELECT * FROM alembic_version") == [("0001",)]
    assert run(database_url, tmp_path, "restore", tmp_path / "old", "--replace").status == 0
    assert (sql(database_url, SHAPE), sql(database_url, "TABLE secrets")) == (shape, sql(empty, "TABLE secrets"))


def test_a_list_from_outside_and_an_unapplied_edit_come_back_inside_the_data_folder(database_url, empty, tmp_path):
    file, outside, data_dir = tmp_path / "ours" / "policy.yaml", tmp_path / "domains.txt", tmp_path / "new" / "data"
    file.parent.mkdir()
    outside.write_text("spamco.example\n")
    file.write_text(text := EXAMPLE_POLICY.replace("[spamco.example, rival.example]", "../domains.txt"))
    asyncio.run(_apply(database_url, file))
    file.write_text(f"{text}\nhalf: [written")
    assert "has an edit that is not applied" in run(database_url, tmp_path, "backup", tmp_path / "file").err

    folder = data_dir / "policies"
    folder.mkdir(parents=True)
    (folder / "default.yaml").write_text("# Mine")
    ended = run(empty, data_dir, "restore", tmp_path / "file", "--policy", file)
    for warning in ("reads the list ../domains.txt", "`serve` would apply it", "The earlier default.yaml is now"):
        assert warning in ended.err
    found = {str(path.relative_to(folder)).split("-")[0]: path.read_text() for path in data_dir.rglob("*.*")}
    assert found == {
        "default.yaml": text,
        "default.yaml.before": "# Mine",
        "elsewhere/domains.txt": "spamco.example\n",
        "unapplied/policy.yaml": file.read_text(),
    }


async def _apply(url, file):
    async with open_database(url) as database:
        await apply_if_changed(database, PolicyFile(file).read(), file, "ops")
