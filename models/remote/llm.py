"""An LLM that picks among allowed answers, or writes a brief. A call is one attempt: its job does the retrying."""

import httpx
import msgspec
from msgspec import Struct

from models.remote.calls import Call
from models.remote.connection import Json
from models.remote.disclosure import Disclosure, disclose
from models.remote.endpoint import Endpoint, json_object
from models.remote.errors import AttemptError
from models.remote.prompts import Prompt, brief_prompt, conforms, pick_prompt
from models.remote.shared import Shared
from models.remote.vendors import LlmSettings
from pipeline.lead import Lead
from pipeline.normalising.text import one_line, storable
from pipeline.questions import Questions

LONGEST_REASON = 300
LONGEST_TEXT = 4000


class Picks(Struct, frozen=True, kw_only=True):
    picks: dict[str, str]
    """By question, leaving out those of which it is unsure."""
    reason: str
    """May quote the lead, so it is personal data."""
    partly_read: bool = False
    warnings: tuple[str, ...] = ()
    prompt_version: str
    call: Call


class Brief(Struct, frozen=True, kw_only=True):
    note: str
    reply: str
    prompt_version: str
    call: Call


class Llm:
    def __init__(self, settings: LlmSettings, client: httpx.AsyncClient, shared: Shared) -> None:
        self.settings = settings
        self._endpoint = Endpoint(settings, client, shared)

    async def pick(self, lead: Lead, questions: Questions) -> Picks:
        """Raises CallError."""
        prompt, disclosure = pick_prompt(questions), disclose(lead, self.settings)
        answer, call = await self._complete(prompt, disclosure)
        return Picks(
            picks={name: pick for name, pick in answer["picks"].items() if pick in questions[name].options},
            reason=_capped(one_line(answer["reason"]), LONGEST_REASON),
            partly_read=disclosure.partly_read,
            warnings=disclosure.warnings,
            prompt_version=prompt.version,
            call=call,
        )

    async def brief(self, lead: Lead) -> Brief:
        """Raises CallError."""
        prompt = brief_prompt()
        answer, call = await self._complete(prompt, disclose(lead, self.settings))
        note, reply = (_capped(storable(answer[part]).strip(), LONGEST_TEXT) for part in ("note", "reply"))
        return Brief(note=note, reply=reply, prompt_version=prompt.version, call=call)

    async def _complete(self, prompt: Prompt, disclosure: Disclosure) -> tuple[Json, Call]:
        def read(response: Json) -> Json:
            answer = json_object(self.settings.text(response))
            if not conforms(answer, prompt.schema):
                raise AttemptError("gave an answer that is not JSON of the required shape")
            return answer

        body = msgspec.json.encode(self.settings.request(prompt, disclosure))
        return await self._endpoint.call(body, disclosure.sent, read, retries=0)


def _capped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
