import json
import subprocess
import sys
from itertools import combinations
from math import log2
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.matching import (
    LabelledPair,
    Matcher,
    company_key,
    cross_validate,
    fit,
    match_keys,
    read_pairs,
    same_mailbox,
    score_pairs,
    starter_pairs,
)
from models.matching.findings import Finding
from pipeline.lead import Contact

ROOT = Path(__file__).parents[2]
HELD_OUT = ROOT.parent / "shared/data/leads/pairs.jsonl"
MERGE, REVIEW = 0.98, 0.60
MOBILE, LANDLINE = "+46701740612", "+442079460321"

STARTER = Matcher.starter()
RECKLESS = Matcher(prior=40.0, weights={})


def probability(a, b, shared_by=None):
    return STARTER.compare(a, b, shared_by or {}).probability


def key_of(contact, kind):
    return next(key for key in match_keys(contact) if key.startswith(kind))


def share_a_key(a, b):
    return not set(match_keys(a)).isdisjoint(match_keys(b))


ONE_PERSON = [
    ("Robert Kinsella", "Bob Kinsella"),
    ("Katarzyna Sobczak", "Kasia Sobczak"),
    ("Mira Holt", "HOLT, Mira"),
    ("Mira Holt", "Holt Mira"),
    ("Mira Holt", "Dr. Mira Holt, PhD"),
    ("Gwen Farraday", "Gwen Faraday"),
    ("Stephen Ardley", "Steven Ardley"),
    ("Jürgen Köhler", "Juergen Koehler"),
    ("Иван Белоусов", "Ivan Belousov"),
    ("王小明", "Xiao Ming Wang"),
    ("Carmen Ortega Villalobos", "Carmen Ortega"),
    ("Pieter van der Molen", "Pieter Vandermolen"),
]
TWO_PEOPLE = [
    ("Ines Falk", "Omar Reyes"),
    ("Ines Falk", "Omar Falk"),
    ("Mario Castellani", "Maria Castellani"),
    ("Daniel Prewitt", "Danielle Prewitt"),
    ("Tim Roscoe", "Tom Roscoe"),
    ("Robert Gaines", "Bill Gaines"),
    ("Walter Voss Sr.", "Walter Voss Jr."),
    ("Paulo Teixeira Filho", "Paulo Teixeira Neto"),
    ("Mr J Pickering", "Mrs J Pickering"),
    ("Jean-Pierre Marchal", "Jean-Luc Marchal"),
    ("Stefan Wirth", "Stefan Kolbe"),
    ("王伟", "王薇"),
]


@pytest.mark.parametrize(("one", "other"), ONE_PERSON)
def test_two_forms_of_a_name_with_one_company_and_number_merge(one, other):
    a = Contact(name=one, email="x1@veldt.example", phone=LANDLINE)
    b = Contact(name=other, company="Veldt GmbH", phone="02079460321")
    assert probability(a, b) > MERGE


@pytest.mark.parametrize(("one", "other"), ONE_PERSON)
def test_two_forms_of_a_name_at_one_company_share_a_key(one, other):
    assert share_a_key(Contact(name=one, website="veldt.example"), Contact(name=other, company="Veldt GmbH"))


@pytest.mark.parametrize("matcher", [STARTER, RECKLESS], ids=["starter", "reckless"])
@pytest.mark.parametrize(("one", "other"), TWO_PEOPLE)
def test_colleagues_and_relatives_never_merge_whatever_the_weights(matcher, one, other):
    a, b = (Contact(name=name, email="info@veldt.example", phone=LANDLINE, title="Owner") for name in (one, other))
    assert not same_mailbox(a, b)
    assert matcher.compare(a, b).probability < MERGE


def test_a_name_alone_never_merges_whatever_the_weights():
    a = Contact(name="Ottoline Bracewell", title="Registrar", country="GB")
    assert RECKLESS.compare(a, a).probability < MERGE


def test_namesakes_whom_their_company_has_numbered_never_merge():
    a, b = (Contact(name="Mira Holt", email=f"{user}@alder.example") for user in ("mira.holt", "mira.holt2"))
    assert RECKLESS.compare(a, b).probability < MERGE


def test_a_mobile_number_follows_someone_to_a_new_job():
    a = Contact(name="Mira Holt", email="mira@alder.example", phone=MOBILE)
    b = Contact(name="Mira Holt", email="m.holt@veldt.example", phone=MOBILE)
    assert probability(a, b) > MERGE


def test_a_new_surname_at_a_personal_mailbox_is_no_exact_match_but_merges():
    a, b = (Contact(name=name, email="mira@alder.example") for name in ("Mira Holt", "Mira Castellano"))
    assert not same_mailbox(a, b)
    assert probability(a, b) > MERGE


def test_an_address_stands_in_for_a_missing_name():
    a, b = Contact(email="mira.holt@alder.example"), Contact(name="Mira Holt", company="Alder Ltd")
    assert share_a_key(a, b)
    assert probability(a, b) > REVIEW


@pytest.mark.parametrize(
    ("kind", "a", "b"),
    [
        ("phone", Contact(name="Mira Holt", phone=MOBILE), Contact(name="M. Holt", phone=MOBILE)),
        ("name", Contact(name="Mira Holt", company="Alder"), Contact(name="Mira Holt", company="Alder")),
        (
            "mailbox",
            Contact(name="Mira Holt", email="dock4@alder.example"),
            Contact(name="Mira Lund", email="dock4@alder.example"),
        ),
    ],
)
def test_a_value_that_many_people_share_counts_for_little(kind, a, b):
    key = key_of(a, kind)
    assert probability(a, b, {key: 20}) < MERGE < probability(a, b, {key: 1})


def test_a_common_surname_counts_for_less_than_a_rare_one():
    common, rare = (Contact(name=f"Mira {surname}", company="Alder") for surname in ("Smith", "Achterberg"))
    assert probability(common, common) < MERGE < probability(rare, rare)


@pytest.mark.parametrize("website", ["linkedin.com", "yelp.com", "mira.medium.com"])
def test_free_mail_platforms_and_placeholders_link_nobody(website):
    a = Contact(name="Mira Holt", email="mh.x1@gmail.com", company="Self-employed", phone="1111111111")
    b = msgspec.structs.replace(a, email="holt.x@gmail.com", website=website)
    assert {each.field for each in STARTER.compare(a, b).evidence} == {"name", "email"}
    assert [key.partition(":")[0] for key in match_keys(b)] == ["mailbox", "name"]


def test_the_evidence_adds_up_to_the_probability():
    for pair in starter_pairs():
        likeness = STARTER.compare(pair.a, pair.b, pair.shared_by)
        bits = STARTER.prior + sum(each.weight for each in likeness.evidence)
        assert log2(likeness.probability / (1 - likeness.probability)) == pytest.approx(bits, abs=1e-4)


@pytest.mark.parametrize(
    ("one", "other"),
    [*ONE_PERSON, *((name, "Mira Holt") for name in (None, "Mira", "M. Holt", "Ms Holt", "n/a", "Sales Team"))],
)
def test_one_mailbox_without_a_conflicting_name_is_an_exact_match(one, other):
    assert same_mailbox(Contact(name=one, email="m+demo@alder.example"), Contact(name=other, email="m@alder.example"))


def test_a_nameless_repeat_from_a_role_mailbox_is_one_sender():
    assert same_mailbox(Contact(email="info@alder.example"), Contact(email="info@alder.example"))


def test_no_address_is_no_exact_match():
    assert not same_mailbox(Contact(name="Mira Holt"), Contact(name="Mira Holt"))


def test_the_first_key_is_the_folded_mailbox():
    assert match_keys(Contact(name="Mira Holt", email="m.holt.x+a@googlemail.com"))[0] == "mailbox:mholtx@gmail.com"


def test_colleagues_share_no_key():
    a = Contact(name="Ines Falk", email="ines@norvik.example", company="Norvik", website="norvik.example")
    assert not share_a_key(a, msgspec.structs.replace(a, name="Omar Reyes", email="omar@norvik.example"))


def test_likely_duplicates_share_a_key():
    contacts = [contact for pair in starter_pairs() for contact in (pair.a, pair.b)]
    filed = [(contact, set(match_keys(contact))) for contact in contacts]
    nearby = (pair for start in range(0, len(filed), 40) for pair in combinations(filed[start : start + 40], 2))
    assert [(a, b) for (a, keys), (b, others) in nearby if not keys & others and probability(a, b) > 0.5] == []


texts = st.none() | st.text(max_size=30) | st.sampled_from(["x" * 5000, "﷽" * 200, "J", "Dr.", "Jr", "a\0b c"])
contacts = st.builds(
    Contact,
    name=texts | st.sampled_from([name for names in ONE_PERSON + TWO_PEOPLE for name in names]),
    email=st.none() | st.emails().map(str.lower) | st.just("mira.holt@alder.example"),
    phone=st.none() | st.from_regex(r"\+?[0-9]{1,15}", fullmatch=True),
    company=texts,
    title=texts,
)


@given(contacts, contacts)
def test_any_two_contacts_have_storable_keys_and_compare_alike_in_either_order(a, b):
    assert all(len(key) <= 200 and "\0" not in key for key in match_keys(a))
    assert probability(a, b) == pytest.approx(probability(b, a))
    assert same_mailbox(a, b) == same_mailbox(b, a)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Veldt", "VELDT GmbH & Co. KG"),
        ("Brightmoor", "The Brightmoor Company, Inc."),
        ("Müller & Söhne", "Mueller and Soehne AG"),
        ("Stalmex", "Stalmex Sp. z o.o."),
        ("Norvik", "AB Norvik"),
        ("SAS", "SAS AB"),
        ("Grey Harbour S.A.", "greyharbour"),
    ],
)
def test_spellings_of_a_company_have_one_key(one, other):
    assert company_key(one) == company_key(other) is not None


@pytest.mark.parametrize(("one", "other"), [("Veldt", "Veldt Foods"), ("QAE", "QA"), ("Spa Lodge", "Lodge")])
def test_different_companies_have_different_keys(one, other):
    assert company_key(one) != company_key(other)


@pytest.mark.parametrize("name", ["", " - ", "N/A", "none", "Self-employed"])
def test_what_names_no_company_has_no_key(name):
    assert company_key(name) is None


def test_the_shipped_weights_come_from_the_shipped_pairs():
    refitted = fit(starter_pairs(), Matcher.unfitted())
    assert refitted.weights == pytest.approx(STARTER.weights, abs=0.011)
    assert refitted.prior == pytest.approx(STARTER.prior, abs=0.011)
    assert set(Matcher.unfitted().weights) == set(Finding)


def test_a_few_pairs_refine_the_weights_and_many_overrule_them():
    contact = Contact(name="Mira Holt", company="Alder")
    namesakes = LabelledPair(contact, contact, same=False)
    few, many = (fit([namesakes] * count, STARTER) for count in (1, 200))
    assert many.compare(contact, contact).probability < 0.1
    assert REVIEW < few.compare(contact, contact).probability < probability(contact, contact)
    assert few.weights[Finding.SAME_MOBILE] == STARTER.weights[Finding.SAME_MOBILE]
    assert msgspec.json.decode(msgspec.json.encode(few), type=Matcher) == few


def test_a_report_counts_exact_matches_as_merged_and_pairs_without_a_key_as_missed():
    exact = {"a": {"email": "Info@Alder.example"}, "b": {"email": "info@alder.example"}}
    apart = {"a": {"name": "Mira Holt"}, "b": {"name": "Omar Reyes"}}
    pairs = read_pairs([exact | {"same": True}, apart | {"same": True}, exact | {"same": False, "kind": "desk"}])
    report = score_pairs(RECKLESS, pairs, merge_above=0.4, review_above=0.2)
    assert (report.wrong_merges, report.merged, report.merged_or_reviewed) == (1, 0.5, 0.5)
    assert report.calibration_error == pytest.approx(2 / 3)
    assert report.by_kind["desk"].different.merged == 1


@pytest.mark.parametrize("count", [0, 1, 23])
def test_cross_validation_scores_each_pair_once(count):
    report = cross_validate(STARTER, starter_pairs()[:count])
    assert report.duplicates.pairs + report.different.pairs == count


def test_a_bad_pair_is_named_by_its_number():
    good = {"a": {"name": "Mira Holt"}, "b": {"name": "M. Holt"}, "same": True}
    with pytest.raises(ValueError, match=r"pair 2: .*same"):
        read_pairs([good, good | {"same": "perhaps"}])


def test_importing_the_matcher_loads_neither_numpy_nor_torch():
    check = "import sys, models.matching; sys.exit('numpy' in sys.modules or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)


@pytest.mark.skipif(not HELD_OUT.exists(), reason="needs the held-out pairs")
def test_held_out_duplicates_are_found_and_no_strangers_are_merged():
    pairs = read_pairs(map(json.loads, HELD_OUT.read_text(encoding="utf-8").splitlines()))
    report = score_pairs(STARTER, pairs, MERGE, REVIEW)
    assert report.wrong_merges == 0
    assert report.merged >= 0.75
    assert report.merged_or_reviewed >= 0.95
