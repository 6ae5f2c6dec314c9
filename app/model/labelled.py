"""Reads a file of labelled leads, or of labelled pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from app.files import Row, read_rows
from app.files.columns import mapped, survey
from models.labels import Example, LabelError, read_example
from models.matching import LabelledPair, read_pair
from pipeline.policy import Policy


def read_labelled(
    files: Sequence[Path], columns: dict[str, str], policy: Policy
) -> tuple[list[Example], list[LabelledPair]]:
    """Raises LabelError at the first bad row, since figures from part of a file would mislead."""
    examples, pairs = [], []
    for file in files:
        survey(file, columns)
        for row in mapped(read_rows(file), columns):
            try:
                if row.problem:
                    raise LabelError(row.problem)
                if "same" in row.fields:
                    pairs.append(read_pair(_as_pair(row)))
                else:
                    examples.append(read_example(row.fields, policy.questions, policy.sizes))
            except ValueError as error:
                raise LabelError(f"{file}: row {row.number}: {error}") from None
    if not pairs and not any(example.labels for example in examples):
        raise LabelError(
            f"No row has a label. Name a column after a question ({', '.join(policy.questions)}), "
            "or say which one is meant with --map 'HEADER=QUESTION'."
        )
    if examples and not any(example.lead.message or example.lead.company for example in examples):
        raise LabelError("No row has a message. Say which column holds it with --map 'HEADER=message'.")
    return examples, pairs


def _as_pair(row: Row) -> dict[str, Any]:
    """A table has the columns a_name, b_name and so on."""
    same = row.fields["same"]
    if isinstance(same, str):
        same = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}.get(same.lower(), same)
    sides = {
        side: row.fields.get(side) or {h[2:]: value for h, value in row.fields.items() if h.startswith(f"{side}_")}
        for side in "ab"
    }
    return row.fields | sides | {"same": same}
