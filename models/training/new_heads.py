"""Starts the head of a new question at the centres of its examples, which saves most of the first epoch."""

from typing import cast

import torch

from models.labels import Example
from models.local.network import Network, PooledHead, Stage, head_key
from models.local.text import TextEncoder

EXAMPLES_PER_OPTION = 16
SHARPNESS = 8.0


@torch.no_grad()
def start_head(network: Network, text: TextEncoder, name: str, options: tuple[str, ...], train: list[Example]) -> None:
    network.eval()
    by_option = [[e for e in train if e.labels.get(name) == option][:EXAMPLES_PER_OPTION] for option in options]
    features = [torch.stack([_mean_states(network, text, example) for example in group]) for group in by_option]
    centres = torch.stack([group.mean(0) for group in features])
    for at, stage in enumerate(network.stages):
        middle = centres[:, at].mean(0)
        towards = centres[:, at] - middle
        spread = (torch.cat(features)[:, at] - middle).norm(dim=-1).mean()
        head = cast(PooledHead, cast(Stage, stage).heads.pooled[head_key(name, options)])
        head.score.weight.copy_(SHARPNESS * towards / (towards.norm(dim=-1, keepdim=True) * spread + 1e-6))
        head.score.bias.copy_(-head.score.weight @ middle)


def _mean_states(network: Network, text: TextEncoder, example: Example) -> torch.Tensor:
    """At each exit, what a head that attends to all tokens alike would see."""
    state, means = torch.tensor([text.encode(example.lead).windows[0].ids]), []
    for stage in network.stages:
        state = stage(state)[0]
        means.append(state[0].mean(0))
    return torch.stack(means)
