"""An auditor's questions: in words, in files and in SQL."""

import csv
import io
import json
import re
import subprocess
from types import SimpleNamespace
from uuid import uuid4

import asyncpg
import pytest

from tests.app.cast import BO, IVAR, STOP, swede
from tests.dumps import pg_dump, program
from tests.receivers import Automation
from tests.running import ROOT, command, eventually, sql
from tests.senders import SOURCES, deliveries, post

MANUAL = (ROOT / "docs" / "audit-sql.md").read_text()
FORMULAS = {"name": "=1+1", "company": "@SUM(A1:A9)", "title": "-2+3", "message": '=HYPERLINK("a"),\n<b>"Öz"</b>'}


@pytest.fixture(scope="module")
def leadgate(shared_configured):
    with Automation() as sink:
        sink.fails(400)
        sinks = {"automation": sink.entry(actions=["reject"])}
        with shared_configured(sources={"site": SOURCES["form"]}, sinks=sinks) as leadgate:
            yield leadgate


@pytest.fixture(scope="module", autouse=True)
def day(leadgate):
    """A day's leads, with one of each kind that an auditor asks about."""
    mira = leadgate.send(
        name="Mira Holt", email="mira@alder.example", message="We need 400 seats across five locations"
    )
    sven = swede(leadgate, "Sven Berg", "sven@fjellby.example")
    moved = leadgate.review(sven, "assign", owner=BO, note="He asked for Bo")
    gil = swede(leadgate, "Gil Oakes", "gil@oakum.example", message=STOP)
    leadgate.post(f"/v1/people/{gil.person_id}/consent", kind="opt_in", source="phone call")
    swede(leadgate, "Gil Oakes", "gil@oakum.example")
    leadgate.send(email="rex@rival.example", phone="+46701740605", **FORMULAS)
    leadgate.send(name="Nobody")
    post(leadgate, "site", {"email": "pia@spamco.example"})
    post(leadgate, "site", {"colour": "blue"})
    eventually(lambda: deliveries(leadgate, state="dead"))
    leadgate.finish_jobs()
    leadgate.edit_policy("fallback_team: qualifying", "fallback_team: smb")
    return SimpleNamespace(mira=mira, sven=sven, moved=moved)


def as_user(leadgate, user):
    return leadgate.settings.database_url.replace("//leadgate@", f"//{user}@")


@pytest.fixture(scope="module")
def auditor(leadgate):
    """The URL of a user who was made as the manual says."""
    user = f"grace_{uuid4().hex}"
    leadgate.sql(re.search(r"CREATE ROLE grace .*;", MANUAL)[0].replace("grace", user))
    return as_user(leadgate, user)


def test_each_of_the_manuals_ten_queries_finds_its_answer_with_the_auditors_role(auditor, day):
    answers = [sql(auditor, query) for query in re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)]
    assert [bool(rows) for rows in answers] == [True] * 10

    person, stopped, after_opt_out, _, overruled, _, _, policies, unsent, _ = answers
    assert [row[1:] for row in person] == [("assign", day.mira.owner, day.mira.reason)]
    assert stopped == [("block", "blocked-domain", 2), ("block", "asks-no-contact", 1), ("reject", "unreachable", 1)]
    assert [lifted_at is not None for *_, lifted_at in after_opt_out] == [True]
    assert [row[1:] for row in overruled] == [("admin", "assign", "nordics", "assign")]
    assert [row[-1] for row in policies] == [8, 0]
    assert [row[:3] for row in unsent] == [("automation", "dead", 1)]


def test_the_views_are_those_of_the_manual_and_each_can_be_read(auditor):
    rows = re.findall(r"^\| `(\w+)`[ *]*\|.*\| (`.*`) \|$", MANUAL, re.MULTILINE)
    built = """
        SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'audit' GROUP BY 1
    """
    assert dict(sql(auditor, built)) == {view: re.findall(r"\w+", columns) for view, columns in rows}
    for view, _ in rows:
        sql(auditor, f"SELECT * FROM audit.{view}")


@pytest.mark.parametrize("statement", ["DELETE FROM audit.merges", "TABLE secrets", "CREATE TABLE audit.mine ()"])
def test_an_auditor_can_change_nothing_and_sees_only_the_views(auditor, statement):
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        sql(auditor, statement)


def test_a_user_who_may_not_create_roles_can_migrate_and_is_told_if_a_schema_is_needed(leadgate):
    user = f"plain_{uuid4().hex}"
    leadgate.sql(f"CREATE ROLE {user} LOGIN")
    leadgate.sql(f"CREATE DATABASE {user}")
    ours, theirs = (re.sub(r"/\w+\?", f"/{user}?", as_user(leadgate, one)) for one in ("leadgate", user))
    sql(ours, f"GRANT ALL ON SCHEMA public TO {user}")
    verify = "audit", "verify", "--database-url", theirs, "--data-dir", leadgate.folder

    sql(ours, re.search("CREATE SCHEMA .*", command(*verify).err)[0])
    assert command(*verify).status == 0
    for statement in re.findall(r"^GRANT .*;", MANUAL, re.MULTILINE):
        sql(ours, statement)


def test_a_restored_backup_verifies_against_the_checkpoint_of_the_original(leadgate):
    checkpoint, name = leadgate.get("/v1/audit/verification")["checkpoint"], f"restored_{uuid4().hex}"
    leadgate.sql(f"CREATE DATABASE {name}")
    leadgate.sql(f"ALTER DATABASE {name} SET timezone = 'Asia/Kolkata'")
    url = re.sub(r"/\w+\?", f"/{name}?", leadgate.settings.database_url)
    subprocess.run([program("psql"), "-qv", "ON_ERROR_STOP=1", url], input=pg_dump(leadgate), text=True, check=True)
    ended = command("audit", "verify", "--checkpoint", checkpoint, "--database-url", url, "--data-dir", leadgate.folder)
    assert (ended.status, "The checkpoint holds" in ended.out) == (0, True)


def test_a_decision_is_told_in_words(leadgate, day):
    told = leadgate.run("audit", "explain", day.mira.id).out
    for words in (f"assigned to {day.mira.owner}", "Mira Holt", "blocked-domain did not match.", "is the latest"):
        assert words in told
    assert re.search(r"strategic matched: it takes a value above 0.9, and found (1|0\.9)", told)
    assert re.search("dach-strategic did not match: .*; another of its conditions failed", told)

    first, second = (str(leadgate.get(f"/v1/decisions/{one.id}/explanation")) for one in (day.sven, day.moved))
    assert (IVAR in first, f"{day.moved.id} (assign) superseded it" in first, "admin decided" in second) == (True,) * 3


def test_every_decision_that_no_person_made_is_reproduced_under_its_own_policy(leadgate, day):
    report = json.loads(leadgate.run("audit", "reproduce", "--json").out)
    assert report == {"same": 7, "different": 0, "by_people": 1, "erased": 0, "differences": []}
    assert "The same: 1." in leadgate.run("audit", "reproduce", day.mira.id).out


def test_formulas_stay_text_in_a_csv_export_and_json_lines_are_the_decisions_unchanged(leadgate, monkeypatch):
    monkeypatch.setattr("app.audit.log.BATCH", 3)
    decisions = [vars(one) for one in reversed(leadgate.decisions())]
    exported = leadgate.http.get("/v1/audit/export")
    rows = list(csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig"))))
    assert [(row["id"], json.loads(row["probabilities"])) for row in rows] == [
        (one["id"], one["probabilities"]) for one in decisions
    ]
    [rex] = (row for row in rows if row["email"] == "rex@rival.example")
    assert {field: rex[field] for field in FORMULAS} == {field: f"'{text}" for field, text in FORMULAS.items()}
    assert (rex["phone"], leadgate.run("audit", "export").out) == ("'+46701740605", exported.content.decode())

    lines = leadgate.run("audit", "export", "--format", "jsonl", "--since", "1d").out.splitlines()
    assert list(map(json.loads, lines)) == decisions
    assert leadgate.http.get("/v1/audit/export?format=jsonl&action=reject").text.count("\n") == 1


def test_every_event_is_accounted_for(leadgate):
    report = leadgate.get("/v1/audit/reconciliation")
    assert (report["balanced"], report["received"], report["sources"]["api"]["decided"]) == (True, 8, 6)
    assert report["sources"]["site"] == {"pending": 0, "decided": 1, "updated": 0, "ignored": 0, "unreadable": 1}
    assert leadgate.get("/v1/audit/reconciliation", until="2020-01-01")["received"] == 0


@pytest.mark.parametrize(
    ("was", "becomes", "problem"),
    [
        ("unreadable", "decided", "no decision"),
        ("unreadable", "pending", "no job"),
        ("decided", "ignored", "not marked"),
    ],
)
def test_an_event_that_has_gone_astray_is_named(leadgate, was, becomes, problem):
    [(event,)] = leadgate.sql("SELECT id FROM events WHERE source = 'site' AND state = $1", was)
    leadgate.sql("UPDATE events SET state = $2 WHERE id = $1", event, becomes)
    ended = leadgate.run("audit", "reconcile")
    leadgate.sql("UPDATE events SET state = $2 WHERE id = $1", event, was)
    assert (ended.status, str(event) in ended.out, problem in ended.out) == (1, True, True)


def test_who_read_what_is_recorded_without_what_they_searched_for(leadgate, day):
    key = {"Authorization": f"Bearer {leadgate.run('keys', 'create', 'grace', '--role', 'auditor').out.strip()}"}
    for path in ("decisions?email=mira@alder.example", f"decisions/{day.mira.id}", "people?email=mira@alder.example"):
        leadgate.http.get(f"/v1/{path}", headers=key)
    leadgate.run("people", "show", "mira@alder.example")

    read = leadgate.sql("SELECT accessed_by = 'grace', what, subject_id::text FROM audit.accesses ORDER BY access_id")
    assert read[-5:] == [
        (True, "GET /v1/decisions", None),
        (True, "GET /v1/decisions/{decision_id}", day.mira.id),
        (True, "GET /v1/people", None),
        (True, "GET /v1/people", day.mira.person_id),
        (False, "leadgate people show", day.mira.person_id),
    ]
    assert "mira" not in leadgate.dump("accesses")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("export?format=xlsx", "format"),
        ("export?since=soon", "since must be a date"),
        ("export?since=2027-02-01&until=2027-01-01", "since must be before until"),
        ("verification?checkpoint=12:abc", "no checkpoint"),
        ("verification?checkpoint=", "no checkpoint"),
        ("reconciliation?from=2027-01-01", "no parameter"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(leadgate, path, cause):
    refused = leadgate.http.get(f"/v1/audit/{path}")
    assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)


@pytest.mark.parametrize("name", ["explain", "reproduce"])
def test_an_unknown_decision_is_named(leadgate, name):
    ended = leadgate.run("audit", name, unknown := uuid4())
    assert (ended.status, ended.err) == (1, f"There is no decision {unknown}.\n")
