"""A hosted or self-hosted decision model, asked all the questions in one request."""

from hashlib import sha256

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from models.remote.calls import Call
from models.remote.connection import Json
from models.remote.disclosure import disclose
from models.remote.endpoint import Endpoint
from models.remote.errors import RETRIES, AttemptError
from models.remote.shared import Shared
from models.remote.vendors import DeciderSettings
from models.remote.vendors.decisions import distribution, is_probability
from pipeline.answers import Answers, Probabilities
from pipeline.lead import Lead
from pipeline.questions import BUILT_IN, Questions


class Reply(Struct, frozen=True, kw_only=True):
    answers: Answers
    warnings: tuple[str, ...] = ()
    call: Call


class _Reading(Struct, frozen=True):
    """What is cached. It holds nothing of the lead, so an erasure has nothing to find there."""

    given: Probabilities
    confidence: dict[str, float]
    model: str = ""


class RemoteDecider:
    def __init__(self, name: str, settings: DeciderSettings, client: httpx.AsyncClient, shared: Shared) -> None:
        self.name = name
        self.settings = settings
        self._shared = shared
        self._endpoint = Endpoint(settings, client, shared)

    async def answer(self, lead: Lead, questions: Questions) -> Answers:
        return (await self.ask(lead, questions)).answers

    async def ask(self, lead: Lead, questions: Questions, *, fresh: bool = False) -> Reply:
        """Raises CallError, also when a built-in question is left unanswered. `fresh` takes nothing from the cache."""
        disclosure = disclose(lead, self.settings)
        body = msgspec.json.encode(self.settings.request(disclosure, questions))
        key = "answers:" + sha256(f"{self.settings.address()} {self.settings.model} ".encode() + body).hexdigest()
        if not fresh and (reading := await self._recall(key)):
            call = Call(host=self.settings.host, model=reading.model, cached=True)
        else:
            reading, call = await self._endpoint.call(
                body, disclosure.sent, lambda response: self._read(response, questions), retries=RETRIES
            )
            if len(reading.given) == len(questions):
                await self._remember(key, replace(reading, model=call.model))
        return Reply(
            answers=Answers(given=reading.given, partly_read=disclosure.partly_read, model_version=call.model),
            warnings=disclosure.warnings,
            call=replace(call, confidence=reading.confidence),
        )

    def _read(self, response: Json, questions: Questions) -> _Reading:
        reading = _Reading({}, {})
        for name, question in questions.items():
            answer = self.settings.answer_to(question, response)
            if given := distribution(question, self.settings.probabilities(question, answer)):
                reading.given[name] = given
                if is_probability(confidence := answer.get("confidence")):
                    reading.confidence[name] = float(confidence)
        if missing := [name for name in questions if name in BUILT_IN and name not in reading.given]:
            raise AttemptError(f"gave no usable answer to {', '.join(missing)}")
        return reading

    async def _recall(self, key: str) -> _Reading | None:
        cached = await self._shared.get(key) if self.settings.cache_seconds else None
        try:
            return msgspec.json.decode(cached, type=_Reading) if cached else None
        except msgspec.DecodeError:  # Left by another version.
            return None

    async def _remember(self, key: str, reading: _Reading) -> None:
        if self.settings.cache_seconds:
            await self._shared.put(key, msgspec.json.encode(reading), self.settings.cache_seconds)
