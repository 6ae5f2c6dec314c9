"""Keeps each team's place in its rotation."""

from datetime import UTC, datetime

import msgspec
from sqlalchemy import text

from app.store import tables
from app.store.transaction import Transaction
from pipeline.policy import Policy
from pipeline.rotation import Rotation
from pipeline.turns import teams_asked, with_owner
from pipeline.verdict import Verdict

_STATES = text("SELECT team, CAST(state AS text) FROM rotations WHERE team = ANY (CAST(:teams AS text[]))")


async def take_turn(transaction: Transaction, verdict: Verdict, policy: Policy) -> Verdict:
    """Every lead of a team waits on this lock, so it is the last thing done before the commit."""
    rotations = {team: Rotation() for team in teams_asked(verdict, policy)}
    if rotations:
        await transaction.lock(*(f"team:{team}" for team in rotations))
        stored = await transaction.run(_STATES, teams=list(rotations))
        rotations |= {team: msgspec.json.decode(state, type=Rotation) for team, state in stored}
    verdict, moved = with_owner(verdict, policy, rotations | (transaction.rehearsed or {}), datetime.now(UTC))
    if transaction.rehearsed is not None:
        transaction.rehearsed |= moved
    else:
        for team, rotation in moved.items():
            transaction.add(tables.rotations, team=team, state=rotation)
    return verdict
