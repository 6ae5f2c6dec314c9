"""The questions that a decision model answers about a lead."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class Question(Struct, frozen=True):
    name: str
    kind: Literal["yes_no", "choice", "score"]
    ask: str
    options: dict[str, str]
    """Each allowed answer with its meaning. Those of a score run from least to most."""


Questions = Mapping[str, Question]

OWNER = Question(
    "owner",
    "choice",
    "Who should get this lead?",
    {
        "smb": "A small possible buyer for its own use.",
        "mid_market": "A possible buyer of middle size.",
        "strategic": "A large possible buyer.",
        "partner": "Wants to resell, refer, implement for clients or build an integration as a vendor.",
        "unsized": "A possible buyer, and nothing says how large.",
        "not_sales": "No buyer or partner: support, job seekers, vendors, press, spam.",
    },
)
CONTACT_ALLOWED = Question(
    "contact_allowed",
    "choice",
    "May sales reach out?",
    {
        "yes": "Nothing limits contact.",
        "review": "Contact is limited or doubtful.",
        "no": "The sender wants no contact.",
    },
)
BRAND_RISK = Question(
    "brand_risk",
    "score",
    "Could dealing with this lead harm the company's name?",
    {
        "low": "An ordinary lead, or ordinary spam.",
        "medium": "An angry or rude tone, the press, a competitor, or a lawful but sensitive trade.",
        "high": "Unlawful use, bribery, hate, threats, or a threat to sue or to shame.",
    },
)
LLM_REQUIRED = Question(
    "llm_required",
    "yes_no",
    "Does a good reply need research or writing?",
    {
        "yes": "A tender, a questionnaire, a comparison, an objection, or three or more questions.",
        "no": "A stock reply is enough.",
    },
)
PRIORITY = Question(
    "priority",
    "score",
    "How soon does it matter to sales?",
    {
        "low": "No plan to buy within half a year.",
        "normal": "Real interest, with no stated pressure.",
        "high": "Ready to sign, budget approved, or a deadline within about a month.",
    },
)
DUPLICATE = Question(
    "duplicate",
    "yes_no",
    "Is this the same person as an earlier lead?",
    {"yes": "The same human being.", "no": "Someone else, be it a colleague, a relative or a namesake."},
)

BUILT_IN: Questions = {q.name: q for q in (OWNER, CONTACT_ALLOWED, BRAND_RISK, LLM_REQUIRED, PRIORITY)}
"""What every decider is asked. `duplicate` is about a pair, so the matcher answers it."""
