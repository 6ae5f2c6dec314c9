"""What runs the network: ONNX Runtime on a CPU, torch on a GPU."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from models.local.bundle import Bundle
from models.local.cache import base_folder, exported

Logits = list[NDArray[np.float32]]
"""Those of each token as a number, then those of each pooled head."""


class Engine(Protocol):
    tokenizer_file: Path

    def exits(self, ids: list[int]) -> Iterator[Logits]:
        """Runs as far as the next exit each time it is asked, so a caller that is sure saves the rest."""
        ...


class OnnxEngine:
    """Runs one lead at a time on one thread. Dynamic int8 scales per call, so a batch would move its leads' answers."""

    def __init__(self, bundle: Bundle, say: Callable[[str], None]) -> None:
        import onnxruntime

        folder = exported(bundle, say)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.tokenizer_file = folder / "tokenizer.json"
        session = partial(
            onnxruntime.InferenceSession,
            sess_options=options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # The fused kernel is slower than its two parts.
        )
        self._stages = [session(folder / f"stage-{number}.onnx") for number in range(len(bundle.manifest.exits))]

    def exits(self, ids: list[int]) -> Iterator[Logits]:
        state = np.array([ids], dtype=np.int64)
        for stage in self._stages:
            state, *logits = stage.run(None, {"state": state})
            yield [scores[0] for scores in logits]


class TorchEngine:
    def __init__(self, bundle: Bundle, device: str) -> None:
        from models.local.network import Network

        base = base_folder(bundle.manifest)
        self.tokenizer_file = base / "tokenizer.json"
        self._network = Network(bundle.manifest, base, bundle.weights).merged().requires_grad_(False).to(device)
        self._device = device

    def exits(self, ids: list[int]) -> Iterator[Logits]:
        import torch

        state = torch.tensor([ids], device=self._device)
        for stage in self._network.stages:
            state, *logits = stage(state)
            yield [scores[0].cpu().numpy() for scores in logits]


def best_engine(bundle: Bundle, say: Callable[[str], None]) -> Engine:
    return TorchEngine(bundle, "cuda") if _has_gpu() else OnnxEngine(bundle, say)


def prepare_engine(bundle: Bundle, say: Callable[[str], None]) -> None:
    """Does the slow part of `best_engine` ahead of time, and loads nothing."""
    if _has_gpu():
        base_folder(bundle.manifest)
    else:
        exported(bundle, say)


def _has_gpu() -> bool:
    # The device file is looked at first, since importing torch costs seconds and hundreds of megabytes.
    if not Path("/dev/nvidiactl").exists():
        return False
    import torch

    return torch.cuda.is_available()
