"""A bad policy is refused with the file, the line and the remedy."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.answers import FAILED
from pipeline.policy import PolicyError
from tests.pipeline.deciding import Router, edited, policy_of

POLICY = """\
version: 1
lists:
  rivals: [rival.example]
accounts: {brightmoor.example: dana@seller.example}
questions:
  product: {type: choice, ask: Which product, options: {payroll: Paying staff, rota: Shifts}}
rules:
  - {id: rival, when: {domain: {in: rivals}}, then: block}
  - {id: nordic, when: {country: [SE, NO]}, then: {assign: smb}}
thresholds:
  - {id: duplicate, when: {duplicate.yes: {above: 0.98}}, then: merge}
  - {id: small, when: {owner.smb: {above: 0.9}}, then: {assign: smb}}
otherwise: review
fallback_team: smb
sizes: {strategic: {seats: 250}}
timezone: UTC
hours: {from: 09:00, to: 17:00, days: [mon]}
teams:
  smb:
    - ada@seller.example
    - {email: bo@seller.example, weight: 2, daily_cap: 25, away: [{from: 2027-08-02, to: 2027-08-20}]}
"""

MISTAKES = [
    ("version: 1", "version: 2", 1, "upgrade Leadgate"),
    ("version: 1", "# no version", 2, '"version:" is missing. Add it.'),
    ("version: 1", "%YAML 1.3\n---\nversion: 1", None, "Remove it"),
    ("thresholds:", "treshold:", 10, 'Did you mean "thresholds"?'),
    ("  rivals:", "\trivals:", 3, "Use spaces."),
    ("[rival.example]", "[*.rival.example]", 3, "put quotes around"),
    ("[rival.example]", "rival.example", 3, "write the entries as [a, b]"),
    ("[rival.example]", "[pest@gmail.com]", 3, "is not a domain such as rival.example"),
    ("[rival.example]", "[social.example/company/rival]", 3, "is not a domain"),
    ("[rival.example]", "[co.uk]", 3, "is not a domain"),
    ("[rival.example]", "[rival.example]\n  rivals: []", 4, "twice, on lines 3 and 4. Keep one."),
    ("otherwise: review", "lists: {}", 13, "twice, on lines 2 and 13. Keep one."),
    ("brightmoor.example:", "gmail.com:", 4, "Use a rule on email."),
    ("dana@seller.example", "Dana", 4, "is not an e-mail address"),
    ("product:", "country:", 6, "Choose another name."),
    ("product:", "Product Line:", 6, "Use small letters"),
    ("type: choice", "type: yes_no", 6, "use type: choice"),
    (", rota: Shifts", "", 6, "give it 2 to 255 options"),
    ("id: rival,", "id: nordic,", 9, "on lines 8 and 9. Rename one."),
    ("id: rival,", "id: otherwise,", 8, "Choose another id."),
    ("id: rival,", 'id: "a\\0",', 8, "Use single quotes."),
    ("id: rival,", 'id: "\\UFFFFFFFF",', None, "use single quotes"),
    ("id: rival,", "id: ri\x07val,", 8, "plain text"),
    ("{in: rivals}", "{in: rival}", 8, 'Did you mean "rivals"? For a single value, write [rival].'),
    ("{in: rivals}", "rivals", 8, "Write domain: {in: rivals}."),
    ("{in: rivals}", "{above: 3}", 8, "Test it with in, not_in, has"),
    ("then: block}", "then: blok}", 8, 'Did you mean "block"?'),
    ("then: block}", "then: smb}", 8, "as in {assign: TEAM}"),
    ("then: block}", "then: merge}", 8, "Add the condition duplicate.yes"),
    (", then: block}", "}", 8, '"then:" is missing'),
    ("then: block}", "then: block", 9, "begins on line 8"),
    ("country:", "countries:", 9, 'Did you mean "country"?'),
    ("country:", "job_title:", 9, 'Did you mean "title"?'),
    ("country:", "first_name:", 9, 'reads "first_name" into a field of its own'),
    ("[SE, NO]", "[SE, Narnia]", 9, "is not a country such as SE"),
    ("country: [SE, NO]", "", 9, 'use "otherwise:"'),
    ("country: [SE, NO]", "consent: missing", 9, "Write granted, not_given or withdrawn."),
    ("country: [SE, NO]", "consent: false", 9, "is not granted, not_given or withdrawn"),
    ("country: [SE, NO]", "employees: 100+", 9, "{above: 99}"),
    ("country: [SE, NO]", "owner.smb: {above: 0.9}", 9, 'Move the row to "thresholds:".'),
    ("0.98", "98%", 11, "Did you mean 0.98?"),
    ("0.98", "0,98", 11, "Write numbers as 0.9"),
    ("above: 0.98", "above:0.98", 11, "space after the colon"),
    ("above: 0.98", "over: 0.98", 11, "above"),
    ("above: 0.98", "above: 0.9, below: 0.6", 11, "Swap them"),
    ("{above: 0.98}", "0.98", 11, "as in duplicate.yes: {above: 0.9}"),
    ("duplicate.yes", "duplicate", 11, "as in duplicate.yes"),
    ("owner.smb", "smb", 12, 'Did you mean "owner.smb"?'),
    ("owner.smb", "owner.sbm", 12, 'Did you mean "owner.smb"?'),
    ("owner.smb", "brand-risk", 12, 'Did you mean "brand_risk"?'),
    ("owner.smb", "prodcut.rota", 12, 'Did you mean "product.rota"?'),
    ("otherwise: review", "otherwise: merge", 13, "Use escalate, review"),
    ("fallback_team: smb", "fallback_team: SMB", 14, 'Did you mean "smb"?'),
    ("seats: 250", "seats: 25", 15, "Raise it."),
    ("seats: 250", "seats: 1,000", 15, "Write numbers as 0.9 or 1000."),
    ("UTC", "europe/stokholm", 16, 'Did you mean "Europe/Stockholm"?'),
    ("17:00", "5pm", 17, "a time such as 09:00"),
    ("17:00", "99999999999999999999:00", 17, "a time such as 09:00"),
    ("[mon]", "[Monday]", 17, 'Did you mean "mon"?'),
    ("email: bo@", "email: ADA@", 21, "write weight: 2"),
    ("weight: 2", "weight: -1", 21, "0 to pause"),
    ("daily_cap: 25", "daily_cap: ", 21, "Write one, or remove the key."),
    ("2027-08-02", "02/08/2027", 21, "a date such as 2027-08-02"),
    ("2027-08-20", "2027-07-20", 21, "Swap the dates."),
]


def refusal(text, **files):
    with pytest.raises(PolicyError) as refused:
        policy_of(text, **files)
    return str(refused.value)


@pytest.mark.parametrize(("old", "new", "line", "remedy"), MISTAKES)
def test_a_mistake_is_refused_with_file_line_and_remedy(old, new, line, remedy):
    message = refusal(edited(old, new, POLICY))
    assert message.startswith(f"policy.yaml:{line}: " if line else "policy.yaml: ")
    assert remedy in message


def test_an_error_reads_as_one_sentence_and_a_question():
    assert refusal(edited("0.98", "98", POLICY)) == (
        'policy.yaml:11: threshold "duplicate": above is 98, but a probability lies between 0 and 1. Did you mean 0.98?'
    )


def test_a_bad_entry_is_reported_at_its_line_in_the_list_file():
    text = edited("[rival.example]", "domains", POLICY)
    assert refusal(text, domains="# rivals\nrival.example\nRival Ltd").startswith('domains:3: "Rival Ltd" is not a')


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("[a]", "keys with values"), ("#" * 300_000, "256 KB"), ("- " * 2000, "nested too deeply")],
    ids=["empty", "a list", "too large", "too deep"],
)
def test_a_file_that_is_no_policy_is_refused(text, cause):
    assert cause in refusal(text)


TOKENS = re.findall(r"[\w.@/-]+|\s+|.", POLICY)
WORDS = [at for at, token in enumerate(TOKENS) if token[0].isalnum()]
ODDITIES = ["", "~", "[]", "{}", "&a [*a]", "!!binary x", "<<", "? ", "nan", "1e999", "-1", '"\\ud800"', "---\n", "é"]
mutation = st.tuples(
    st.sampled_from(WORDS) | st.integers(0, len(TOKENS) - 1), st.sampled_from(TOKENS) | st.sampled_from(ODDITIES)
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(mutation, min_size=1, max_size=2))
def test_a_mangled_policy_is_refused_or_can_decide(mutations):
    changed = dict(mutations)
    text = "".join(changed.get(at, token) for at, token in enumerate(TOKENS))
    try:
        router = Router(text)
    except PolicyError as error:
        refused = str(error)
    else:
        assert router.send(country="SE").reason
        assert not router.send(FAILED).goes_ahead
        return
    assert re.match(r"policy\.yaml(:\d+)?: \S", refused)
