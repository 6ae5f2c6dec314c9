"""The one protocol behind which every decision model stands."""

from typing import Protocol

from pipeline.answers import Answers
from pipeline.lead import Lead
from pipeline.questions import Questions


class Decider(Protocol):
    async def answer(self, lead: Lead, questions: Questions) -> Answers:
        """A probability for every option of each question that it can answer. May raise."""
        ...
