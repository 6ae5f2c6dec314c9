"""The training loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import get_linear_schedule_with_warmup

from models.labels import Example
from models.local.network import Network, pad
from models.local.text import TextEncoder
from models.training.augment import epoch_of
from models.training.loss import Encoded, Targets, loss

BATCH = 16
HEAD_RATE = 2e-3


def fit(
    network: Network,
    heads: dict[str, tuple[str, ...]],
    text: TextEncoder,
    epochs: list[list[Example]],
    rate: float,
    progress: Callable[[int, int], None],
) -> None:
    """Trains `network` in place on each list of examples in turn. `progress` hears of steps done and steps in all."""
    random = Random(len(epochs))
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).train()
    batches = [batch for examples in epochs for batch in _batches(epoch_of(examples, random), text, random)]

    trained = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for name, p in trained if ".heads." not in name], "lr": rate},
            {"params": [p for name, p in trained if ".heads." in name], "lr": HEAD_RATE},
        ],
        fused=True,
    )
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 20, len(batches))
    for step, batch in enumerate(batches, 1):
        with _quickest_arithmetic(device):
            exits = network(*pad([row.window.ids for row in batch], device))
        exits = [[scores.float() for scores in logits] for logits in exits]
        torch.autograd.backward(loss(exits, Targets(batch, heads, device)))
        torch.nn.utils.clip_grad_norm_([p for _, p in trained], 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        progress(step, len(batches))
    network.cpu().eval()


@contextmanager
def _quickest_arithmetic(device: torch.device) -> Iterator[None]:
    """bfloat16 halves the time on processors that have it, but only without the fused attention, which it slows."""
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        with torch.autocast("cpu", torch.bfloat16), sdpa_kernel(SDPBackend.MATH):
            yield
    else:
        yield


def _batches(examples: list[Example], text: TextEncoder, random: Random) -> list[list[Encoded]]:
    """Examples of like length share a batch, so that little time goes into padding."""
    rows = [Encoded(example, text.encode(example.lead).windows[0]) for example in examples]
    rows.sort(key=lambda row: len(row.window.ids) + random.uniform(0, 3))
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    random.shuffle(batches)
    return batches
