"""Variations of an example that keep its labels true."""

from random import Random

from msgspec.structs import replace

from models.labels import Example
from pipeline.lead import Lead
from pipeline.sizing import SEGMENTS

_HARMLESS = {"contact_allowed": "yes", "brand_risk": "low"}


def epoch_of(examples: list[Example], random: Random) -> list[Example]:
    """Every example, the rare sums and products twice, and a few per cent of new ones made from them."""
    harmless = [example for example in examples if _HARMLESS.items() <= example.labels.items()]
    buyers = [example for example in harmless if example.labels.get("owner") in SEGMENTS]
    alarming = [
        example
        for example in examples
        if example.labels.get("contact_allowed") == "no" or example.labels.get("brand_risk") == "high"
    ]
    made = [_without_message(example, random) for example in random.sample(buyers, len(buyers) // 30)]
    made += [example for example in examples if any(mark.join != "alone" for mark in example.counts or ())]
    if len(harmless) >= 3:
        for example in random.sample(alarming, len(alarming) // 12):
            made += [_buried(last, random.sample(harmless, 2), random) for last in (example, random.choice(harmless))]
    return [_roughened(example, random) for example in examples + made]


def _roughened(example: Example, random: Random) -> Example:
    """Another letter case, or a typo. The length stays, and with it the places of marked counts."""
    message, roll = example.lead.message or "", random.random()
    changed = message.lower() if roll < 0.15 else message.upper() if roll < 0.16 else message
    if roll > 0.85 and len(message) > 12:
        at = random.randrange(1, len(message) - 2)
        marked = any(mark.start <= at + 1 and at < mark.end for mark in example.counts or ())
        if message[at - 1 : at + 3].isalpha() and not marked:
            changed = message[:at] + message[at + 1] + message[at] + message[at + 2 :]
    if len(changed) != len(message):
        return example
    return replace(example, lead=replace(example.lead, message=changed))


def _without_message(example: Example, random: Random) -> Example:
    """A lead as ad forms send it: a buyer, sized by `employees` if at all."""
    lead = replace(example.lead, message=None) if random.random() < 0.85 else Lead(employees=example.lead.employees)
    labels = _HARMLESS | {"llm_required": "no", "priority": "normal"}
    if lead.employees:
        labels["owner"] = SEGMENTS[example.sizes.rank(lead.employees, "employees")]
    elif example.labels["owner"] != "strategic":  # There the company's name may be what gave the size.
        labels["owner"] = "unsized"
    return replace(example, lead=lead, labels=labels, counts=None)


def _buried(example: Example, others: list[Example], random: Random) -> Example:
    """A window of a long thread: one message among others that raise no alarm."""
    parts = [other.lead.message or "" for other in others]
    parts.insert(random.choice([0, 1, 2, 2]), example.lead.message or "")
    labels = {question: example.labels[question] for question in _HARMLESS if question in example.labels}
    if labels.get("contact_allowed") == "no" and any(other.labels.get("owner") != "not_sales" for other in others):
        labels["contact_allowed"] = "review"  # It now both asks for something and opts out.
    return replace(example, lead=Lead(message="\n".join(parts)), labels=labels, counts=None)
