"""Meta Lead Ads. An event names a lead, which is then fetched."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import httpx
from msgspec import Meta

from app.connections.errors import refusal
from app.connections.line import Line, answer_of, error_of
from app.connections.settings import Credential, Secret, check_address
from app.sources.hook import OTHER_KIND, TEST, Acknowledgement, Hook, IgnoredError, Item
from app.sources.mapping import Answer, named, question
from app.sources.paths import at, listed
from app.sources.signatures import mac, matches, require
from app.sources.source import Source
from pipeline.lead import UnreadableLeadError

_DASHBOARD_TEST = "444444444444"
_FIELDS = "id,created_time,form_id,ad_id,field_data,custom_disclaimer_responses"
_NO_SUCH_LEAD = 100
"""Meta answers 400 to a spent limit and an expired token too. Only its code tells that a retry is useless."""


class MetaLeadAds(Source, frozen=True, kw_only=True, tag="meta"):
    secret: Secret
    verify_token: Secret
    access_token: Credential
    url: str = "https://graph.facebook.com"
    api_version: Annotated[str, Meta(pattern=r"^v\d+\.0$")] = "v27.0"

    def __post_init__(self) -> None:
        check_address("url", self.url)

    def handshake(self, query: Mapping[str, str]) -> Acknowledgement:
        is_ours = query.get("hub.mode") == "subscribe" and matches(query.get("hub.verify_token"), self.verify_token)
        require(is_ours, "hub.verify_token", "verify_token")
        return Acknowledgement(query.get("hub.challenge", "").encode(), "text/plain")

    def verify(self, hook: Hook) -> None:
        expected = f"sha256={mac(self.secret, hook.body).hex()}"
        require(matches(hook.header("x-hub-signature-256"), expected), "X-Hub-Signature-256")

    def split(self, hook: Hook) -> Iterator[Item]:
        body = hook.decoded()
        for change in [change for entry in listed(body, "entry") for change in listed(entry, "changes")] or [body]:
            lead_id = at(change, "value", "leadgen_id")
            if at(change, "field") not in (None, "leadgen"):
                yield Item(change, ignored=OTHER_KIND)
            else:
                yield Item(change, ignored=TEST) if str(lead_id) == _DASHBOARD_TEST else Item(change, lead_id)

    async def fetch(self, body: Any, line: Line) -> Any:
        lead_id = str(at(body, "value", "leadgen_id"))
        if not re.fullmatch(r"[0-9]{1,32}", lead_id):
            raise UnreadableLeadError("It has no leadgen_id.")
        lead = answer_of(await self._get(line, lead_id, _FIELDS), dict[str, Any])
        if any(str(at(field, "values", "0")).startswith("<test lead:") for field in listed(lead, "field_data")):
            raise IgnoredError(TEST)
        return lead

    def answers(self, body: Any) -> Iterator[Answer]:
        for field in listed(body, "field_data"):
            yield question(at(field, "name"), value=", ".join(map(str, listed(field, "values"))))
        for box in listed(body, "custom_disclaimer_responses"):
            yield Answer((at(box, "checkbox_key"),), at(box, "is_checked") in ("1", True))
        about = {name: body[name] for name in ("form_id", "ad_id") if name in body}
        yield from named(about | {"submitted_at": body.get("created_time")})

    async def problems(self, line: Line) -> list[str]:
        await self._get(line, "me", "id")
        return []

    async def _get(self, line: Line, node: str, fields: str) -> httpx.Response:
        response = await line.call(
            "GET",
            f"{self.url.rstrip('/')}/{self.api_version}/{node}",
            params={"fields": fields, "appsecret_proof": mac(self.secret, self.access_token).hex()},
            headers={"authorization": f"Bearer {self.access_token}"},
        )
        if response.is_success:
            return response
        error = error_of(response, dict[str, Any]).get("error")
        code = at(error, "code")
        raise refusal(
            response, at(error, "type"), code and f"code_{code}", final=(400,) if code == _NO_SUCH_LEAD else ()
        )
