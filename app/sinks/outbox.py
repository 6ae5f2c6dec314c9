"""Adds a decision's deliveries to its transaction."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from app.audit.decision import Decision
from app.crms.record import author
from app.jobs import queue
from app.store.ids import new_id
from app.store.tables import deliveries
from app.store.transaction import Transaction
from pipeline.verdict import Action, BuiltIn


class Outbox(NamedTuple):
    actions: Mapping[str, frozenset[Action]]
    """What each sink takes. It is empty while Leadgate only listens."""

    def add(self, transaction: Transaction, decision: Decision) -> list[tuple[str, UUID]]:
        """Returns the jobs to queue."""
        jobs = []
        for sink, actions in self.actions.items():
            # To answer a CRM's reassignment with a write could start a tug of war with its rules.
            came_from_there = decision.reviewer == author(sink) and decision.rule == BuiltIn.REVIEWER
            if decision.action in actions and not came_from_there:
                delivery_id = new_id(decision.decided_at)
                transaction.add(
                    deliveries,
                    id=delivery_id,
                    sink=sink,
                    decision_id=decision.id,
                    lead_id=decision.lead_id,
                    state="pending",
                    queued_at=decision.decided_at,
                )
                jobs.append((queue.deliver(sink), delivery_id))
        return jobs
