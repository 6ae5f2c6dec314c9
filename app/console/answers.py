"""A reviewer's form, which the queue and a decision's page share."""

from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct

from app.audit.decision import Decision
from app.errors import InvalidError
from app.review import service
from app.wiring import Services
from pipeline.review import Review, ReviewAction


class Answer(Struct):
    action: ReviewAction
    to: str = ""
    """A team or an owner's address. It is sent whichever button is pressed."""
    note: Annotated[str, Meta(max_length=2000)] = ""

    async def give(self, services: Services, decision_id: UUID, reviewer: str) -> Decision:
        to = self.to.strip() if self.action == "assign" else None
        if to == "":
            raise InvalidError("Choose the team or the owner who should get this lead.")
        owner, team = (to, None) if to and "@" in to else (None, to)
        return await service.answer(services.router, decision_id, Review(self.action, owner, team, self.note), reviewer)
