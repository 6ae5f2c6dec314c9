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

_STATE = "SELECT CAST(state AS text) FROM rotations WHERE team = :team"
_READ, _LOCK = text(_STATE), text(f"{_STATE} FOR UPDATE")


async def take_turn(transaction: Transaction, verdict: Verdict, policy: Policy) -> Verdict:
    """Every lead of a team waits for its row, so this is the last thing done before the commit.

    The fallback team's row is locked only when it is needed, or all teams would wait for each other.
    """
    teams = teams_asked(verdict, policy)
    if not teams:
        return with_owner(verdict, policy, {}, datetime.now(UTC))[0]
    locked: dict[str, Rotation] = {}
    for team in teams:
        locked[team] = await _rotation(transaction, team)
        given, moved = with_owner(verdict, policy, dict.fromkeys(teams, Rotation()) | locked, datetime.now(UTC))
        if team in moved:
            break
    for team, rotation in moved.items():
        _keep(transaction, team, rotation)
    return given


async def _rotation(transaction: Transaction, team: str) -> Rotation:
    rehearsed: dict[str, Rotation] | None = transaction.rehearsed
    if rehearsed and team in rehearsed:
        return rehearsed[team]
    statement = _LOCK if rehearsed is None else _READ
    if not (rows := await transaction.fetch(statement, team=team)):
        await transaction.lock(f"team:{team}")  # Before a team's first turn there is no row to lock.
        rows = await transaction.fetch(statement, team=team)
    return msgspec.json.decode(rows[0][0], type=Rotation) if rows else Rotation()


def _keep(transaction: Transaction, team: str, rotation: Rotation) -> None:
    if transaction.rehearsed is None:
        transaction.add(tables.rotations, team=team, state=rotation)
    else:
        transaction.rehearsed[team] = rotation
