"""Example leads with the outcomes that ops expect of a policy."""

from typing import Any, NamedTuple, get_args
from uuid import UUID

from pipeline.facts import Known, Person
from pipeline.lead import Lead, UnreadableLeadError
from pipeline.normalising import normalise
from pipeline.policy.document import Value, load
from pipeline.policy.team_parsing import read_address
from pipeline.verdict import Action, Contactable, Verdict


class ExampleLead(NamedTuple):
    name: str
    line: int
    lead: Lead
    source: str
    known: Known
    expected: dict[str, str]
    """By field of the decision."""

    def mismatches(self, verdict: Verdict) -> list[str]:
        return [
            f"{field} is {getattr(verdict, field) or 'not set'}, not {wanted}"
            for field, wanted in self.expected.items()
            if getattr(verdict, field) != wanted
        ]


def parse_examples(text: str, file: str) -> list[ExampleLead]:
    """Raises PolicyError, with file and line."""
    listed = load(text, file).keys(required=("tests",))["tests"]
    if examples := [_example(item) for item in listed.items()]:
        return examples
    raise listed.error("there is no example lead, so any policy would pass. Add one.")


def _example(item: Value) -> ExampleLead:
    parts = item.keys(required=("name", "lead", "expect"), optional=("source", "person_owner", "account_owner"))
    try:
        lead = normalise(_fields(parts["lead"]))
    except UnreadableLeadError as error:
        raise parts["lead"].error(str(error)) from None
    person = Person(id=UUID(int=0), owner=read_address(parts["person_owner"])) if "person_owner" in parts else None
    known = Known(
        person=person,
        matched_by="e-mail address" if person else None,
        account_owner=read_address(parts["account_owner"]) if "account_owner" in parts else None,
    )
    source = parts["source"].text() if "source" in parts else "api"
    return ExampleLead(parts["name"].text(), item.line, lead, source, known, _expected(parts["expect"]))


def _fields(section: Value) -> dict[str, Any]:
    """A field inside another is written with a dot, as a row would test it."""
    return {key.text(): value.text() for key, value in section.pairs() if not value.is_empty}


def _expected(section: Value) -> dict[str, str]:
    given = section.keys(optional=("action", "team", "owner", "rule", "contact"))
    if not given:
        raise section.error("nothing is expected. Write, for one, {action: assign, team: smb}.")
    choices = {"action": get_args(Action), "contact": get_args(Contactable)}
    return {
        field: value.one_of(choices[field], field) if field in choices else value.text()
        for field, value in given.items()
    }
