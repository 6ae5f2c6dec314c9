"""Nobody changes the log unseen, not even a superuser."""

import hashlib
import json
import re
from uuid import uuid4

import asyncpg
import pytest

from app.audit.chain import SEALER_LOCK
from tests.app.cast import swede
from tests.running import ROOT, at_once, eventually

LOG = ("decisions", "decision_details", "erasures", "accesses", "policy_versions", "policy_activations", "seals")


@pytest.fixture(scope="module")
def leadgate(shared_leadgate):
    gone = swede(shared_leadgate, "Gil Oakes", "gil@oakum.example")
    shared_leadgate.post(f"/v1/people/{gone.person_id}/erase")
    return shared_leadgate


@pytest.fixture
def mira(leadgate):
    return leadgate.send(name="Mira Holt", email=f"{uuid4().hex}@rival.example", message="Grüße 🚀", budget=1e21)


@pytest.fixture
def superuser(leadgate, mira):
    """Runs statements with the triggers off, on a log that has just verified. The log is put back afterwards."""

    def run(statements):
        start = f"PERFORM pg_advisory_xact_lock({SEALER_LOCK}); SET LOCAL session_replication_role = replica"
        leadgate.sql(f"DO $$ BEGIN {start}; {statements}; END $$")

    assert verified(leadgate)["intact"]
    tables = (*LOG, "unsealed")
    run("; ".join(f"CREATE TABLE kept_{table} AS TABLE {table}" for table in tables))
    yield run
    run("; ".join(f"DELETE FROM {t}; INSERT INTO {t} TABLE kept_{t}; DROP TABLE kept_{t}" for t in tables))


def verified(leadgate, **query):
    return leadgate.get("/v1/audit/verification", **query)


def findings(leadgate):
    return [tuple(finding.values()) for finding in verified(leadgate)["findings"]]


@pytest.mark.parametrize("table", LOG)
def test_the_database_refuses_every_change_to_the_log(leadgate, table):
    [(column,)] = leadgate.sql(
        "SELECT attname::text FROM pg_attribute WHERE attrelid = $1::regclass AND attnum = 2", table
    )
    for change in (f"UPDATE {table} SET {column} = {column}", f"DELETE FROM {table}", f"TRUNCATE {table} CASCADE"):
        with pytest.raises(asyncpg.RaiseError, match="only grows"):
            leadgate.sql(change)


@pytest.mark.parametrize(
    ("statement", "table", "change"),
    [
        ("UPDATE decisions SET action = 'assign' WHERE id", "decisions", "edited"),
        ("UPDATE decisions SET decided_at = decided_at + '1 microsecond' WHERE id", "decisions", "edited"),
        ("""UPDATE decisions SET probabilities = '{"a": 1e999}' WHERE id""", "decisions", "edited"),
        ("UPDATE decisions SET decided_at = '20000-01-01' WHERE id", "decisions", "edited"),
        ("UPDATE decisions SET probabilities = repeat('9', 5000)::json WHERE id", "decisions", "edited"),
        ("DELETE FROM decisions WHERE id", "decisions", "removed"),
        ("UPDATE decision_details SET body = replace(body::text, 'Mira', 'Mia')::json WHERE decision_id", "", "edited"),
        ("UPDATE decision_details SET mailbox = NULL WHERE decision_id", "", "edited"),
        ("DELETE FROM decision_details WHERE decision_id", "", "removed"),
    ],
)
def test_a_superusers_change_to_a_decision_is_named(leadgate, mira, superuser, statement, table, change):
    superuser(f"{statement} = '{mira.id}'")
    found = findings(leadgate)
    assert (found[0], {row for _, row, _ in found}) == ((table or "decision_details", mira.id, change), {mira.id})


def test_a_forged_probability_is_named_though_the_true_one_follows_it(leadgate, superuser):
    gil = swede(leadgate, "Gil Oakes", "gil@oakum.example", message="We need 20 seats")
    forged = """('{"owner": {"smb": 0.5}, ' || substr(probabilities::text, 2))::json"""
    superuser(f"UPDATE decisions SET probabilities = {forged} WHERE id = '{gil.id}'")
    assert findings(leadgate) == [("decisions", gil.id, "edited")]


@pytest.mark.parametrize(
    ("table", "edit"),
    [
        ("erasures", "details = '[]'"),
        ("erasures", r"""details = '{"a": "\u0000"}'"""),
        ("seals", "sealed_at = '20000-01-01'"),
    ],
)
def test_an_edit_that_leaves_a_row_unreadable_is_named(leadgate, superuser, table, edit):
    superuser(f"UPDATE {table} SET {edit}")
    assert (table, "edited") in {(name, change) for name, _, change in findings(leadgate)}


def test_damaged_details_send_their_reader_to_the_verification(leadgate, mira, superuser):
    superuser(f"UPDATE decision_details SET body = '[]' WHERE decision_id = '{mira.id}'")
    ended = leadgate.run("audit", "reproduce")
    assert (ended.status, mira.id in ended.err, "audit verify" in ended.err) == (1, True, True)


def test_an_inserted_decision_is_named(leadgate, mira, superuser):
    forged = str(uuid4())
    copy = f"""jsonb_populate_record(d, '{{"id": "{forged}"}}')"""
    superuser(f"INSERT INTO decisions SELECT ({copy}).* FROM decisions d WHERE id = '{mira.id}'")
    ended = leadgate.run("audit", "verify")
    assert (ended.status, bool(re.search(f"decisions +{forged} +inserted", ended.out))) == (1, True)


def test_changes_to_policies_accesses_erasures_and_the_chain_itself_are_all_named_at_once(leadgate, superuser):
    superuser("""
        UPDATE policy_versions SET text = text || ' '; UPDATE policy_activations SET author = 'someone else';
        UPDATE erasures SET erased_by = 'nobody'; DELETE FROM accesses WHERE id = (SELECT id FROM accesses LIMIT 1);
        UPDATE seals SET sealed_at = now() WHERE position = 2
    """)
    assert {(table, change) for table, _, change in findings(leadgate)} == {
        *((table, "edited") for table in ("policy_versions", "policy_activations", "erasures", "seals")),
        ("accesses", "removed"),
    }


def test_a_decision_that_is_removed_with_its_seal_leaves_a_gap(leadgate, mira, superuser):
    [(position,)] = leadgate.sql("SELECT position FROM seals WHERE row_id = $1", mira.id)
    verified(leadgate)
    superuser(f"""
        DELETE FROM decisions WHERE id = '{mira.id}'; DELETE FROM decision_details WHERE decision_id = '{mira.id}';
        DELETE FROM seals WHERE position = {position}
    """)
    assert findings(leadgate) == [("seals", str(position), "removed")]


def test_a_chain_that_is_made_anew_over_an_edit_fails_the_auditors_checkpoint(leadgate, mira, superuser):
    checkpoint = leadgate.run("audit", "verify").out.split()[-1]
    assert leadgate.run("audit", "verify", "--checkpoint", checkpoint).status == 0
    superuser(f"""
        UPDATE decisions SET rule = 'embargo' WHERE id = '{mira.id}';
        INSERT INTO unsealed SELECT table_name, row_id FROM seals; DELETE FROM seals
    """)
    assert verified(leadgate)["intact"]
    ended = leadgate.run("audit", "verify", "--checkpoint", checkpoint)
    assert (ended.status, "does not hold that checkpoint" in ended.err) == (1, True)

    ended = leadgate.run("audit", "reproduce")
    assert (ended.status, bool(re.search(f"{mira.id} +rule +embargo +blocked-domain", ended.out))) == (1, True)


def test_an_edit_before_the_seal_is_named_too(leadgate, superuser):
    fresh = leadgate.send(email="rex@rival.example")
    superuser(f"UPDATE decisions SET contact = 'yes' WHERE id = '{fresh.id}'")
    assert findings(leadgate) == [("decisions", fresh.id, "edited")]


def test_the_log_verifies_while_leads_arrive_and_is_sealed_without_being_asked(leadgate, monkeypatch):
    monkeypatch.setattr("app.audit.chain.BATCH", 3)

    def act(number):
        return leadgate.send(email=f"rex{number}@rival.example") if number % 4 else verified(leadgate)["intact"]

    assert all(at_once(act, range(16)))
    last = leadgate.send(email="last@rival.example")
    eventually(lambda: leadgate.sql("SELECT FROM audit.seals WHERE row_id = $1", last.id))
    assert leadgate.sql("SELECT count(*) = max(position) FROM audit.seals") == [(True,)]


def test_the_manuals_few_lines_of_python_check_the_chain_without_leadgate(leadgate):
    recipe = {"hashlib": hashlib, "json": json}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "audit.md").read_text(), re.DOTALL)[1], recipe)
    checkpoint, last = verified(leadgate)["checkpoint"], ""
    columns = "sealed_at", "table_name", "row_id", "digest"
    for seal in leadgate.sql(f"SELECT {', '.join(columns)} FROM audit.seals ORDER BY position"):
        last = recipe["link"](last, dict(zip(columns, seal, strict=True)))
    assert checkpoint.endswith(last)

    columns = "id", "accessed_at", "who", "what", "subject_id"
    *access, digest = leadgate.sql(
        f"SELECT {', '.join(columns)}, digest FROM accesses JOIN seals ON row_id = id::text"
    )[0]
    assert recipe["digest"](dict(zip(columns, access, strict=True))) == digest
