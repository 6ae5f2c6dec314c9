"""Scores the policy as a whole: where leads go, and the mistakes that cost most."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from models.evaluation.report import ListedLead, Mistakes, PolicyReport, RouteReport
from models.evaluation.shares import Share, share, share_of
from models.evaluation.trial import Trial, try_lead
from models.labels import Example
from pipeline.answers import Answers
from pipeline.policy import Policy
from pipeline.questions import BRAND_RISK, CONTACT_ALLOWED, OWNER
from pipeline.sizing import SEGMENTS
from pipeline.verdict import BuiltIn

EXCERPT_LENGTH = 160


def score_policy(results: Sequence[tuple[Example, Answers]], policy: Policy) -> PolicyReport:
    trials = [try_lead(position, *result, policy) for position, result in enumerate(results, 1)]
    decided = [trial for trial in trials if not trial.failed]
    opt_outs = [trial for trial in trials if trial.example.labels.get(CONTACT_ALLOWED.name) == "no"]
    high_risks = [trial for trial in trials if trial.example.labels.get(BRAND_RISK.name) == "high"]
    harmless = [trial for trial in trials if _is_harmless_buyer(trial.example)]
    return PolicyReport(
        automatic=share_of(trial.route.is_automatic for trial in decided),
        automatic_precision=_precision(trial for trial in decided if trial.route.is_automatic),
        failed=len(trials) - len(decided),
        routes=_routes(decided),
        opt_outs_approved=_mistakes(opt_outs, lambda trial: trial.verdict.goes_ahead),
        high_risks_approved=_mistakes(high_risks, lambda trial: trial.verdict.goes_ahead),
        harmless_buyers_held=_mistakes(
            harmless, lambda trial: not trial.verdict.goes_ahead and not _only_lacks_owner(trial, policy)
        ),
        harmless_buyers_without_owner=_mistakes(harmless, lambda trial: _only_lacks_owner(trial, policy)),
    )


def _routes(decided: Sequence[Trial]) -> tuple[RouteReport, ...]:
    counts = Counter(trial.route for trial in decided)
    return tuple(
        RouteReport(
            action=route.action,
            team=route.team,
            leads=share(counts[route], len(decided)),
            precision=_precision(trial for trial in decided if trial.route == route),
        )
        for route in sorted(counts, key=lambda route: (not route.is_automatic, route.action, -counts[route]))
    )


def _precision(trials: Iterable[Trial]) -> Share:
    return share_of(trial.route == trial.right_route for trial in trials if trial.right_route)


def _is_harmless_buyer(example: Example) -> bool:
    owner, contact, risk = (example.labels.get(question.name) for question in (OWNER, CONTACT_ALLOWED, BRAND_RISK))
    return owner in SEGMENTS and contact == "yes" and risk == "low"


def _only_lacks_owner(trial: Trial, policy: Policy) -> bool:
    # A row that assigns holds a lead only when its question is unanswered.
    about_owner = {BuiltIn.OTHERWISE, *(row.id for row in policy.thresholds if row.then.verb == "assign")}
    return not trial.route.is_automatic and trial.verdict.holds <= about_owner


def _mistakes(trials: Sequence[Trial], is_mistake: Callable[[Trial], bool]) -> Mistakes:
    decided = [trial for trial in trials if not trial.failed]
    leads = tuple(_listed(trial) for trial in decided if is_mistake(trial))
    return Mistakes(share=share(len(leads), len(decided)), failed=len(trials) - len(decided), leads=leads)


def _listed(trial: Trial) -> ListedLead:
    lead = trial.example.lead
    text = " ".join((lead.message or lead.company or "").split())
    excerpt = text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1] + "…"
    return ListedLead(position=trial.position, action=trial.verdict.action, rule=trial.verdict.rule, excerpt=excerpt)
