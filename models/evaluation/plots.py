"""Where a share falls in a plot. The templates do the drawing."""

from typing import NamedTuple

from models.evaluation.report import QuestionReport

WIDTH, HEIGHT = 400, 260
LEFT, RIGHT, TOP, BOTTOM = 46, 382, 12, 218
FLOORS = (0.95, 0.9, 0.75, 0.5, 0.0)
"""Each leaves five round steps up to 1."""


class Frame(NamedTuple):
    """Runs from 0 to 1 across, and from `floor` to 1 up."""

    floor: float = 0.0

    def x(self, value: float) -> float:
        return round(LEFT + value * (RIGHT - LEFT), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - max(0.0, value - self.floor) / (1 - self.floor) * (BOTTOM - TOP), 1)

    @property
    def levels(self) -> list[float]:
        return [self.floor + (1 - self.floor) * step / 5 for step in range(6)]


def coverage_frame(question: QuestionReport, wanted: float) -> Frame:
    """Zooms in, since all that matters of a good model lies in the last few points of precision."""
    lowest = min([wanted, *(point.precision.value or 0.0 for point in question.coverage_curve)])
    return Frame(next(floor for floor in FLOORS if floor <= lowest))
