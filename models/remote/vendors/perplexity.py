"""Perplexity's pplx-decider: System One bodies at OpenAI's path."""

from typing import ClassVar

from models.remote.connection import Json, Name, Terms
from models.remote.disclosure import Disclosure
from models.remote.vendors.decisions import Decisions

_PRICES = {"pplx-decider-v1.2": 0.02, "pplx-decider-flash-v1.2": 0.01}


class Perplexity(Decisions, frozen=True, kw_only=True, tag="perplexity"):
    HOME: ClassVar = "https://api.perplexity.ai"

    model: Name = "pplx-decider-v1.2"

    def published_terms(self) -> Terms:
        return Terms(input_price=_PRICES.get(self.model, 0.0), requests_per_second=10, media=("image",))

    def address(self) -> str:
        return self.under_v1("decisions")

    def media_parts(self, lead: Disclosure) -> Json:
        images = ({"type": "image_url", "image_url": {"url": image.data_url}} for image in lead.media)
        return {"state": [lead.fields, *images]}
