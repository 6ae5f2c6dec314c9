"""`leadgate route`."""

import csv
import json

import openpyxl
import pytest

from tests.running import EXAMPLE_POLICY, ROOT

SAMPLE = ROOT / "examples" / "leads.csv"
LEADS = [
    {"name": "Özlem Ünal", "email": "oz@birke.example", "message": "We need 400 seats"},
    {"name": "Rex Dunn", "email": "rex@rival.example", "message": "Hello,\nsend prices"},
    {"name": "Özlem Ünal", "email": "Oz@Birke.example", "message": "We need 500 seats"},
]


def decisions(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


def as_csv(path, leads, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([leads[0], *(lead.values() for lead in leads)])
    return path


def test_the_sample_file_shows_every_action_in_a_table_with_a_summary(leadgate):
    ran = leadgate.run("route", SAMPLE)
    summary = ran.out.splitlines()[-1]

    assert (ran.status, summary.partition(":")[0]) == (0, "12 leads")
    assert all(action in summary for action in ("assign", "merge", "review", "reject", "block"))
    assert ["9", "rex@rival.example", "block", "blocked-domain"] in [line.split()[:4] for line in ran.out.splitlines()]
    assert len(leadgate.decisions()) == 12


def test_every_format_gives_the_same_decisions(leadgate, tmp_path):
    as_csv(tmp_path / "leads.csv", LEADS)
    as_csv(tmp_path / "excel.csv", LEADS, "cp1252", delimiter=";")
    (tmp_path / "leads.json").write_text(json.dumps(LEADS, indent=2))
    (tmp_path / "leads.jsonl").write_text("\n".join(map(json.dumps, LEADS)))
    workbook = openpyxl.Workbook()
    for row in (LEADS[0], *(lead.values() for lead in LEADS)):
        workbook.active.append(list(row))
    workbook.save(tmp_path / "leads.xlsx")

    for name in ("leads.csv", "excel.csv", "leads.json", "leads.jsonl", "leads.xlsx"):
        routed = decisions(leadgate.run("route", tmp_path / name, "--json", "--dry-run"))
        assert [decision["input"] for decision in routed] == LEADS, name
        assert [decision["action"] for decision in routed] == ["assign", "block", "merge"], name


def test_json_comes_in_the_files_order_and_so_do_the_turns(leadgate, tmp_path):
    # The model takes longer over some messages, and is not asked about a blocked lead.
    leads = [
        {"email": f"lead@firm{n}.example", "country": "IR" if n % 2 else "SE", "message": "We need 5 seats. " * size}
        for n, size in enumerate([20, 1, 1] * 6)
    ]
    routed = decisions(leadgate.run("route", as_csv(tmp_path / "leads.csv", leads), "--json"))

    assert [decision["input"]["email"] for decision in routed] == [lead["email"] for lead in leads]
    assert [decision["owner"].partition("@")[0] for decision in routed[::2]] == ["ivar", "jon", "kaja"] * 3


def test_bad_rows_are_named_and_a_run_on_the_mended_file_decides_only_them(leadgate, tmp_path):
    good, file = list(map(json.dumps, LEADS)), tmp_path / "leads.jsonl"
    file.write_text("\n".join([good[0], '{"email": 5}', '{"email": ', good[1]]))
    ran = leadgate.run("route", file, "--json")

    assert (ran.status, len(decisions(ran))) == (1, 2)
    assert 'row 2: "email" must be text' in ran.err
    assert "row 3: " in ran.err

    file.write_text("\n".join([good[0], good[2], good[1]]))
    assert leadgate.run("route", file).status == 0
    assert leadgate.count("decisions") == 3


def test_a_second_run_shows_the_same_decisions_unless_told_to_decide_again(leadgate, tmp_path):
    file = as_csv(tmp_path / "leads.csv", [*LEADS, LEADS[0]])
    first, second = leadgate.run("route", file, "--json"), leadgate.run("route", file, "--json")

    assert (second.out, leadgate.count("decisions")) == (first.out, 4)
    assert "An earlier run decided 4" in second.err
    leadgate.run("route", file, "--again")
    assert leadgate.count("decisions") == 8


def test_a_dry_run_stores_nothing_and_foretells_the_real_run(leadgate):
    def outcomes(*options):
        return [(d["action"], d["rule"], d["owner"]) for d in decisions(leadgate.run("route", SAMPLE, *options))]

    before = leadgate.counts()
    foretold = outcomes("--json", "--dry-run")
    assert leadgate.counts() == before
    assert (len(foretold), foretold) == (12, outcomes("--json"))


def test_a_policy_named_for_one_run_does_not_become_the_services(leadgate, tmp_path):
    (draft := tmp_path / "draft.yaml").write_text(EXAMPLE_POLICY.replace("spamco.example", "birke.example"))
    routed = decisions(leadgate.run("route", as_csv(tmp_path / "leads.csv", LEADS), "--json", "--policy", draft))
    assert (routed[0]["rule"], leadgate.count("policy_activations")) == ("blocked-domain", 1)


def test_a_file_without_a_known_column_stops_until_one_is_mapped(leadgate, tmp_path):
    file = as_csv(tmp_path / "leads.csv", [{"Q1": "rex@rival.example", "Q2": "Hello"}])
    assert "--map" in leadgate.run("route", file).err
    [decision] = decisions(leadgate.run("route", file, "--json", "--map", "q1=email"))
    assert (decision["rule"], leadgate.count("decisions")) == ("blocked-domain", 1)


@pytest.mark.parametrize("name", ["[/bold] Rex", "\x1b[2J Rex"])
def test_a_leads_text_cannot_repaint_the_table(leadgate, tmp_path, name):
    (file := tmp_path / "leads.json").write_text(json.dumps([{"name": name}]))
    ran = leadgate.run("route", file)
    assert (ran.status, "Rex" in ran.out, "\x1b" in ran.out) == (0, True, False)
