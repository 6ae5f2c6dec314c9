"""Gives a lead that goes ahead to a member of its team, or of the fallback team."""

from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from pipeline.policy import Policy
from pipeline.rotation import Rotation, take_turn
from pipeline.verdict import BuiltIn, Verdict


def teams_asked(verdict: Verdict, policy: Policy) -> list[str]:
    """The teams whose rotations `with_owner` needs, in the order in which it asks them."""
    teams = (verdict.team, policy.fallback_team) if verdict.needs_turn else ()
    return list(dict.fromkeys(team for team in teams if team))


def with_owner(
    verdict: Verdict, policy: Policy, rotations: Mapping[str, Rotation], now: datetime
) -> tuple[Verdict, dict[str, Rotation]]:
    """The verdict as it is logged, and the rotation that has moved, if any."""
    if not verdict.needs_turn:
        return _noting_absence(verdict, policy, now), {}
    skipped = verdict.skipped
    for team in teams_asked(verdict, policy):
        turn = take_turn(policy.teams[team], rotations[team], now, policy.departed)
        if not turn.owner and policy.assign_after_hours:
            turn = take_turn(policy.teams[team], rotations[team], now, policy.departed, any_hour=True)
        skipped = tuple(dict.fromkeys(skipped + turn.skipped))
        if turn.owner:
            alert = () if team == verdict.team else (f"Nobody in {verdict.team} could take it, so it went to {team}.",)
            given = replace(verdict, team=team, owner=turn.owner, skipped=skipped, warnings=verdict.warnings + alert)
            return given, {team: turn.rotation}

    asked = " or ".join(teams_asked(verdict, policy))
    why = f"nobody in {asked} can take it" if asked else "it has no owner, and the policy has no fallback_team"
    rule = BuiltIn.NOBODY_AVAILABLE.value
    held = replace(verdict, action="review", rule=rule, why=why, skipped=skipped, brief=False, holds=frozenset([rule]))
    return held, {}


def _noting_absence(verdict: Verdict, policy: Policy, now: datetime) -> Verdict:
    """An owner keeps their people and accounts through a holiday."""
    membership = policy.member(verdict.owner) if verdict.owner and verdict.goes_ahead else None
    absence = membership[1].absence(now) if membership else None
    if absence is None:
        return verdict
    return replace(verdict, warnings=(*verdict.warnings, f"{verdict.owner} is away until {absence.last}."))
