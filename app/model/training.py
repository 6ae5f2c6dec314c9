"""Makes a new model from labels, and shows how it compares with the one before."""

from msgspec.structs import replace

from app.cli.terminal import err, progress_bar, say
from app.model.figures import duplicate_bars, print_before_and_after, print_pairs
from models.labels import Example
from models.local.bundle import Bundle
from models.local.engines import best_engine
from models.local.model import LocalModel
from models.matching import LabelledPair, cross_validate, fit, score_pairs
from pipeline.policy import Policy


def served(bundle: Bundle) -> LocalModel:
    with err.status("Loading the model"):
        return LocalModel(bundle, best_engine(bundle, say))


def trained(examples: list[Example], start: Bundle | None, policy: Policy, epochs: int) -> Bundle:
    from models.training.plan import plan
    from models.training.train import train

    planned = plan(examples, policy.questions, start.manifest if start else None)
    for note in (*planned.notes, f"Training on {len(planned.train):,} leads, with {len(planned.held_out):,} held out."):
        say(note)
    before = served(start) if start else None
    with progress_bar() as bar:
        task = bar.add_task("Training", total=None)
        after = train(planned, before, epochs, say, lambda done, total: bar.update(task, completed=done, total=total))
    print_before_and_after("Your held-out labels", planned.held_out, before, after, policy)
    print_before_and_after(
        "Held-out starter leads: is anything forgotten?", planned.starter_held_out, before, after, policy
    )
    return after.bundle


def with_fitted_matcher(pairs: list[LabelledPair], bundle: Bundle, policy: Policy) -> Bundle:
    bars = duplicate_bars(policy)
    before, after = score_pairs(bundle.matcher, pairs, *bars), cross_validate(bundle.matcher, pairs, *bars)
    print_pairs(f"{len(pairs):,} pairs", {"before": before, "after, cross-validated": after})
    return Bundle(replace(bundle.manifest, matcher=fit(pairs, bundle.matcher)), bundle.weights)
