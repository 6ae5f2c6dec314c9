"""Tells a remote model where the policy's segments start. The local one only reads, and lets the policy count."""

from msgspec.structs import replace

from pipeline.questions import OWNER, Questions
from pipeline.sizing import Sizes


def with_borders(questions: Questions, sizes: Sizes) -> Questions:
    owner = questions.get(OWNER.name)
    if owner is None:
        return questions
    mid, large = sizes.mid_market, sizes.strategic
    borders = {
        "smb": f"Under {mid.seats} seats and under {mid.employees} employees.",
        "mid_market": f"{mid.seats} to {large.seats - 1} seats, or {mid.employees} to {large.employees - 1} employees.",
        "strategic": f"At least {large.seats} seats or {large.employees} employees, or plainly that large.",
    }
    options = owner.options | {segment: f"{owner.options[segment]} {border}" for segment, border in borders.items()}
    ask = f"{owner.ask} Where seats and employees point to different sizes, the larger wins."
    return {**questions, owner.name: replace(owner, ask=ask, options=options)}
