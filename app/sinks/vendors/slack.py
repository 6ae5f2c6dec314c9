"""A Slack channel, by way of an incoming webhook."""

from html import escape
from typing import Any, ClassVar
from uuid import UUID

from app.audit.decision import Entry
from app.connections.errors import refusal
from app.connections.line import Line
from app.sinks.sink import MessageSink, Rate
from pipeline.verdict import Action

LONGEST_TEXT = 3000
LONGEST_FIELD = 2000
_FINAL = (400, 403, 404, 410)


class SlackSink(MessageSink, frozen=True, kw_only=True, tag="slack"):
    SENDS_HISTORY: ClassVar[bool] = False  # A message cannot be taken back, and someone would act on it.

    actions: frozenset[Action] = frozenset(["assign", "merge", "review"])
    requests_per_second: Rate = 1

    async def send(self, line: Line, delivery_id: UUID, entry: Entry) -> None:
        response = await line.call("POST", self.url, json=_message(entry))
        if not response.is_success:
            raise refusal(response, response.text, final=_FINAL)

    async def problems(self, line: Line) -> list[str]:
        """Slack refuses an empty message only once it has found the channel, so this posts nothing."""
        response = await line.call("POST", self.url, json={})
        return [] if response.status_code == 400 else [str(refusal(response, response.text))]


def _message(entry: Entry) -> dict[str, Any]:
    decision, lead = entry.decision, entry.details.facts.lead
    who = ", ".join(filter(None, (lead.name, lead.company))) or lead.email or lead.phone or "A lead"
    details = {"E-mail": lead.email, "Phone": lead.phone, "Title": lead.title, "Source": decision.source}
    fields = [_plain(f"{label}: {value}", LONGEST_FIELD) for label, value in details.items() if value]
    paragraphs = filter(None, (lead.message, "\n".join(decision.warnings)))
    blocks = [
        {"type": "section", "text": _plain(f"{who}\n{decision.reason}"), "fields": fields},
        *({"type": "section", "text": _plain(paragraph)} for paragraph in paragraphs),
    ]
    notification = _escaped(f"{who}: {decision.reason}", LONGEST_TEXT)
    return {"text": notification, "blocks": blocks, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _plain(text: str, longest: int = LONGEST_TEXT) -> dict[str, Any]:
    return {"type": "plain_text", "text": _escaped(text, longest), "emoji": False}


def _escaped(text: str, longest: int) -> str:
    """Or a lead could write <!channel>, or a link that hides where it goes."""
    escaped = escape(text, quote=False)
    if len(escaped) <= longest:
        return escaped
    cut = escaped[: longest - 1]
    return (cut[: cut.rindex("&")] if cut.rfind("&") > cut.rfind(";") else cut) + "…"
