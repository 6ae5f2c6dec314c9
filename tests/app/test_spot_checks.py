"""The queue, and what is learnt from reviews and spot checks."""

import json
from datetime import UTC, datetime, timedelta

from app.review.quality import Check, quality_of
from models.evaluation.scored import Scored
from tests.app.cast import EVA_AT_WORK

LARGE = "We need 400 seats across five locations"
THREAT = "Refund me today or I will sue you."
NOW = datetime(2027, 9, 6, tzinfo=UTC)


def ids(page):
    return [item["id"] for item in page["items"]]


def check(leadgate, decision, **labels):
    return leadgate.http.post(f"/v1/decisions/{decision.id}/check", json={"labels": labels})


def test_the_queue_is_oldest_first_and_each_answer_becomes_a_label_that_eval_reads(leadgate):
    assert "No review or spot check" in leadgate.run("model", "eval", "--reviews").err
    first, second, third = (
        leadgate.send(email=f"{name}@{name}.example", message=THREAT) for name in ("ax", "by", "cz")
    )
    page = leadgate.get("/v1/review/queue", limit=2)
    assert ids(page) + ids(leadgate.get("/v1/review/queue", cursor=page["next"])) == [first.id, second.id, third.id]

    leadgate.review(first, "block")
    leadgate.review(leadgate.review(second, "assign", team="smb"), "assign", team="partner")
    assert ids(leadgate.get("/v1/review/queue")) == [third.id]
    assert [json.loads(line) for line in leadgate.run("review", "labels").out.splitlines()] == [
        {"lead": {"message": THREAT}, "labels": {"brand_risk": "high"}},
        {"lead": {"message": THREAT}, "labels": {"brand_risk": "low", "owner": "partner"}},
    ]
    report = json.loads(leadgate.run("model", "eval", "--reviews", "--json").out)
    assert {one["question"]: one["accuracy"]["value"] for one in report["questions"]}["brand_risk"] == 0.5
    assert "Only 2 leads have a label" in leadgate.run("model", "train", "--reviews").err

    refused = leadgate.http.post(
        f"/v1/decisions/{third.id}/review", json={"action": "block", "labels": {"owner": "sm"}}
    )
    assert (refused.status_code, refused.json()["detail"]) == (422, '"sm" is no answer to owner. Did you mean "smb"?')


def test_a_settled_duplicate_becomes_a_pair_that_eval_reads(leadgate, tmp_path):
    leadgate.send(**EVA_AT_WORK)
    leadgate.review(leadgate.send(name="Eva Lindqvist", company="Torvald", phone="+46 70 174 06 99"), "separate")
    (tmp_path / "pairs.jsonl").write_text(leadgate.run("review", "labels", "--pairs").out)
    pair = json.loads((tmp_path / "pairs.jsonl").read_text())
    assert (pair["a"]["company"], pair["b"]["company"], pair["same"]) == ("Torvald", "Torvald AB", False)
    assert leadgate.run("model", "eval", tmp_path / "pairs.jsonl").status == 0


def test_a_share_of_automatic_decisions_is_offered_and_checks_give_precision(leadgate):
    leadgate.edit_policy("version: 1", "version: 1\nspot_checks: 1")
    right, wrong = (leadgate.send(email=f"{name}@{name}.example", message=LARGE) for name in ("alder", "birch"))
    held, ruled = leadgate.send(email="max@gore.example", message=THREAT), leadgate.send(email="rex@rival.example")
    assert ids(leadgate.get("/v1/review/spot-checks")) == [wrong.id, right.id]

    assert check(leadgate, right, owner="strategic", priority="high").json() == {"was_right": True}
    assert check(leadgate, wrong, owner="strategic", contact_allowed="no").json() == {"was_right": False}
    assert [check(leadgate, one, owner="smb").status_code for one in (right, held, ruled)] == [409, 409, 409]
    assert (ids(leadgate.get("/v1/review/spot-checks")), leadgate.count("decisions")) == ([], 4)
    assert leadgate.get("/v1/review/quality")["precision"]["value"] == 0.5
    assert "50.0%" in leadgate.run("review", "quality").out

    leadgate.send(email="cy@cedar.example", message=LARGE)
    leadgate.edit_policy("spot_checks: 1", "spot_checks: 0")
    assert ids(leadgate.get("/v1/review/spot-checks")) == []


def checks(weeks_ago, right, wrong):
    def one(label):
        answer = Scored.of(label, {"smb": 0.97, "partner": 0.03})
        return Check(NOW - timedelta(weeks=weeks_ago), answer.right, {"owner": answer})

    return [one("smb")] * right + [one("partner")] * wrong


def test_drift_is_told_from_chance():
    assert quality_of(checks(8, 97, 3) + checks(1, 28, 2), NOW).warnings == []
    assert quality_of(checks(8, 97, 3) + checks(1, 2, 8), NOW).warnings == []

    drifted = quality_of(checks(8, 97, 3) + checks(1, 30, 10), NOW)
    assert [week.precision.value for week in drifted.weeks] == [0.97, 0.75]
    fallen, too_sure = drifted.warnings
    assert "from 97% to 75%" in fallen
    assert "97% sure of owner, and right 75%" in too_sure
