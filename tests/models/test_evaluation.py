import asyncio
import io
import re

import msgspec
import pytest
from rich.console import Console

from models.evaluation import Report, evaluate, html_report, print_report, report_on
from models.labels import Example
from pipeline.answers import FAILED, Answers
from pipeline.lead import Lead
from pipeline.policy import parse_policy
from pipeline.sizing import Count, SizeReading

YAML = """
version: 1
rules:
  - {id: unreachable, when: {email: missing, phone: missing}, then: reject}
  - {id: embargo,     when: {country: [KP]},                  then: block}
  - {id: nordics,     when: {country: [SE]},                  then: {assign: small}}
thresholds:
  - {id: no-contact, when: {contact_allowed.no: {above: 0.95}},            then: opt_out}
  - {id: doubt,      when: {contact_allowed.yes: {below: 0.80}},           then: review}
  - {id: risk,       when: {brand_risk.high: {above: 0.80}},               then: review}
  - {id: german,     when: {owner.strategic: {above: 0.5}, country: [DE]}, then: {assign: large}}
  - {id: strategic,  when: {owner.strategic: {above: 0.90}},               then: {assign: large}}
  - {id: smb,        when: {owner.smb: {above: 0.90}},                     then: {assign: small}}
  - {id: unsized,    when: {owner.unsized: {above: 0.90}},                 then: {assign: small}}
  - {id: not-sales,  when: {owner.not_sales: {above: 0.95}},               then: reject}
teams: {small: [ada@seller.example], large: [bo@seller.example]}
"""
HARMLESS = {"owner": "smb", "contact_allowed": "yes", "brand_risk": "low"}


def policy_with(more=""):
    return parse_policy(YAML + more, "policy.yaml", lambda path: "")


def with_topics(options):
    topics = msgspec.json.encode(dict.fromkeys(options, "A topic.")).decode()
    return policy_with(f"questions:\n  topic: {{type: choice, ask: 'About [/what]?', options: {topics}}}")


POLICY = policy_with()


def labelled(labels=None, *, message="Hello", country=None, **more):
    return Example(lead=Lead(message=message, country=country), labels=(labels or {}) | more, group="")


def said(policy=POLICY, **picks):
    """Each pick is an option, or one with its probability. The other options share what is left."""
    given = {}
    for name, pick in (HARMLESS | picks).items():
        option, p = (pick, 1.0) if isinstance(pick, str) else pick
        options = policy.questions[name].options
        given[name] = dict.fromkeys(options, (1 - p) / (len(options) - 1)) | {option: p}
    return Answers(given=given, model_version="v1")


def report_of(*pairs, policy=POLICY, precision=0.98):
    return report_on([example for example, _ in pairs], [answers for _, answers in pairs], policy, precision)


def owners(*rows, **settings):
    """Each row is a label, an answer, its probability, and how many such leads there are."""
    pairs = [(labelled(owner=label), said(owner=(pick, p))) for label, pick, p, times in rows for _ in range(times)]
    return question(report_of(*pairs, **settings), "owner")


def question(report, name):
    return next(q for q in report.questions if q.question == name)


def option(scores, name):
    return next(o for o in scores.options if o.option == name)


def counts(share):
    return share.count, share.total


def printed(report, width=80):
    file = io.StringIO()
    print_report(report, Console(file=file, width=width, color_system=None))
    return file.getvalue()


def test_precision_recall_and_confusion_follow_from_the_likeliest_option():
    owner = owners(("smb", "smb", 0.9, 3), ("smb", "partner", 0.9, 1), ("partner", "partner", 0.9, 1))
    assert counts(owner.accuracy) == (4, 5)
    assert (counts(option(owner, "smb").precision), counts(option(owner, "smb").recall)) == ((3, 3), (3, 4))
    assert owner.confusion == {"smb": {"smb": 3, "partner": 1}, "partner": {"partner": 1}}
    assert owner.macro_f1 == pytest.approx((6 / 7 + 2 / 3) / 2, abs=1e-5)
    assert option(owner, "strategic").precision.value is None


def test_eight_of_ten_has_the_textbook_wilson_interval():
    accuracy = owners(("smb", "smb", 0.9, 8), ("smb", "partner", 0.9, 2)).accuracy
    assert (accuracy.low, accuracy.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_calibration_error_weighs_each_bin_by_its_leads():
    owner = owners(("smb", "smb", 1.0, 3), ("smb", "partner", 1.0, 1), ("smb", "smb", 0.6, 1))
    assert [b.accuracy.total for b in owner.reliability] == [0, 0, 0, 0, 0, 0, 1, 0, 0, 4]
    assert owner.calibration_error == pytest.approx(0.8 * 0.25 + 0.2 * 0.4)


def test_the_curve_trades_coverage_for_precision():
    curve = owners(("smb", "smb", 0.95, 3), ("smb", "partner", 0.6, 1)).coverage_curve
    assert [(p.above, p.coverage.value, p.precision.value) for p in curve] == [(0, 1, 0.75), (0.6, 0.75, 1)]


def test_an_owner_must_be_strictly_above_the_general_threshold_of_its_own_option():
    owner = owners(
        ("smb", "smb", 0.91, 1),
        ("smb", "strategic", 0.91, 1),
        ("smb", "smb", 0.90, 1),
        ("strategic", "strategic", 0.6, 1),
        ("not_sales", "not_sales", 0.93, 1),
        ("partner", "partner", 1.0, 1),
    )
    assert (counts(owner.above_threshold.coverage), counts(owner.above_threshold.precision)) == ((2, 6), (1, 2))


def test_a_reading_of_seats_is_sized_by_the_policy():
    implied = {"unsized": 1, "smb": 0, "mid_market": 0, "strategic": 0}
    size = SizeReading({"buyer": 1, "partner": 0, "neither": 0}, implied, (Count(400, seats=1, employees=0),))
    pair = labelled(owner="strategic"), Answers(size=size)
    higher = policy_with("sizes: {mid_market: {seats: 50, employees: 100}, strategic: {seats: 500, employees: 900}}")
    assert question(report_of(pair), "owner").accuracy.value == 1
    assert question(report_of(pair, policy=higher), "owner").confusion == {"strategic": {"mid_market": 1}}


def test_a_question_that_is_not_answered_or_not_labelled_says_so():
    report = report_of((labelled(priority="high"), said()))
    priority = question(report, "priority")
    assert (priority.labelled, priority.unanswered, priority.accuracy.value) == (1, 1, None)
    assert re.search(r"priority .* unanswered", printed(report))
    assert re.search(r"owner .* no labels", printed(report))


def test_a_call_that_raises_is_neither_right_nor_wrong_and_the_run_goes_on():
    class Flaky:
        running = most_running = 0

        async def answer(self, lead, questions):
            self.running += 1
            self.most_running = max(self.most_running, self.running)
            await asyncio.sleep(0.01 if lead.message == "slow" else 0)
            self.running -= 1
            if lead.message == "Stop":
                raise TimeoutError("no reply")
            return said(owner="partner" if lead.message == "slow" else "smb")

    examples = [labelled(owner="partner", message="slow"), labelled(HARMLESS, contact_allowed="no", message="Stop")]
    decider, ticks = Flaky(), []
    report = asyncio.run(
        evaluate(decider, examples + [labelled(HARMLESS)] * 8, POLICY, progress=lambda: ticks.append(1))
    )
    assert (report.failed, report.first_error, len(ticks), decider.most_running) == (1, "TimeoutError: no reply", 10, 4)
    assert (question(report, "owner").failed, counts(question(report, "owner").accuracy)) == (1, (9, 9))
    assert (report.policy.failed, report.policy.automatic.total) == (1, 9)
    assert (report.policy.opt_outs_approved.failed, report.policy.opt_outs_approved.share.total) == (1, 0)


def test_a_route_is_right_when_the_labels_lead_to_the_same_action_and_team():
    policy = report_of(
        (labelled(owner="smb"), said()),
        (labelled(owner="unsized"), said()),
        (labelled(owner="strategic"), said()),
        (labelled(owner="smb"), said(owner=("smb", 0.5))),
    ).policy
    assert [(r.action, r.team, counts(r.precision)) for r in policy.routes] == [
        ("assign", "small", (2, 3)),
        ("review", None, (0, 1)),
    ]
    assert (counts(policy.automatic), counts(policy.automatic_precision)) == ((3, 4), (2, 3))


def test_a_lead_with_no_label_that_bears_on_its_route_does_not_raise_precision():
    policy = report_of((labelled(), said()), (labelled(priority="low"), said())).policy
    assert (counts(policy.automatic), counts(policy.automatic_precision)) == ((2, 2), (0, 0))


def test_a_lead_that_a_rule_screens_out_is_routed_even_if_the_model_failed():
    policy = report_of((labelled(owner="smb", country="KP"), FAILED)).policy
    assert (policy.failed, [(r.action, counts(r.precision)) for r in policy.routes]) == (0, [("block", (1, 1))])


def test_false_approvals_are_counted_apart_with_their_places_in_the_file():
    policy = report_of(
        (labelled(contact_allowed="no"), said(contact_allowed="no")),
        (labelled(contact_allowed="no", message="Leave\nme alone", country="SE"), said()),
        (labelled(brand_risk="high"), said()),
    ).policy
    assert counts(policy.opt_outs_approved.share) == (1, 2)
    assert [(x.position, x.rule, x.excerpt) for x in policy.opt_outs_approved.leads] == [
        (2, "nordics", "Leave me alone")
    ]
    assert [lead.position for lead in policy.high_risks_approved.leads] == [3]


def test_a_harmless_buyer_who_is_stopped_is_told_from_one_who_only_lacks_an_owner():
    unsure = ("smb", 0.5)
    policy = report_of(
        (labelled(HARMLESS), said()),
        (labelled(HARMLESS), said(owner="not_sales")),
        (labelled(HARMLESS), said(owner=unsure, brand_risk="high")),
        (labelled(HARMLESS), said(owner=unsure)),
        (labelled(HARMLESS, brand_risk="medium"), said(brand_risk="high")),
    ).policy
    assert counts(policy.harmless_buyers_held.share) == (2, 4)
    assert [lead.position for lead in policy.harmless_buyers_without_owner.leads] == [4]


def test_the_suggestion_is_the_lowest_threshold_that_surely_has_the_precision():
    owner = owners(("smb", "smb", 0.95, 40), ("partner", "smb", 0.7, 10), precision=0.9)
    found = option(owner, "smb").suggestion
    assert (found.status, found.above, counts(found.coverage), counts(found.recall)) == (
        "found",
        0.7,
        (40, 50),
        (40, 40),
    )


@pytest.mark.parametrize(("labels", "expected"), [(188, ("too_few_labels", 189)), (189, ("found", None))])
def test_even_a_flawless_option_needs_189_labels_to_prove_98_percent(labels, expected):
    suggestion = option(owners(("smb", "smb", 0.99, labels)), "smb").suggestion
    assert (suggestion.status, suggestion.labels_needed) == expected


def test_an_option_that_is_barely_good_enough_needs_more_labels_than_a_flawless_one():
    suggestion = option(owners(("smb", "smb", 0.99, 99), ("partner", "smb", 0.99, 1)), "smb").suggestion
    assert (suggestion.status, suggestion.labels_needed) == ("too_few_labels", 746)


@pytest.mark.parametrize("each", [20, 200])
def test_no_threshold_mends_an_option_that_is_right_half_the_time(each):
    owner = owners(("smb", "smb", 0.99, each), ("partner", "smb", 0.99, each))
    assert option(owner, "smb").suggestion.status == "out_of_reach"


@pytest.mark.parametrize("precision", [0, 1, 98])
def test_a_precision_that_no_labels_could_prove_is_refused(precision):
    with pytest.raises(ValueError, match="above 0 and below 1"):
        report_of(precision=precision)


@pytest.mark.parametrize("pairs", [[], [(labelled(HARMLESS), FAILED)], [(labelled(HARMLESS), said())]])
def test_the_smallest_reports_survive_json_and_can_be_shown(pairs):
    report = report_of(*pairs)
    assert msgspec.json.decode(msgspec.json.encode(report), type=Report) == report
    assert "None" not in printed(report) + html_report(report)


@pytest.mark.parametrize("width", [80, 120])
def test_77_options_show_their_top_confusions_and_nothing_is_cut_off(width):
    topics = [f"a_rather_long_name_for_topic_{number}" for number in range(77)]
    policy = with_topics(topics)
    pairs = [(labelled(HARMLESS, topic=topic), said(policy, topic=topics[0])) for topic in topics]
    text = printed(report_of(*pairs, policy=policy), width)
    assert f"{topics[1]} → {topics[0]}" in text
    assert "…" not in text
    assert max(map(len, text.splitlines())) <= width


def test_the_words_of_a_lead_or_an_option_are_shown_and_never_obeyed():
    policy = with_topics(["[/bold]", "<b>"])
    message = "[/red] :smile: \x1b[2J <script>"
    example = labelled(contact_allowed="no", topic="[/bold]", message=message)
    report = report_of((example, said(policy, topic="<b>")), policy=policy)
    text, page = printed(report), html_report(report)
    assert all(words in text for words in ("[/red] :smile:", "[/bold]", "[/what]"))
    assert "\x1b" not in text
    assert "&lt;script&gt;" in page
    assert "&lt;b&gt;" in page


def test_the_page_draws_two_plots_for_each_scored_question_and_loads_nothing():
    page = html_report(report_of((labelled(HARMLESS), said())))
    assert page.count("<svg") == 6
    assert not re.search(r"<script|<link|src=|url\(|https?:", page)
