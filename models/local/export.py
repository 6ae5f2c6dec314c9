"""Exports a model to ONNX int8, a file per stage. Run as a child process: `export BUNDLE BASE TARGET`."""

import shutil
import sys
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from models.local.bundle import Bundle
from models.local.network import Network


def export(bundle: Bundle, base: Path, target: Path) -> None:
    target.mkdir()
    shutil.copyfile(base / "tokenizer.json", target / "tokenizer.json")
    network = Network(bundle.manifest, base, bundle.weights).merged()
    state = torch.arange(8).unsqueeze(0)
    for number, stage in enumerate(network.stages):
        full = target / "full.onnx"
        torch.onnx.export(
            stage,
            (state,),
            full,
            input_names=["state"],
            output_names=["hidden", "numbers", *bundle.manifest.heads],
            dynamic_axes={name: {1: "tokens"} for name in ("state", "hidden", "numbers")},
            dynamo=False,
        )
        graph = onnx.load(full)
        quantize_dynamic(
            graph,
            target / f"stage-{number}.onnx",
            op_types_to_quantize=["MatMul", "Gather"],
            nodes_to_exclude=[node.name for node in graph.graph.node if "/heads/" in node.name],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # With all 8 bits, sums overflow on processors that lack VNNI.
        )
        full.unlink()
        with torch.no_grad():
            state = stage(state)[0]


if __name__ == "__main__":
    source, base, target = map(Path, sys.argv[1:])
    export(Bundle.read(source), base, target)
