"""Scores the duplicate matcher on labelled pairs, then beside Splink on Splink's own sample data.

    pip install -e '.[bench]'
    python benchmarks/matching.py DATA

DATA holds `leads/pairs.jsonl` and `public/splink_fake_1000/fake_1000.csv`.
"""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import combinations, groupby
from pathlib import Path
from timeit import timeit

import click
import pyarrow
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
from splink.comparison_library import EmailComparison, ForenameSurnameComparison, NameComparison

from models.matching import LabelledPair, Matcher, match_keys, read_pairs, same_mailbox, score_pairs
from pipeline.normalising import normalise

PRECISION = 0.99
COLUMNS = ("first_name", "surname", "email")

Record = dict[str, str | None]
Scores = dict[tuple[int, int], float]
"""For pairs of positions in the list of records. Higher means more alike."""


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    matcher = Matcher.starter()
    with (data / "leads/pairs.jsonl").open(encoding="utf-8") as lines:
        report_on_pairs(matcher, read_pairs(map(json.loads, lines)))
    with (data / "public/splink_fake_1000/fake_1000.csv").open(encoding="utf-8", newline="") as lines:
        report_beside_splink(matcher, list(csv.DictReader(lines)))


def report_on_pairs(matcher: Matcher, pairs: Sequence[LabelledPair]) -> None:
    report = score_pairs(matcher, pairs)
    print(f"{report.duplicates.pairs} duplicates and {report.different.pairs} pairs of different people")
    print(f"  different people merged        {report.wrong_merges}")
    print(f"  different people reviewed      {report.different.reviewed}")
    print(f"  duplicates merged              {report.merged:.1%}")
    print(f"  duplicates merged or reviewed  {report.merged_or_reviewed:.1%}")
    print(f"  calibration error              {report.calibration_error:.3f}")
    seconds = timeit(lambda: [matcher.compare(pair.a, pair.b) for pair in pairs], number=20) / (20 * len(pairs))
    print(f"  one comparison, cached         {seconds * 1e6:.0f} µs")


def report_beside_splink(matcher: Matcher, rows: list[dict[str, str]]) -> None:
    # Row order gives the answer away, so sort by what both matchers may see.
    rows = sorted(rows, key=lambda row: [row[column] for column in COLUMNS])
    records: list[Record] = [{column: row[column].strip() or None for column in COLUMNS} for row in rows]
    people = [row["cluster"] for row in rows]
    contenders = {"Leadgate, pairs that share a match key": leadgate_scores(matcher, records, blocked=True)}
    contenders["Leadgate, all pairs"] = leadgate_scores(matcher, records, blocked=False)
    for names in ("apart", "together"):
        for blocked, pairs in ((True, "blocked"), (False, "all pairs")):
            label = f"Splink {version('splink')}, names {names}, {pairs}"
            contenders[label] = splink_scores(records, names_together=names == "together", blocked=blocked)

    print(f"\nRecall at {PRECISION:.0%} precision on {len(records)} records, from names and e-mail address")
    for label, scores in contenders.items():
        print(f"  {label:45}{recall_at_precision(scores, people):.1%}  of {len(scores):,} pairs scored")


def leadgate_scores(matcher: Matcher, records: Sequence[Record], *, blocked: bool) -> Scores:
    """The shipped weights, which never saw this data, and no counts of how common a value is."""
    contacts = [
        normalise({"first_name": record["first_name"], "last_name": record["surname"], "email": record["email"]})
        for record in records
    ]
    filed = defaultdict(list)
    for position, contact in enumerate(contacts):
        for key in match_keys(contact) if blocked else ("all",):
            filed[key].append(position)
    candidates = {pair for positions in filed.values() for pair in combinations(positions, 2)}
    return {
        (a, b): 1.0 if same_mailbox(contacts[a], contacts[b]) else matcher.compare(contacts[a], contacts[b]).probability
        for a, b in candidates
    }


def splink_scores(records: Sequence[Record], *, names_together: bool, blocked: bool) -> Scores:
    """The usual recipe: library comparisons with term frequencies, u by sampling and m by EM, on this very data."""
    names = (
        [ForenameSurnameComparison("first_name", "surname", forename_surname_concat_col_name="full_name")]
        if names_together
        else [NameComparison("first_name"), NameComparison("surname")]
    )
    settings = SettingsCreator(
        link_type="dedupe_only",
        comparisons=[*names, EmailComparison("email")],
        blocking_rules_to_generate_predictions=[block_on(column) for column in COLUMNS] if blocked else ["1=1"],
    )
    table = pyarrow.Table.from_pylist(
        [
            {"unique_id": position, "full_name": f"{record['first_name']} {record['surname']}", **record}
            for position, record in enumerate(records)
        ]
    )
    linker = Linker(DuckDBAPI().register(table), settings, log_level="ERROR")
    sure_rules = [block_on("first_name", "surname"), block_on("email")]
    linker.training.estimate_probability_two_random_records_match(sure_rules, recall=0.7)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for rule in sure_rules:
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    predictions = linker.inference.predict().as_duckdbpyrelation()
    return {(a, b): weight for a, b, weight in predictions.select("unique_id_l, unique_id_r, match_weight").fetchall()}


def recall_at_precision(scores: Scores, people: Sequence[str]) -> float:
    """The best recall of any threshold that is precise enough. A true pair that was never scored is missed."""
    true_pairs = sum(count * (count - 1) // 2 for count in Counter(people).values())
    accepted = right = best = 0
    for tied in _by_falling_score(scores):
        accepted += len(tied)
        right += sum(people[a] == people[b] for a, b in tied)
        if right >= PRECISION * accepted:
            best = right
    return best / true_pairs


def _by_falling_score(scores: Scores) -> Iterable[list[tuple[int, int]]]:
    """No threshold can part pairs with one score, so they come together."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return (list(tied) for _, tied in groupby(ranked, key=scores.__getitem__))


if __name__ == "__main__":
    main()
