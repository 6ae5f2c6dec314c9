"""A policy that has been read and checked."""

from msgspec import Struct

from pipeline.accounts import account_domains
from pipeline.lead import Lead
from pipeline.policy.rows import Outcome, Row, Situation
from pipeline.questions import Questions
from pipeline.sizing import Sizes
from pipeline.teams import Member


class Policy(Struct, frozen=True, kw_only=True):
    version: str
    rules: tuple[Row, ...]
    thresholds: tuple[Row, ...]
    otherwise: Outcome
    questions: Questions
    decider: str
    shadow: str | None
    sizes: Sizes
    accounts: dict[str, str]
    learn_accounts: bool
    teams: dict[str, tuple[Member, ...]]
    fallback_team: str | None
    assign_after_hours: bool
    departed: frozenset[str]
    spot_checks: float
    """The share of automatic decisions that is offered to a person to check."""

    @property
    def members(self) -> set[str]:
        return {member.email for team in self.teams.values() for member in team}

    def screens_out(self, lead: Lead) -> bool:
        """Whether the lead's own fields stop it whatever the store and the model might say, so the model can rest."""
        if lead.consent == "withdrawn":
            return True
        may_be_assigned = False
        for row in self.rules:
            matched, verb = row.attempt(Situation(lead, {}, {})).matched, row.then.verb
            # A block always wins, but a reject only if no rule above it can assign the lead.
            if matched and (verb in ("opt_out", "block") or (verb == "reject" and not may_be_assigned)):
                return True
            may_be_assigned |= verb == "assign" and matched is not False
        return False

    def named_account_owner(self, lead: Lead) -> str | None:
        return next((self.accounts[domain] for domain in account_domains(lead) if domain in self.accounts), None)

    def team_of(self, owner: str | None) -> str | None:
        membership = self.member(owner) if owner else None
        return membership[0] if membership else None

    def member(self, email: str) -> tuple[str, Member] | None:
        """The first team that has this member, and their entry in it."""
        return next(((team, m) for team, members in self.teams.items() for m in members if m.email == email), None)
