"""Checking, testing, replaying, applying and rolling back a policy from the command line."""

import json

import pytest

from tests.running import EXAMPLE_POLICY, ROOT, eventually

LARGE = "We need 400 seats across five locations"
BIGGER_BORDER = ("seats: 250", "seats: 500")


@pytest.fixture
def draft(tmp_path):
    def write(*edits, name="draft.yaml"):
        text = EXAMPLE_POLICY
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def history(leadgate):
    return json.loads(leadgate.run("policy", "history", "--json").out)


def team_for_400_seats(leadgate):
    return leadgate.post("/v1/leads?dry_run=true", email="mira@alder.example", message=LARGE)["team"]


def test_check_warns_of_a_slip_with_its_line(shared_leadgate, draft):
    file = draft(("owner.smb: {above: 0.90}", "owner.smb: {above: 1}"))
    checked = shared_leadgate.run("policy", "check", file)
    line = EXAMPLE_POLICY.partition("id: smb,")[0].count("\n") + 1
    assert checked.status == 0
    assert f'{file}:{line}: "smb" can never match' in checked.err


def test_the_default_policy_passes_its_own_examples(shared_leadgate):
    tested = shared_leadgate.run("policy", "test", ROOT / "policies" / "default.yaml")
    assert (tested.status, tested.out) == (0, "7 of 7 example leads get the outcome that is expected.\n")


def test_an_example_that_a_draft_breaks_is_named_with_what_happened(shared_leadgate, draft):
    examples = ROOT / "policies" / "default.tests.yaml"
    tested = shared_leadgate.run("policy", "test", draft(BIGGER_BORDER), "--tests", examples)
    assert tested.status == 1
    assert f'{examples}:3: "a large buyer goes to the strategic team": team is mid_market, not strategic' in tested.out
    assert shared_leadgate.count("decisions") == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "There are no example leads. Write them in"),
        ("tests:\n  - {name: a, lead: {}, expect: {action: asign}}", '.tests.yaml:2: "asign" is no action. Did you'),
        ("tests:\n  - {name: a, lead: {}, expect: {}}", "nothing is expected"),
        ("tests: []", "there is no example lead"),
    ],
)
def test_missing_or_faulty_examples_are_explained(shared_leadgate, draft, text, said):
    file = draft()
    if text:
        file.with_name("draft.tests.yaml").write_text(text)
    tested = shared_leadgate.run("policy", "test", file)
    assert tested.status == 1
    assert said in tested.err


def test_a_replay_lists_what_a_draft_would_change_and_the_active_policy_changes_nothing(leadgate, draft, monkeypatch):
    leadgate.run("route", ROOT / "examples" / "leads.csv")
    large = leadgate.send(email="mira@alder.example", message=LARGE)
    assert leadgate.run("policy", "replay").out == "0 of 13 decisions would change.\n"

    monkeypatch.setattr("app.policy.replay.BATCH", 5)  # so that other processes take part
    file = draft(BIGGER_BORDER, (", rival.example]", "]"))
    found = json.loads(leadgate.run("policy", "replay", file, "--since", "1d", "--json").out)
    assert (found["decisions"], found["changed"], found["need_the_model"]) == (13, 1, 1)
    assert [(move["before"]["team"], move["after"]["team"]) for move in found["moves"]] == [("strategic", "mid_market")]
    assert [one["lead"] for one in found["examples"]] == ["mira@alder.example", "rex@rival.example"]
    assert found["examples"][0]["decision_id"] == large.id
    assert "0 of 0 decisions" in leadgate.run("policy", "replay", file, "--since", "2099-01-01").out
    assert (leadgate.count("decisions"), leadgate.count("policy_versions")) == (13, 1)


def test_an_applied_draft_goes_live_outlives_a_restart_and_can_be_rolled_back(leadgate, draft):
    applied = leadgate.run("policy", "apply", draft(BIGGER_BORDER), "--author", "grace", "--reason", "New segments")
    assert f"{leadgate.policy_file} holds another version" in applied.err
    eventually(lambda: team_for_400_seats(leadgate) == "mid_market")
    leadgate.restart()
    assert team_for_400_seats(leadgate) == "mid_market"

    changed = [line for line in leadgate.run("policy", "diff").out.splitlines()[2:] if line[0] in "+-"]
    assert [line[0] for line in changed] == ["-", "+"]
    assert "seats: 500" in changed[1]
    assert "seats: 500" in leadgate.run("policy", "show").out

    assert leadgate.run("policy", "rollback", "--reason", "Too soon").err == ""
    eventually(lambda: team_for_400_seats(leadgate) == "strategic")
    back, forth, first = history(leadgate)
    assert (back["version"], back["reason"], back["is_rollback"]) == (first["version"], "Too soon", True)
    assert (forth["author"], forth["reason"]) == ("grace", "New segments")


def test_rolling_back_twice_goes_back_two_versions_and_no_further(leadgate, draft):
    for seats in (300, 400):
        leadgate.run("policy", "apply", draft(("seats: 250", f"seats: {seats}")))
    third, second, first = (one["version"] for one in history(leadgate))
    assert [leadgate.run("policy", "rollback").out.split()[1] for _ in range(2)] == [second, first]
    assert "No version came before" in leadgate.run("policy", "rollback").err
    assert leadgate.run("policy", "rollback", third).out.split()[1] == third
    assert 'no policy version "nope"' in leadgate.run("policy", "rollback", "nope").err


def test_a_bad_draft_is_never_applied(shared_leadgate, draft):
    applied = shared_leadgate.run("policy", "apply", draft(("above: 0.98", "above: 98")))
    assert (applied.status, len(history(shared_leadgate))) == (1, 1)
    assert "Did you mean 0.98?" in applied.err
