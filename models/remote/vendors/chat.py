"""What LLMs have in common."""

from typing import Annotated

from msgspec import Meta

from models.remote.connection import Connection, Json, Seconds
from models.remote.disclosure import Disclosure
from models.remote.prompts import Prompt

REFUSED = "refused to answer"
CUT_OFF = "was cut off before the end of its answer: raise max_tokens"
UNFINISHED = "gave no finished answer"


class Chat(Connection, frozen=True, kw_only=True):
    timeout: Seconds = 60.0
    daily_calls: Annotated[int, Meta(ge=0, le=1_000_000_000)] = 1000
    max_tokens: Annotated[int, Meta(gt=0)] = 2000
    """A reasoning model's thoughts count too."""

    def request(self, prompt: Prompt, lead: Disclosure) -> Json:
        raise NotImplementedError

    def text(self, response: Json) -> str:
        """Raises AttemptError unless the model finished its answer."""
        raise NotImplementedError
