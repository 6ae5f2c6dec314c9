"""What the network is asked to learn from a batch of examples."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from models.labels import Example
from models.local.bundle import IMPLIED, INTENT, INTENTS, JOINS, ROLES
from models.local.text import Window
from pipeline.sizing import SEGMENTS

EARLY_EXIT_WEIGHT = 0.4
# A missed opt-out or risk costs more than a wrong priority.
HEAD_WEIGHTS = {"llm_required": 0.5, "priority": 0.5}
UNLABELLED = -100


class Encoded(NamedTuple):
    example: Example
    window: Window


class Targets:
    """The labels of a batch as tensors."""

    def __init__(self, batch: list[Encoded], heads: dict[str, tuple[str, ...]], device: torch.device) -> None:
        self.heads = heads
        labels = [_head_labels(row.example) for row in batch]
        self.options = {
            head: torch.tensor([options.index(row[head]) if head in row else UNLABELLED for row in labels]).to(device)
            for head, options in heads.items()
        }
        self.segment = torch.tensor([_segment(row.example) for row in batch]).to(device)
        self.field_rank = torch.tensor([_field_rank(row.example) for row in batch]).to(device)
        self.explained = torch.tensor([_explained_by_numbers(row) for row in batch]).to(device)

        shape = len(batch), max(len(row.window.ids) for row in batch)
        # The segment that each token would give under each role. Rank 0, no size, is that of all other tokens.
        ranks = torch.zeros(*shape, len(ROLES), dtype=torch.long)
        roles, joins = torch.full(shape, UNLABELLED), torch.full(shape, UNLABELLED)
        for row, (example, window) in enumerate(batch):
            for at, value, role, join in _numbers(example, window):
                ranks[row, at, 1:] = torch.tensor([example.sizes.rank(value, unit) for unit in ("seats", "employees")])
                if role:
                    roles[row, at], joins[row, at] = ROLES.index(role), JOINS.index(join)
        self.ranks, self.roles, self.joins = ranks.to(device), roles.to(device), joins.to(device)
        # The size of a sum or a product is in no single number, so those rows teach through their marks alone.
        self.segment[(self.joins > 0).any(1)] = UNLABELLED


def loss(exits: list[list[Tensor]], targets: Targets) -> Tensor:
    """The last exit learns from the labels, and the early ones from the last as well."""
    *early, last = exits
    total = _supervised(last, targets)
    for logits in early:
        total = total + EARLY_EXIT_WEIGHT * (_supervised(logits, targets) + _distilled(logits, last, targets)) / 2
    return total / len(targets.segment)


def _supervised(logits: list[Tensor], targets: Targets) -> Tensor:
    numbers, *pooled = logits
    roles, joins = numbers[..., : len(ROLES)], numbers[..., len(ROLES) :]
    by_head = dict(zip(targets.heads, pooled, strict=True))
    total = _cross_entropy(roles, targets.roles) + _cross_entropy(joins, targets.joins)
    for head, scores in by_head.items():
        total = total + HEAD_WEIGHTS.get(head, 1.0) * _cross_entropy(scores, targets.options[head])

    implied = by_head[IMPLIED].softmax(-1)
    size = _size(implied, roles.softmax(-1), targets)
    total = total + F.nll_loss(size.clamp(min=1e-6).log(), targets.segment, reduction="sum")
    # Where numbers give the size, the words should not: `sizes:` could not move it.
    return total - 0.3 * (implied[:, :2].sum(-1).clamp(min=1e-6).log() * targets.explained).sum()


def _size(implied: Tensor, roles: Tensor, targets: Targets) -> Tensor:
    """`SizeReading.owner` for a buyer, with gradients: the roles of numbers are learnt from `owner` labels alone."""
    rank = torch.arange(len(SEGMENTS), device=implied.device)
    numbers = (roles.unsqueeze(-1) * (targets.ranks.unsqueeze(-1) <= rank)).sum(2).prod(1)
    at_most = implied.cumsum(-1) * numbers * (targets.field_rank.unsqueeze(-1) <= rank)
    return at_most.diff(dim=-1, prepend=torch.zeros_like(at_most[:, :1]))


def _distilled(student: list[Tensor], teacher: list[Tensor], targets: Targets) -> Tensor:
    is_number = targets.ranks[..., 1] > 0
    pairs = [
        (student[0][is_number][:, : len(ROLES)], teacher[0][is_number][:, : len(ROLES)]),
        *zip(student[1:], teacher[1:], strict=True),
    ]
    terms = [F.kl_div(ours.log_softmax(-1), theirs.detach().softmax(-1), reduction="sum") for ours, theirs in pairs]
    return torch.stack(terms).sum()


def _cross_entropy(logits: Tensor, options: Tensor) -> Tensor:
    return F.cross_entropy(logits.flatten(0, -2), options.flatten(), reduction="sum", label_smoothing=0.005)


def _head_labels(example: Example) -> dict[str, str]:
    buyer, partner, neither = INTENTS
    owner = example.labels.get("owner")
    intent = {INTENT: {"partner": partner, "not_sales": neither}.get(owner, buyer)} if owner else {}
    return example.labels | intent


def _segment(example: Example) -> int:
    owner = example.labels.get("owner")
    rank = SEGMENTS.index(owner) if owner in SEGMENTS else UNLABELLED
    return rank if rank >= _field_rank(example) else UNLABELLED


def _field_rank(example: Example) -> int:
    return example.sizes.rank(example.lead.employees, "employees") if example.lead.employees else 0


def _numbers(example: Example, window: Window) -> list[tuple[int, int, str | None, str]]:
    """Each number's token and value, with its role and join where they are known."""
    known = example.counts is not None or example.labels.get("owner") == "unsized"
    found: list[tuple[int, int, str | None, str]] = []
    for at, number in window.numbers.items():
        mark = next((m for m in example.counts or () if m.start < number.end and number.start < m.end), None)
        role = mark.unit if mark else "other" if known else None
        found.append((at, number.value, role, mark.join if mark else "alone"))
    return found


def _explained_by_numbers(row: Encoded) -> bool:
    example = row.example
    ranks = [
        example.sizes.rank(value, "seats" if role == "seats" else "employees")
        for _, value, role, _ in _numbers(*row)
        if role in ("seats", "employees")
    ]
    joined = any(mark.join != "alone" for mark in example.counts or ())
    return joined or max([_field_rank(example), *ranks]) == _segment(example)
