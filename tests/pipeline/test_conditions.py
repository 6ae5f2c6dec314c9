"""What a condition matches."""

import pytest

from pipeline.facts import Known
from tests.pipeline.deciding import EXAMPLE, Router, edited, policy_of


def matches(when, **lead):
    router = Router(f"version: 1\nrules: [{{id: row, when: {{{when}}}, then: block}}]")
    return router.send(**lead).rule == "row"


@pytest.mark.parametrize(
    ("when", "matching", "other"),
    [
        ("country: [SE, NO, DK]", {"country": "Norway"}, {"country": "NL"}),
        ("country: Deutschland", {"country": "DE"}, {}),
        ("country: {not_in: [SE]}", {}, {"country": "SE"}),
        ("country: SE, title: CEO", {"country": "SE", "title": " ceo"}, {"country": "SE", "title": "CEO's aide"}),
        ("email: Mira@Alder.example", {"email": "MIRA+news@alder.example"}, {"email": "amira@alder.example"}),
        ("domain: rival.example", {"email": "gil@eu.rival.example"}, {"email": "gil@arrival.example"}),
        ("domain: '*.rival.example'", {"website": "www.rival.example/us"}, {"website": "rival.example.example"}),
        ("domain: '@rival.example'", {"email": "gil@rival.example"}, {}),
        ("website: 'https://rival.example/'", {"website": "rival.example"}, {"email": "gil@rival.example"}),
        ("phone: +46 8 555 0100", {"phone": "08-555 01 00", "country": "SE"}, {"phone": "+46 8 555 0101"}),
        ("phone: present", {"phone": "+46 8 555 0100"}, {"phone": "ask me"}),
        ("company: missing", {"company": " "}, {"company": "Alder"}),
        ("employees: {above: 99, below: 1000}", {"employees": "51-200"}, {"employees": 99}),
        ("employees: {below: 10}", {"employees": 9}, {}),
        ("message: {has: [guest post]}", {"message": "A ＧＵＥＳＴ-po\u200bst?"}, {"message": "guest posture"}),
        ("message: {has: [café]}", {"message": "Cafe\u0301!"}, {"message": "cafés"}),
        ("message: {has: [外链]}", {"message": "我们提供外链服务"}, {"message": "我们提供服务"}),
        ("postcode: 02134", {"postcode": "02134"}, {"postcode": "2134"}),
        ("utm_campaign: spring", {"UTM Campaign": "Spring"}, {"utm_campaign": "autumn"}),
        ("extra.form.id: 7", {"form": {"id": 7}}, {"form": 7}),
        ("interests: payroll", {"interests": ["rota", "payroll"]}, {"interests": []}),
        ("trial: true", {"trial": True}, {"trial": False}),
        ("budget: {above: 5000}", {"budget": "5000.5"}, {"budget": "ample"}),
        ("account_owner: Bo@seller.example", {"known": Known(account_owner="bo@seller.example")}, {}),
    ],
)
def test_a_condition_matches_what_ops_mean(when, matching, other):
    assert matches(when, **matching)
    assert not matches(when, **other)


def test_a_source_matches_in_any_letter_case():
    assert (matches("source: Webinar"), matches("source: fair")) == (True, False)


def test_the_blocklist_spares_an_ordinary_enquiry_and_names_the_entry_when_it_strikes():
    router = Router(edited("guest post", "your website for"))
    assert router.send(message="I tried your website form, please quote 200 seats").goes_ahead
    assert '"your website for"' in router.send(message="We can rank your website for less").reason


def test_a_flood_of_accents_hides_no_phrase():
    assert Router().send(message="a" + "\u0315\u0301" * 50_000 + " guest post").rule == "blocked-phrase"


def test_a_list_can_be_a_file_whose_entries_count_towards_the_version():
    text = edited("[spamco.example, rival.example]", "domains")
    router = Router(text, domains="# rivals\r\n\r\nAlder.example\r\n")
    assert router.send().rule == "blocked-domain"
    assert router.policy.version == policy_of(text, domains="Alder.example").version
    assert router.policy.version != policy_of(text, domains="birch.example").version


def test_a_team_may_be_named_like_an_outcome():
    assert Router(f"{EXAMPLE}  review: [rita@seller.example]").send().goes_ahead
