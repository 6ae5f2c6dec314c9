"""Scores the answers to one question."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from models.evaluation.calibration import calibration_error, reliability
from models.evaluation.report import OptionReport, QuestionReport
from models.evaluation.scored import Scored
from models.evaluation.shares import DIGITS, share, share_of
from models.evaluation.thresholds import above_threshold, coverage_curve, policy_thresholds, suggest
from models.labels import Example
from pipeline.answers import Probabilities
from pipeline.policy import Policy
from pipeline.questions import OWNER, Question


def score_question(
    question: Question, results: Sequence[tuple[Example, Probabilities | None]], policy: Policy, wanted: float
) -> QuestionReport:
    """In `results`, None stands for a failed call."""
    scored: list[Scored] = []
    failed: Counter[str] = Counter()
    unanswered: Counter[str] = Counter()
    for example, answers in results:
        if (label := example.labels.get(question.name)) is None:
            continue
        if answers is None:
            failed[label] += 1
        elif probabilities := answers.get(question.name):
            scored.append(Scored.of(label, probabilities))
        else:
            unanswered[label] += 1

    labels, picks = Counter(s.label for s in scored), Counter(s.answer for s in scored)
    rights = Counter(s.label for s in scored if s.right)
    thresholds = policy_thresholds(policy, question)
    options = tuple(
        OptionReport(
            option=option,
            labelled=labels[option] + failed[option] + unanswered[option],
            failed=failed[option],
            unanswered=unanswered[option],
            precision=share(rights[option], picks[option]),
            recall=share(rights[option], labels[option]),
            f1=share(2 * rights[option], picks[option] + labels[option]).value,
            policy_above=thresholds.get(option),
            suggestion=suggest(option, scored, wanted),
        )
        for option in question.options
    )
    f1s = [option.f1 for option in options if option.f1 is not None]
    bins = reliability(scored)
    return QuestionReport(
        question=question.name,
        ask=question.ask,
        labelled=len(scored) + failed.total() + unanswered.total(),
        failed=failed.total(),
        unanswered=unanswered.total(),
        accuracy=share_of(s.right for s in scored),
        macro_f1=round(fmean(f1s), DIGITS) if f1s else None,
        calibration_error=calibration_error(bins),
        above_threshold=above_threshold(scored, thresholds) if question.name == OWNER.name else None,
        options=options,
        confusion=_confusion(question, scored),
        reliability=bins,
        coverage_curve=coverage_curve(scored),
    )


def _confusion(question: Question, scored: Sequence[Scored]) -> dict[str, dict[str, int]]:
    rows: dict[str, Counter[str]] = {option: Counter() for option in question.options}
    for s in scored:
        rows[s.label][s.answer] += 1
    return {label: dict(row.most_common()) for label, row in rows.items() if row}
