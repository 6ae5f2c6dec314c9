"""What decision models have in common: the System One bodies, which all but OpenAI use, and the check of an answer."""

from typing import Annotated, TypeGuard

from msgspec import Meta

from models.remote.connection import Connection, Json
from models.remote.disclosure import Disclosure
from pipeline.questions import Question, Questions
from pipeline.sizing import Distribution

MOST_LEVELS = 10
HALF_A_STEP, LARGEST_DRIFT = 0.005, 0.1
"""The coarsest vendor rounds to two decimals, so a sum may miss 1 by this much per option, and in all."""


class Decisions(Connection, frozen=True, kw_only=True):
    cache_seconds: Annotated[int, Meta(ge=0, le=30 * 86_400)] = 3600

    def request(self, lead: Disclosure, questions: Questions) -> Json:
        asked = {name: _asked(question) for name, question in questions.items()}
        return {"model": self.model, "state": lead.fields, "questions": asked} | (
            self.media_parts(lead) if lead.media else {}
        )

    def media_parts(self, lead: Disclosure) -> Json:
        """What the attachments add to a request, or replace in it."""
        raise NotImplementedError

    def answer_to(self, question: Question, response: Json) -> Json:
        answers = response.get("answers")
        answer = answers.get(question.name) if isinstance(answers, dict) else None
        return answer if isinstance(answer, dict) else {}

    def probabilities(self, question: Question, answer: Json) -> Json:
        """By option, and not yet checked."""
        match kind_of(question), answer:
            case "yes_no", {"type": "noul", "noul": yes}:
                return yes_or_no(yes)
            case "choice", {"type": "choice", "probabilities": dict(by_option)}:
                return by_option
            case "score", {"type": "score", "probabilities": dict(by_level)} if len(by_level) == len(question.options):
                return {option: by_level.get(str(level)) for level, option in enumerate(question.options)}
        return {}


def kind_of(question: Question) -> str:
    """A policy's score may have more levels than a vendor's."""
    return "choice" if len(question.options) > MOST_LEVELS else question.kind


def is_probability(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


def yes_or_no(yes: object) -> Json:
    return {"yes": yes, "no": 1 - yes} if is_probability(yes) else {}


def distribution(question: Question, given: Json) -> Distribution | None:
    """Renormalised and in the question's order, or None unless every option has a probability and they add up."""
    if given.keys() != question.options.keys() or not all(map(is_probability, given.values())):
        return None
    total = sum(given.values())
    if round(abs(total - 1), 9) > min(HALF_A_STEP * len(given), LARGEST_DRIFT):
        return None
    return {option: given[option] / total for option in question.options}


def _asked(question: Question) -> Json:
    options = question.options
    match kind_of(question):
        case "yes_no":
            criteria = {"true": options["yes"], "false": options["no"]}
            return {"type": "noul", "instructions": question.ask, "criteria": criteria}
        case "score":
            levels = [f"{option}: {meaning}" for option, meaning in options.items()]
            return {"type": "score", "instructions": question.ask, "criteria": levels}
    return {"type": "choice", "instructions": question.ask, "criteria": options}
