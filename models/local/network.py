"""The network in torch, for training, export and GPUs. Serving on a CPU never imports this."""

from itertools import pairwise
from pathlib import Path
from zlib import crc32

import safetensors.torch
import torch
import torch.nn.functional as F
import transformers
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from models.local.bundle import JOINS, ROLES, Manifest


class PooledHead(nn.Module):
    """Attends to the tokens that bear on one question, and scores its options."""

    def __init__(self, width: int, options: int) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.zeros(width))
        self.score = nn.Linear(width, options)

    def pool(self, hidden: Tensor, padding: Tensor | None) -> Tensor:
        attention = (hidden * self.query).sum(-1)
        if padding is not None:
            attention = attention.masked_fill(padding, -torch.inf)
        return (attention.softmax(-1).unsqueeze(-1) * hidden).sum(1)

    def forward(self, hidden: Tensor, padding: Tensor | None) -> Tensor:
        logits: Tensor = self.score(self.pool(hidden, padding))
        return logits


class Heads(nn.Module):
    """All the heads of one exit."""

    def __init__(self, width: int, heads: dict[str, tuple[str, ...]]) -> None:
        super().__init__()
        self.pooled = nn.ModuleDict({head_key(*head): PooledHead(width, len(head[1])) for head in heads.items()})
        # Reads each token with its two neighbours. Only the rows of numbers are used.
        self.numbers = nn.Sequential(
            nn.Conv1d(width, 48, kernel_size=3, padding=1), nn.GELU(), nn.Conv1d(48, len(ROLES) + len(JOINS), 1)
        )

    def forward(self, hidden: Tensor, padding: Tensor | None = None) -> tuple[Tensor, ...]:
        """The logits of each token as a number, then those of each pooled head."""
        numbers = self.numbers(hidden.transpose(1, 2)).transpose(1, 2)
        return numbers, *(head(hidden, padding) for head in self.pooled.values())


class Stage(nn.Module):
    """The layers from one exit to the next. The first stage takes token ids, the others a hidden state."""

    def __init__(self, embeddings: nn.Module | None, layers: nn.ModuleList, heads: Heads) -> None:
        super().__init__()
        self.embeddings, self.layers, self.heads = embeddings, layers, heads

    def forward(self, state: Tensor, padding: Tensor | None = None) -> tuple[Tensor, ...]:
        """The hidden state, then the logits of the heads."""
        hidden = self.embeddings(state) if self.embeddings else state
        attend = None if padding is None else ~padding[:, None, None, :]
        for layer in self.layers:
            hidden = layer(hidden, attend)
        return hidden, *self.heads(hidden, padding)


class Network(nn.Module):
    def __init__(self, manifest: Manifest, base: Path, weights: bytes | None = None) -> None:
        """Heads that `weights` lacks start untrained."""
        super().__init__()
        encoder = load_encoder(base)
        adapter = LoraConfig(
            r=manifest.rank, lora_alpha=2 * manifest.rank, target_modules=["query", "key", "value", "dense"]
        )
        inject_adapter_in_model(adapter, encoder)
        self.stages = nn.ModuleList(
            Stage(
                encoder.embeddings if first == 0 else None,
                encoder.encoder.layer[first:last],
                Heads(encoder.config.hidden_size, manifest.heads),
            )
            for first, last in pairwise([0, *(stop.layer for stop in manifest.exits)])
        )
        if weights:
            self.load_state_dict(safetensors.torch.load(weights), strict=False)

    def forward(self, ids: Tensor, padding: Tensor) -> list[list[Tensor]]:
        """The logits of the heads at every exit."""
        state, exits = ids, []
        for stage in self.stages:
            state, *logits = stage(state, padding)
            exits.append(logits)
        return exits

    def trained_weights(self) -> bytes:
        trained = {name: p.detach().cpu().half() for name, p in self.named_parameters() if p.requires_grad}
        return safetensors.torch.save(trained)

    def merged(self) -> "Network":
        """Folds the adapter into the base weights, for inference only."""
        for module in self.modules():
            if isinstance(module, LoraLinear):
                module.merge()
        return self.eval()


def head_key(name: str, options: tuple[str, ...]) -> str:
    """A question whose options have changed gets a new head."""
    return f"{name.replace('.', '-')}-{crc32(repr(options).encode()):08x}"


def load_encoder(base: Path) -> transformers.BertModel:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Dropout on attention would rule out the fused kernel.
    return transformers.BertModel.from_pretrained(base, add_pooling_layer=False, attention_probs_dropout_prob=0.0)


def pad(sequences: list[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids as one tensor, and the mask of their padding."""
    longest = max(map(len, sequences))
    ids = torch.stack([F.pad(torch.tensor(ids), (0, longest - len(ids)), value=-1) for ids in sequences]).to(device)
    return ids.clamp(min=0), ids < 0
