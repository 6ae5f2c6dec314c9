"""TypeSafe's Jev, and the servers that copy its API: Strands Decider and llama.cpp."""

from hashlib import sha256
from typing import ClassVar

from httpx import Headers
from msgspec.structs import force_setattr

from models.remote.connection import Json, Name, Terms
from models.remote.disclosure import Disclosure
from models.remote.errors import AttemptError
from models.remote.vendors.decisions import Decisions

WHICHEVER_IS_LOADED = "default"


class SystemOne(Decisions, frozen=True, kw_only=True, tag="systemone"):
    HOME: ClassVar = "https://api.typesafe.ai"
    REQUEST_ID_HEADERS: ClassVar = ("x-typesafe-request-id", "x-request-id")
    IMAGE_TYPES: ClassVar = ("image/png", "image/jpeg")

    model: Name = WHICHEVER_IS_LOADED

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.is_hosted and self.model == WHICHEVER_IS_LOADED:
            force_setattr(self, "model", "jev-latest")

    @property
    def is_jev(self) -> bool:
        return self.model.startswith("jev-")

    def published_terms(self) -> Terms:
        return Terms(input_price=0.042, requests_per_second=80) if self.is_jev else Terms()

    def address(self) -> str:
        return self.under_v1("systemone")

    def media_parts(self, lead: Disclosure) -> Json:
        if not self.is_jev:
            return {"images": [image.data_url for image in lead.media]}
        # A placeholder must not occur in the text, and a random one would defeat the cache.
        assets = {
            sha256(lead.json.encode() + image.data).hexdigest()[:32]: {
                "type": "image",
                "format": image.media_type.removeprefix("image/"),
                "data_base64": image.base64,
            }
            for image in lead.media
        }
        return {"state": {**lead.fields, "attachments": list(assets)}, "assets": assets}

    def opened(self, status: int, headers: Headers, body: Json) -> Json:
        match status, body:
            case 500, {"error": {"message": str(message)}} if "batch size" in message:
                raise AttemptError("cannot fit the lead in one batch: start llama-server with a larger -ub (HTTP 500)")
        return super().opened(status, headers, body)
