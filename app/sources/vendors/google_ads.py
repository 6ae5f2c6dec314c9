"""Google Ads lead forms."""

from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec

from app.connections.settings import Secret
from app.errors import RefusedError
from app.sources.hook import TEST, Acknowledgement, Hook, Item
from app.sources.mapping import Answer, named, question
from app.sources.paths import at, listed
from app.sources.signatures import matches, require
from app.sources.source import Source


class GoogleAds(Source, frozen=True, kw_only=True, tag="google-ads"):
    RETRIES_A_429: ClassVar[bool] = False

    key: Secret

    def __post_init__(self) -> None:
        if self.rate_limit:
            raise ValueError("rate_limit would lose leads, since Google does not send a refused one again. Remove it")

    def verify(self, hook: Hook) -> None:
        require(matches(at(hook.decoded(), "google_key"), self.key), "google_key", "key")

    def split(self, hook: Hook) -> Iterator[Item]:
        """Every test lead has the same id."""
        body = hook.decoded()
        yield Item(body, ignored=TEST) if at(body, "is_test") is True else Item(body, at(body, "lead_id"))

    def answers(self, body: Any) -> Iterator[Answer]:
        columns = listed(body, "user_column_data")
        has_work_email = any(at(one, "column_id") == "WORK_EMAIL" and at(one, "string_value") for one in columns)
        for column in columns:
            name, value = at(column, "column_id"), at(column, "string_value")
            if name == "EMAIL" and has_work_email:  # It is the work address that tells the account.
                yield Answer(("personal_email",), value)
            else:
                yield question(at(column, "column_name") or name, name, value=value)
        about = {name: body[name] for name in ("form_id", "campaign_id", "gcl_id") if name in body}
        yield from named(about | {"submitted_at": body.get("lead_submit_time")})

    def refuse(self, error: RefusedError) -> Acknowledgement:
        return Acknowledgement(msgspec.json.encode({"message": str(error)}), status=error.status)
