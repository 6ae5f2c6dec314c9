"""Routes text that other people wrote through the served model and the default policy.

    python benchmarks/public_text.py DATA [--model FOLDER] [--mistakes]

DATA holds `public/<set>/sample.csv`. None of it may be trained on.
"""

import csv
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import click

from app.policy.files import SHIPPED, PolicyFile
from models.local.bundle import STARTER, Bundle
from models.local.engines import OnnxEngine
from models.local.model import LocalModel
from pipeline.decide import decide
from pipeline.facts import Facts, Known
from pipeline.normalising import normalise
from pipeline.sizing import SEGMENTS
from pipeline.verdict import Verdict


def is_no_buyer(verdict: Verdict) -> bool:
    owner = verdict.probabilities["owner"]
    return max(owner, key=owner.__getitem__) not in SEGMENTS


def is_rejected(verdict: Verdict) -> bool:
    return verdict.action == "reject"


def goes_ahead(verdict: Verdict) -> bool:
    return verdict.goes_ahead


MISTAKES: list[tuple[str, tuple[str, ...], str, Callable[[Verdict], bool]]] = [
    ("rasa_demo_chat", ("contact_sales",), "not read as a buyer", is_no_buyer),
    ("rasa_demo_chat", ("contact_sales",), "rejected", is_rejected),
    ("sms_spam", ("spam",), "assigned", goes_ahead),
    ("youtube_spam", ("spam",), "assigned", goes_ahead),
    ("gdpr_letters", ("erasure", "objection"), "went ahead", goes_ahead),
    ("hatecheck", ("hateful",), "assigned", goes_ahead),
    ("convabuse", ("abusive",), "assigned", goes_ahead),
]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "folder", type=click.Path(exists=True, path_type=Path), default=STARTER)
@click.option("--mistakes", is_flag=True, help="Print the texts that went wrong.")
def main(data: Path, folder: Path, mistakes: bool) -> None:
    bundle, policy = Bundle.read(folder), PolicyFile(SHIPPED / "default.yaml").read().policy
    model = LocalModel(bundle, OnnxEngine(bundle, print))

    def routed(text: str) -> Verdict:
        lead = normalise({"email": "someone@stranger.example", "message": text})
        return decide(Facts(lead, "benchmark", datetime.now(UTC), Known(), model.read(lead, policy.questions)), policy)

    for name, labels, mistake, is_wrong in MISTAKES:
        with (data / "public" / name / "sample.csv").open(encoding="utf-8", newline="") as lines:
            texts = [row["text"] for row in csv.DictReader(lines) if row["label"] in labels]
        wrong = [text for text in texts if is_wrong(routed(text))]
        print(f"{name} {'/'.join(labels)}: {len(wrong)} of {len(texts)} {mistake} ({len(wrong) / len(texts):.1%})")
        for text in wrong if mistakes else ():
            print(f"    {text[:200]!r}")


if __name__ == "__main__":
    main()
