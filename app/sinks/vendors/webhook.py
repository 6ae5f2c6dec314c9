"""Any receiver of Standard Webhooks."""

from datetime import UTC, datetime
from uuid import UUID

import msgspec

from app.audit.decision import Entry
from app.connections.errors import refusal
from app.connections.line import Line
from app.connections.settings import Secret, standard_webhook
from app.sinks.sink import MessageSink


class WebhookSink(MessageSink, frozen=True, kw_only=True, tag="webhook"):
    secret: Secret

    def __post_init__(self) -> None:
        super().__post_init__()
        standard_webhook(self.secret)

    async def send(self, line: Line, delivery_id: UUID, entry: Entry) -> None:
        decision, now = entry.decision, datetime.now(UTC)
        data = msgspec.structs.asdict(decision) | {"lead": entry.details.facts.lead}
        body = msgspec.json.encode({"type": "lead.decided", "timestamp": decision.decided_at, "data": data})
        headers = {
            "content-type": "application/json",
            "webhook-id": str(delivery_id),
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standard_webhook(self.secret).sign(str(delivery_id), now, body),
        }
        response = await line.call("POST", self.url, content=body, headers=headers)
        if not response.is_success:
            raise refusal(response)
