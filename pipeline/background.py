"""What the store adds to a lead: the owners that it has already, and where its consent stands."""

from typing import NamedTuple, Self

from pipeline.consent import ConsentEntry, channel_of, standing
from pipeline.facts import Facts, Person
from pipeline.lead import Consent
from pipeline.policy import Policy


class Background(NamedTuple):
    owners: dict[str, str | None]
    """`person_owner` and `account_owner`. One who has left counts as none."""
    departed: tuple[str, ...]
    consent: Consent
    opt_outs: tuple[ConsentEntry, ...]
    """Those in force on the channel by which this lead would be answered, oldest first."""
    refuses_calls: bool
    in_doubt: bool

    @classmethod
    def of(cls, facts: Facts, person: Person | None, policy: Policy) -> Self:
        """For the lead as `person`, who is its exact match, the candidate that it merges with, or nobody yet."""
        owners = {
            "person_owner": person.owner if person else None,
            "account_owner": policy.named_account_owner(facts.lead) or facts.known.account_owner,
        }
        entries = facts.known.consent + (person.consent if person else ())
        return cls(
            owners={field: None if owner in policy.departed else owner for field, owner in owners.items()},
            departed=tuple(dict.fromkeys(owner for owner in owners.values() if owner in policy.departed)),
            consent=_consent(facts, entries),
            opt_outs=standing(entries, channel_of(facts.lead)).opt_outs,
            refuses_calls=bool(standing(entries, "phone").opt_outs),
            in_doubt=bool(person and person.in_doubt),
        )


def _consent(facts: Facts, entries: tuple[ConsentEntry, ...]) -> Consent:
    said, ledger = facts.lead.consent, standing(entries, channel_of(facts.lead))
    if ledger.opt_outs:
        # A ticked box lifts nothing, but it earns a reviewer's look in place of a block.
        ticked_since = said == "granted" and facts.at > ledger.opt_outs[-1].occurred_at
        return "not_given" if ticked_since else "withdrawn"
    if said == "withdrawn":
        # The lead that carried a withdrawal can be released too, once an opt-in has lifted it.
        opted_in_since = any(entry.kind == "opt_in" and entry.occurred_at > facts.at for entry in entries)
        return "granted" if facts.waived and opted_in_since and ledger.granted else "withdrawn"
    return "granted" if ledger.granted else said
