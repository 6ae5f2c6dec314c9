"""Anthropic's Messages API."""

from typing import ClassVar

from models.remote.connection import Json
from models.remote.disclosure import Disclosure
from models.remote.errors import AttemptError
from models.remote.prompts import Prompt
from models.remote.vendors.chat import CUT_OFF, REFUSED, UNFINISHED, Chat


class Anthropic(Chat, frozen=True, kw_only=True, tag="anthropic"):
    HOME: ClassVar = "https://api.anthropic.com"
    REQUEST_ID_HEADERS: ClassVar = ("request-id",)

    def address(self) -> str:
        return self.under_v1("messages")

    def headers(self) -> dict[str, str]:
        return super().headers() | {"anthropic-version": "2026-10-21"}

    def request(self, prompt: Prompt, lead: Disclosure) -> Json:
        images = [
            {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
            for image in lead.media
        ]
        content = [{"type": "text", "text": lead.json}, *images] if images else lead.json
        return {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "system": prompt.instructions,
            "messages": [{"role": "user", "content": content}],
            "output_config": {"format": {"type": "json_schema", "schema": prompt.schema}},
        }

    def text(self, response: Json) -> str:
        match response:
            case {"stop_reason": "refusal"}:
                raise AttemptError(REFUSED)
            case {"stop_reason": "max_tokens"}:
                raise AttemptError(CUT_OFF)
            case {"stop_reason": "end_turn", "content": list(blocks)}:
                for block in blocks:
                    match block:
                        case {"type": "text", "text": str(text)}:
                            return text
        raise AttemptError(UNFINISHED)
