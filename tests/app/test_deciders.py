"""Remote deciders behind the service, the --config file, and comparing them."""

import base64
import json

import pytest

from app.config import read_config
from models.remote.errors import TooSoonError
from pipeline.policy import PolicyError
from tests.running import SHARED, eventually, needs_shared
from tests.stand_ins import KEY
from tests.vendors import Cloudflare, OpenAIChat, Strands

MIRA = {"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}
PICTURE = "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()


@pytest.fixture
def clef():
    with Cloudflare() as vendor:
        yield vendor


def test_the_policy_picks_who_answers_and_the_log_says_what_went_where(configured, clef):
    with configured("decider: clef", deciders={"clef": clef.entry(timeout=30)}) as leadgate:
        mira = leadgate.send(**MIRA, phone="+46 8 555 0100", company="Alder")
        assert (mira.team, mira.decider, mira.model_version) == ("smb", "clef", "clef-flash")
        assert clef.requests[0].lead == {"company": "Alder", "message": MIRA["message"]}
        assert "At least 250 seats" in clef.requests[0].text
        [call] = leadgate.calls(mira)
        assert (call.name, call.sent, call.input_tokens) == ("clef", ["company", "message"], 400)
        assert call.host in clef.url


def test_a_lead_that_a_rule_stops_never_leaves_the_machine(configured, clef):
    with configured("decider: clef\nshadow: clef", deciders={"clef": clef.entry()}) as leadgate:
        assert leadgate.send(email="rex@rival.example", message="Prices?").decider is None
        assert (clef.requests, leadgate.count("pgqueuer")) == ([], 0)


def test_a_failing_decider_falls_back_to_the_local_model_and_the_decision_says_so(configured, clef, capfd):
    clef.fails(401)
    with configured("decider: clef", deciders={"clef": clef.entry(timeout=30)}) as leadgate:
        mira = leadgate.send(**MIRA)
        assert (mira.team, mira.decider) == ("strategic", "local")
        assert mira.warnings[0].startswith("The decider clef failed, so the local model was asked")
        assert leadgate.calls(mira)[0].outcome == "failed"
        assert KEY not in f"{mira} {leadgate.calls(mira)} {capfd.readouterr()}"


def test_so_does_a_call_that_fails_inside_leadgate(configured, clef, monkeypatch):
    monkeypatch.setattr("models.remote.decider.disclose", None)
    with configured("decider: clef", deciders={"clef": clef.entry()}) as leadgate:
        assert leadgate.send(**MIRA).decider == "local"


def test_attachments_go_to_a_decider_that_takes_them_and_are_otherwise_warned_of(configured, clef):
    with configured("decider: clef", deciders={"clef": clef.entry(timeout=30)}) as leadgate:
        assert leadgate.send(**MIRA, attachments=[PICTURE]).warnings == []
        assert clef.requests[0].body["images"] == [PICTURE]
        leadgate.edit_policy("decider: clef", "decider: local")
        assert "attachments were not read" in leadgate.send(**MIRA, attachments=[PICTURE]).warnings[0]


def test_an_edit_that_names_an_unknown_decider_is_refused(leadgate):
    leadgate.save_policy(leadgate.policy_file.read_text() + "\ndecider: clef")
    assert '"clef" is no decider in the --config file' in eventually(lambda: leadgate.get("/v1/policy")["refused"])


def test_a_shadow_is_logged_changes_nothing_and_can_be_compared(configured, clef):
    clef.hangs()
    with configured("shadow: clef", deciders={"clef": clef.entry(timeout=30)}) as leadgate:
        mira = leadgate.send(**MIRA)
        clef.wait_for()
        clef.recovers()
        leadgate.finish_jobs()
        assert (leadgate.decisions(), mira.team) == ([mira], "strategic")
        assert leadgate.calls(mira)[0].probabilities["owner"]["smb"] == 1

        def right():
            compared = json.loads(leadgate.run("model", "compare", "--shadow", "--json").out)["deciders"]
            return {one["name"]: one["report"]["policy"]["automatic_precision"]["value"] for one in compared}

        assert right() == {"local (live)": 1, "clef (shadow)": 0}
        leadgate.review(mira, "assign", team="smb")
        assert right() == {"local (live)": 0, "clef (shadow)": 1}


def test_replicas_share_answers_through_redis_and_go_on_without_it(configured, clef, redis, monkeypatch):
    monkeypatch.setattr("app.store.redis.PATIENCE", 30)
    replica = {"policy": "decider: clef", "deciders": {"clef": clef.entry(timeout=30)}, "redis_url": redis.url}
    with configured(**replica) as one, configured(**replica) as other:
        one.send(**MIRA)
        assert (other.calls(other.send(**MIRA))[0].cached, len(clef.requests)) == (True, 1)
        redis.process.kill()
        redis.process.wait()
        assert (other.send(**MIRA).decider, len(clef.requests)) == ("clef", 2)


def test_a_redis_url_that_cannot_be_used_stops_no_lead(configured, redis):
    with configured(redis_url=f"{redis.url}?no_such_option=1") as leadgate:
        assert leadgate.send(**MIRA).action == "assign"


def test_compare_asks_afresh_waits_for_its_turn_and_counts_what_was_billed(configured, clef, tmp_path, monkeypatch):
    turns = iter([True, False, True, True])

    async def take_turn(*_):
        if not next(turns):
            raise TooSoonError("was not called", retries=2, retry_after=0.01)

    monkeypatch.setattr("models.remote.rate_limit.RateLimit.take_turn", take_turn)
    clef.responds({"result": {"answers": {}, "usage": {"input_tokens": 1000}}}, times=1)
    labels = tmp_path / "labels.csv"
    labels.write_text("message,owner\n" + "Ten seats,smb\n" * 3)
    with configured(deciders={"clef": clef.entry(timeout=30, input_price=1)}) as leadgate:
        twice = ["--decider", "clef"] * 2
        [compared] = json.loads(leadgate.run("model", "compare", labels, *twice, "--json").out)["deciders"]
        assert (compared["errors"], len(clef.requests)) == (1, 3)
        assert compared["cost_per_1000"] == pytest.approx(0.6)
        assert "goes with a FILE" in leadgate.run("model", "compare", "--shadow", *twice).err


def test_compare_puts_deciders_and_the_llm_side_by_side(configured, clef, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("message,owner,contact_allowed\nWe need 400 seats,strategic,yes\nUnsubscribe me,not_sales,no\n")
    with Strands() as broken, OpenAIChat() as llm:
        broken.fails(400)
        deciders = {"clef": clef.entry(timeout=30), "broken": broken.entry(timeout=30)}
        with configured(deciders=deciders, llm=llm.entry(input_price=1)) as leadgate:
            compared = {
                one["name"]: one
                for one in json.loads(leadgate.run("model", "compare", labels, "--json").out)["deciders"]
            }
            assert {name: one["errors"] for name, one in compared.items()} == {
                "local": 0,
                "clef": 0,
                "broken": 2,
                "llm": 0,
            }
            approved = {
                name: one["report"]["policy"]["opt_outs_approved"]["share"]["count"] for name, one in compared.items()
            }
            assert approved == {"local": 0, "clef": 1, "broken": 0, "llm": 1}
            assert compared["llm"]["cost_per_1000"] == pytest.approx(0.4)
            assert 0 < compared["clef"]["p50_ms"] <= compared["clef"]["p95_ms"]
            assert "cost per 1,000" in leadgate.run("model", "compare", labels, "--decider", "clef").out
            assert json.loads(leadgate.run("model", "eval", labels, "--decider", "broken", "--json").out)["failed"] == 2


def test_a_decider_that_is_too_sure_is_calibrated_on_labels(configured, clef, tmp_path):
    clef.answers(owner={"smb": 0.98, "partner": 0.02})
    labels = tmp_path / "labels.csv"
    labels.write_text("message,owner\n" + "".join(f"Lead {n},{'smb' if n % 3 else 'partner'}\n" for n in range(45)))
    with configured("decider: clef", deciders={"clef": clef.entry(timeout=30)}) as leadgate:

        def smb():
            return leadgate.post("/v1/leads?dry_run=true", **MIRA)["probabilities"]["owner"]["smb"]

        assert smb() == 0.98
        assert leadgate.run("model", "calibrate", labels, "--decider", "clef").status == 0
        assert eventually(lambda: smb() < 0.85)

        labels.write_text("message,priority\n" + "Soon,high\n" * 21)
        clef.fails(400, times=1)
        assert "1 of 21 leads got no answer" in leadgate.run("model", "calibrate", labels, "--decider", "clef").err
        [(fitted,)] = leadgate.sql("SELECT temperatures FROM calibrations")
        assert json.loads(fitted).keys() == {"owner", "priority"}


def test_too_few_labels_are_refused_before_any_call_is_paid_for(configured, clef, tmp_path):
    (tmp_path / "labels.csv").write_text("message,owner\nTen seats,smb\n")
    with configured(deciders={"clef": clef.entry()}) as leadgate:
        refused = leadgate.run("model", "calibrate", tmp_path / "labels.csv", "--decider", "clef")
        assert (refused.status, "20 labels" in refused.err, clef.requests) == (1, True, [])


@needs_shared
def test_the_example_config_loads_as_it_stands(monkeypatch):
    for variable in ("CF_ACCOUNT", "CF_TOKEN", "LLM_KEY", "SITE_SECRET", "TYPEFORM_SECRET", "SINK_SECRET"):
        monkeypatch.setenv(variable, f"the{variable[:2]}" if "SECRET" not in variable else "whsec_c2VjcmV0")
    monkeypatch.setenv("SLACK_URL", "https://hooks.slack.example/services/T1/B1/x")
    config = read_config(SHARED / "reference/config-example.yaml")
    assert (list(config.sources), list(config.sinks)) == (["site", "survey"], ["automation", "sales-chat"])
    assert (list(config.deciders), config.llm.key, config.llm.daily_calls) == (["strands", "clef"], "theLL", 2000)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (
            'llm: {type: openai, model: m, key: "${NO_SUCH_KEY}"}',
            "2: llm: the environment variable NO_SUCH_KEY is not set",
        ),
        ("llm: {type: openai, model: m}", "needs a key"),
        ("llm: {type: ollama, model: m}", "Use one of: openai, anthropic"),
        ("deciders: {a: {type: systemone, key: hush, timout: 3}}", "unknown field `timout`"),
        ("llm: {type: openai, model: m, key: hush, daily_calls: 9999999999999999999}", "at `daily_calls`"),
        ("deciders: {local: {type: systemone}}", '"local" is taken'),
        ("decider: {}", 'Did you mean "deciders"'),
    ],
)
def test_a_fault_in_the_config_is_named_and_no_secret_with_it(tmp_path, text, error):
    (tmp_path / "config.yaml").write_text(f"version: 1\n{text}")
    with pytest.raises(PolicyError) as refusal:
        read_config(tmp_path / "config.yaml")
    assert error in str(refusal.value)
    assert "hush" not in str(refusal.value)
