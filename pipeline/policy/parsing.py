"""Reads a policy from its YAML."""

import hashlib
from collections.abc import Collection
from zoneinfo import ZoneInfo

import msgspec

from pipeline.answers import LOCAL
from pipeline.normalising import is_free_mail
from pipeline.policy.document import Value, load
from pipeline.policy.fields import domain
from pipeline.policy.lists import ReadList, read_lists
from pipeline.policy.policy import Policy
from pipeline.policy.question_parsing import read_questions
from pipeline.policy.row_parsing import RowReader
from pipeline.policy.rows import Outcome
from pipeline.policy.team_parsing import read_address, read_hours, read_teams, read_timezone
from pipeline.questions import BUILT_IN
from pipeline.sizing import Border, Sizes

SECTIONS = (
    *("lists", "accounts", "learn_accounts", "questions", "rules", "thresholds", "otherwise", "sizes"),
    *("teams", "fallback_team", "departed", "timezone", "hours", "assign_after_hours", "decider", "shadow"),
    "spot_checks",
)


def parse_policy(text: str, file: str, read_list: ReadList, deciders: Collection[str] | None = None) -> Policy:
    """Raises PolicyError, which names `file` or a list file, the line and the remedy.

    `deciders` are those that the configuration sets up. A stored policy is read without, since it must always open.
    """
    top = {
        key: value.called(key)
        for key, value in load(text, file).keys(required=("version",), optional=SECTIONS).items()
        if not value.is_empty or key == "version"
    }
    if top["version"].text() != "1":
        raise top["version"].error('this Leadgate reads "version: 1" only. Write that, or upgrade Leadgate.')

    lists = read_lists(top["lists"], read_list) if "lists" in top else {}
    timezone = read_timezone(top["timezone"]) if "timezone" in top else ZoneInfo("UTC")
    hours = read_hours(top["hours"]) if "hours" in top else None
    teams = read_teams(top["teams"], timezone, hours) if "teams" in top else {}
    questions = {**BUILT_IN, **(read_questions(top["questions"]) if "questions" in top else {})}
    reader = RowReader(lists, teams, questions)
    content = [text, {name: [entry.text for entry in entries] for name, entries in lists.items()}]
    return Policy(
        version=hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:12],
        rules=reader.rows(top["rules"], "rule") if "rules" in top else (),
        thresholds=reader.rows(top["thresholds"], "threshold") if "thresholds" in top else (),
        otherwise=reader.otherwise(top["otherwise"]) if "otherwise" in top else Outcome("escalate"),
        questions=questions,
        decider=_decider(top["decider"], deciders) if "decider" in top else LOCAL,
        shadow=_decider(top["shadow"], deciders) if "shadow" in top else None,
        sizes=_sizes(top["sizes"]) if "sizes" in top else Sizes(),
        accounts=_accounts(top["accounts"]) if "accounts" in top else {},
        learn_accounts=top["learn_accounts"].flag() if "learn_accounts" in top else True,
        teams=teams,
        fallback_team=top["fallback_team"].one_of(teams, "team") if "fallback_team" in top else None,
        assign_after_hours=top["assign_after_hours"].flag() if "assign_after_hours" in top else False,
        departed=frozenset(map(read_address, top["departed"].items() if "departed" in top else ())),
        spot_checks=_share(top["spot_checks"]) if "spot_checks" in top else 0.02,
    )


def _share(value: Value) -> float:
    return value.parsed(
        lambda text: float(text) if 0 <= float(text) <= 1 else None, "a share from 0 to 1, such as 0.02"
    )


def _decider(value: Value, deciders: Collection[str] | None) -> str:
    return value.text() if deciders is None else value.one_of([LOCAL, *deciders], "decider in the --config file")


def _accounts(section: Value) -> dict[str, str]:
    accounts: dict[str, str] = {}
    for key, owner in section.pairs():
        host = key.parsed(domain, "a domain such as brightmoor.example")
        if is_free_mail(host):
            raise key.error(f"anyone can have an address at {host}, so it is no account. Use a rule on email.")
        if host in accounts:
            raise key.error(f"{host} is listed twice, in different spellings. Keep one.")
        accounts[host] = read_address(owner)
    return accounts


def _sizes(section: Value) -> Sizes:
    given = section.keys(optional=("mid_market", "strategic"))
    mid_market, strategic = (_border(given.get(name), getattr(Sizes(), name)) for name in ("mid_market", "strategic"))
    for unit in ("seats", "employees"):
        if (upper := getattr(strategic, unit)) < (lower := getattr(mid_market, unit)):
            raise section.error(f"strategic starts at {upper} {unit}, below mid_market at {lower}. Raise it.")
    return Sizes(mid_market, strategic)


def _border(value: Value | None, usual: Border) -> Border:
    given = value.keys(optional=("seats", "employees")) if value else {}
    return msgspec.structs.replace(usual, **{unit: count.whole_number() for unit, count in given.items()})
