"""Clef, Clef-flash and Clef-Omni on Workers AI, directly or through an AI Gateway."""

from typing import Annotated, ClassVar
from urllib.parse import quote

from httpx import Headers
from msgspec import Meta

from models.remote.connection import Json, Kind, Name, Terms
from models.remote.disclosure import Disclosure
from models.remote.errors import AttemptError
from models.remote.vendors.decisions import Decisions

_PRICES = {"clef": 0.24, "clef-flash": 0.038, "clef-omni": 0.15}
_MEDIA_FIELDS = {"image": "images", "audio": "audio", "video": "videos"}


class Cloudflare(Decisions, frozen=True, kw_only=True, tag="cloudflare"):
    HOME: ClassVar = "https://api.cloudflare.com/client/v4"
    REQUEST_ID_HEADERS: ClassVar = ("cf-ai-req-id", "cf-ray")
    MOST_FILES: ClassVar = {"image": 4, "audio": 4, "video": 2}

    account: Name
    model: Name = "clef-flash"
    gateway: Annotated[str, Meta(pattern=r"\A[!-~]+\Z")] | None = None

    def published_terms(self) -> Terms:
        media: tuple[Kind, ...] = ("image", "audio", "video") if self.model == "clef-omni" else ("image",)
        # Whatever the documents allow, bodies over about 512 KiB are reported to be refused, and base64 adds a third.
        return Terms(input_price=_PRICES.get(self.model, 0.0), media=media, max_media_bytes=350_000)

    def address(self) -> str:
        return f"{self.base}/accounts/{quote(self.account, safe='')}/ai/run/@cf/cloudflare/{quote(self.model, safe='')}"

    def headers(self) -> dict[str, str]:
        # A gateway would otherwise keep each lead in its own log, out of reach of an erasure.
        gateway = {"cf-aig-gateway-id": self.gateway, "cf-aig-collect-log": "false"} if self.gateway else {}
        return super().headers() | gateway

    def media_parts(self, lead: Disclosure) -> Json:
        parts: Json = {}
        for attachment in lead.media:
            parts.setdefault(_MEDIA_FIELDS[attachment.kind], []).append(attachment.data_url)
        return parts

    def opened(self, status: int, headers: Headers, body: Json) -> Json:
        match status, body:
            case _, {"errors": [{"code": 3036 | 4006}, *_]}:
                raise AttemptError(f"says that the daily free allowance is spent (HTTP {status})", outage=True)
            case 529, {"errors": [{"code": 5012}, *_]}:
                raise AttemptError("failed at inference (HTTP 529)", retries=1, outage=True)
            case 200, {"success": False}:
                raise AttemptError("reported a failure (HTTP 200)", outage=True)
        answer = super().opened(status, headers, body)
        # Through a gateway, some models' answers are wrapped twice.
        while "answers" not in answer and isinstance(answer.get("result"), dict):
            answer = answer["result"]
        return answer
