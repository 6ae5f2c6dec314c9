"""The log's terms and numbers, as sales ops would say them."""

from datetime import UTC, datetime

import msgspec

from app.audit.decision import Decision
from pipeline.lead import Contact
from pipeline.policy.rows import FieldTest, Outcome, ProbabilityTest, Row

ACTIONS = {
    "assign": "Assigned",
    "merge": "Merged",
    "review": "Held",
    "escalate": "Escalated",
    "reject": "Rejected",
    "block": "Blocked",
}
DECIDERS = {"rules": "Rules", "model": "Model", "llm": "LLM", "human": "Reviewer"}
SETTLERS = {"rules": "Rules", "model": "Model", "llm": "LLM", "people": "Reviewers", "pending": "Waiting for the LLM"}
CONTACT = {"yes": "Allowed", "review": "In doubt", "no": "Not allowed"}
CONSENT = {"granted": "Granted", "not_given": "Not given", "withdrawn": "Withdrawn"}
CONSENT_ENTRIES = {"opt_out": "Opted out", "opt_in": "Opted in", "ticked": "Ticked the box", "overturned": "Overturned"}
DELIVERIES = {
    "pending": "On its way",
    "delivered": "Delivered",
    "confirmed": "Confirmed",
    "mismatch": "Changed by the CRM",
    "superseded": "Replaced",
    "skipped": "Skipped",
    "dead": "Failed",
}
FINDINGS = {"ok": "Working", "failed": "Not working", "untried": "Needs a real event to tell"}
FIELDS = {
    "name": "Name",
    "email": "E-mail",
    "phone": "Phone",
    "company": "Company",
    "title": "Title",
    "website": "Website",
    "country": "Country",
}
_TESTS = {"present": "is given", "missing": "is missing", "in": "is", "not_in": "is not", "has": "has"}
_ENTRIES_SHOWN = 6


def called(contact: Contact | None) -> str:
    if contact is None:
        return "Erased person"
    return contact.name or contact.email or contact.phone or contact.company or "Unnamed lead"


def became_of(decision: Decision) -> str:
    match decision.action:
        case "assign":
            return f"assigned to {decision.owner}"
        case "merge":
            return f"merged, for {decision.owner}"
        case "review":
            return "held for review"
    return ACTIONS[decision.action].lower()


def percent(share: float) -> str:
    """Never rounds to all or nothing what is not."""
    whole = round(share * 100)
    return "<1%" if whole == 0 < share else ">99%" if whole == 100 and share < 1 else f"{whole}%"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def age(moment: datetime) -> str:
    minutes = max(int((datetime.now(UTC) - moment).total_seconds()) // 60, 1)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h" if minutes < 2880 else f"{minutes // 1440} days"


def as_sent(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def condition(row: Row) -> str:
    return " and ".join(map(_test, row.conditions))


def outcome(then: Outcome) -> str:
    return f"assign to {then.to}" if then.to else then.verb.replace("_", " ")


def _test(test: FieldTest | ProbabilityTest) -> str:
    if isinstance(test, ProbabilityTest):
        return f"{test.question}.{test.option} is {test.bounds.words('g')}"
    if test.test == "between":
        return f"{test.name} is {test.bounds.words(',.12g')}"
    if test.list_name:
        return f"{test.name} {_TESTS[test.test]} {'a phrase of' if test.test == 'has' else 'on'} {test.list_name}"
    entries = list(test.entries.values())
    shown = ", ".join(entries[:_ENTRIES_SHOWN]) + (", …" if entries[_ENTRIES_SHOWN:] else "")
    return f"{test.name} {_TESTS[test.test]} {shown}".rstrip()
