"""OpenAI's Decisions API, and chat completions there or on a compatible server such as Ollama, vLLM or llama.cpp."""

from typing import ClassVar, Literal

from httpx import URL, Headers

from models.remote.connection import Json, Name, Terms
from models.remote.disclosure import Disclosure
from models.remote.errors import AttemptError
from models.remote.prompts import Prompt
from models.remote.vendors.chat import CUT_OFF, REFUSED, UNFINISHED, Chat
from models.remote.vendors.decisions import Decisions, kind_of, yes_or_no
from pipeline.questions import Question, Questions


class OpenAI(Decisions, frozen=True, kw_only=True, tag="openai"):
    HOME: ClassVar = "https://api.openai.com/v1"

    model: Name = "gpt-6-luna"

    def published_terms(self) -> Terms:
        return Terms(input_price=0.10 if self.model == "gpt-6-luna" else 0.0, media=("image",))

    def address(self) -> str:
        return _under(self.base, "decisions")

    def request(self, lead: Disclosure, questions: Questions) -> Json:
        images = ({"type": "input_image", "image_url": image.data_url} for image in lead.media)
        return {
            "model": self.model,
            "input": [{"role": "user", "content": [{"type": "input_json", "data": lead.fields}, *images]}],
            "questions": [_asked(question) for question in questions.values()],
        }

    def opened(self, status: int, headers: Headers, body: Json) -> Json:
        _check_quota(status, body)
        return super().opened(status, headers, body)

    def answer_to(self, question: Question, response: Json) -> Json:
        return next((answer for answer in _objects(response.get("answers")) if answer.get("name") == question.name), {})

    def probabilities(self, question: Question, answer: Json) -> Json:
        match kind_of(question), answer:
            case "yes_no", {"type": "predicate", "probability": yes}:
                return yes_or_no(yes)
            case "choice", {"type": "choice", "probabilities": entries}:
                return {str(entry.get("value")): entry.get("probability") for entry in _objects(entries)}
            case "score", {"type": "score", "probabilities": entries}:
                return {str(entry.get("label")): entry.get("probability") for entry in _objects(entries)}
        return {}


class OpenAIChat(Chat, frozen=True, kw_only=True, tag="openai"):
    HOME: ClassVar = "https://api.openai.com/v1"

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """OpenAI has replaced the first by the second, which not all other servers know."""

    def address(self) -> str:
        return _under(self.base, "chat/completions")

    def request(self, prompt: Prompt, lead: Disclosure) -> Json:
        images = [{"type": "image_url", "image_url": {"url": image.data_url}} for image in lead.media]
        content = [{"type": "text", "text": lead.json}, *images] if images else lead.json
        return {
            "model": self.model,
            self.max_tokens_field or ("max_completion_tokens" if self.is_hosted else "max_tokens"): self.max_tokens,
            "messages": [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": content}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": prompt.name, "strict": True, "schema": prompt.schema},
            },
        }

    def opened(self, status: int, headers: Headers, body: Json) -> Json:
        _check_quota(status, body)
        return super().opened(status, headers, body)

    def text(self, response: Json) -> str:
        match next(iter(_objects(response.get("choices"))), None):
            case {"message": {"refusal": str(refusal)}} if refusal:
                raise AttemptError(REFUSED)
            case {"finish_reason": "content_filter"}:
                raise AttemptError(REFUSED)
            case {"finish_reason": "length"}:
                raise AttemptError(CUT_OFF)
            case {"finish_reason": "stop", "message": {"content": str(text)}}:
                return text
        raise AttemptError(UNFINISHED)


def _under(base: str, path: str) -> str:
    """Compatible servers have all manner of prefixes, so /v1 is added only to a bare host."""
    return f"{base}/v1/{path}" if URL(base).path == "/" else f"{base}/{path}"


def _check_quota(status: int, body: Json) -> None:
    match body:
        case {"error": {"code": "insufficient_quota"}}:
            raise AttemptError(f"wants credit (HTTP {status})", outage=True)


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _asked(question: Question) -> Json:
    options, asked = question.options, {"name": question.name, "instructions": question.ask}
    match kind_of(question):
        case "yes_no":
            instructions = f"{question.ask}\nTrue: {options['yes']}\nFalse: {options['no']}"
            return {"type": "predicate", **asked, "instructions": instructions}
        case "score":
            return {"type": "score", **asked, "levels": [{"label": o, "description": d} for o, d in options.items()]}
    return {"type": "choice", **asked, "choices": [{"value": o, "description": d} for o, d in options.items()]}
