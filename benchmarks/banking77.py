"""Trains BANKING77's intents as a custom 77-way question with `leadgate model train`, and scores its test set.

    python benchmarks/banking77.py DATA [--epochs 4]

DATA holds `public/banking77/`. The model is thrown away afterwards.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--epochs", default=4)
def main(data: Path, epochs: int) -> None:
    files = data / "public" / "banking77"
    options = {name: name.replace("_", " ") for name in json.loads((files / "categories.json").read_text())}
    question = {"type": "choice", "ask": "What does the customer need?", "options": options}
    with tempfile.TemporaryDirectory() as scratch:
        policy, model = Path(scratch, "policy.yaml"), Path(scratch, "model")
        policy.write_text(json.dumps({"version": 1, "questions": {"category": question}}, indent=2))
        leadgate = [Path(sys.executable).with_name("leadgate"), "model"]
        common = ["--map", "text=message", "--policy", policy, "--data-dir", scratch]

        started = time.perf_counter()
        subprocess.run(
            [*leadgate, "train", files / "train.csv", f"--epochs={epochs}", "--out", model, *common], check=True
        )
        print(f"Trained in {(time.perf_counter() - started) / 60:.0f} minutes")
        report = subprocess.check_output([*leadgate, "eval", files / "test.csv", "--model", model, "--json", *common])
    [scored] = [one for one in json.loads(report)["questions"] if one["question"] == "category"]
    f1, accuracy = scored["macro_f1"], scored["accuracy"]["value"]
    print(f"macro-F1 {f1:.1%}, accuracy {accuracy:.1%}, on {scored['labelled']} queries")


if __name__ == "__main__":
    main()
