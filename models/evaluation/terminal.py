"""The report as tables in a terminal, from 80 columns up."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from models.evaluation import wording
from models.evaluation.report import PolicyReport, QuestionReport, Report
from models.evaluation.shares import Share
from models.evaluation.wording import NOTHING, decimal, out_of, percent, threshold

MOST_LISTED = 10


def print_report(report: Report, console: Console) -> None:
    for part in _parts(report, console.width):
        console.print(part)
        console.line()


def _parts(report: Report, width: int) -> Iterator[RenderableType]:
    yield _text(
        f"{report.leads:,} leads, {report.failed:,} failed calls. "
        f"Model {report.model_version or 'unnamed'}, policy {report.policy_version}."
    ) + Text("\nRanges are 95% intervals. A failed call counts as neither right nor wrong.", "dim")
    if report.first_error:
        yield _text(f"The first failure: {report.first_error}", "red")
    yield _heading("The policy as a whole")
    yield from _policy(report.policy, width)
    yield _heading("Questions")
    yield _overview(report)
    for question in report.questions:
        if question.accuracy.total:
            yield _heading(f"{question.question}: {question.ask}")
            yield from _question(question, report.wanted_precision)


def _policy(policy: PolicyReport, width: int) -> Iterator[RenderableType]:
    table = _table("outcome", "leads", "share", "failed")
    for title, share, failed in (
        ("Routed with no LLM or person", policy.automatic, f"{policy.failed:,}"),
        ("  and routed right", policy.automatic_precision, ""),
    ):
        table.add_row(title, out_of(share), _share(share), failed)
    kinds = wording.mistake_kinds(policy)
    for title, mistakes, is_false_approval in kinds:
        style = "bold red" if is_false_approval and mistakes.leads else None
        table.add_row(title, out_of(mistakes.share), _share(mistakes.share), f"{mistakes.failed:,}", style=style)
    yield table

    table = _table("route", "leads", "share", "right", "precision")
    for route in policy.routes:
        leads = f"{route.leads.count:,}", percent(route.leads.value)
        table.add_row(_text(wording.route_name(route)), *leads, out_of(route.precision), _share(route.precision))
    if policy.routes:
        yield table

    for title, mistakes, _ in kinds:
        if mistakes.leads and mistakes is not policy.harmless_buyers_without_owner:
            lines = [Text(f"{title}, by place in the file", "bold")]
            for lead in mistakes.leads[:MOST_LISTED]:
                lines.append(_text(f"{lead.position:>6}  {lead.rule}: ") + _text(lead.excerpt, "dim"))
                lines[-1].truncate(width, overflow="ellipsis")
            if more := mistakes.leads[MOST_LISTED:]:
                lines.append(Text(f"        and {len(more):,} more, listed by --json and --html", "dim"))
            yield Text("\n").join(lines)


def _overview(report: Report) -> Table:
    table = _table("question", "labels", "failed", "no answer", "accuracy", "macro-F1", "ECE")
    for q in report.questions:
        counts = (f"{count:,}" for count in (q.labelled, q.failed, q.unanswered))
        accuracy = wording.why_unscored(q) or _share(q.accuracy)
        table.add_row(_text(q.question), *counts, accuracy, decimal(q.macro_f1), decimal(q.calibration_error))
    return table


def _question(question: QuestionReport, wanted: float) -> Iterator[RenderableType]:
    if sure := question.above_threshold:
        lines = _table("against the policy's thresholds", "leads", "share")
        lines.add_row("Above their threshold", out_of(sure.coverage), _share(sure.coverage))
        lines.add_row("  and right", out_of(sure.precision), _share(sure.precision))
        yield lines

    table = _table("option", "labels", "failed", "precision", "recall")
    for o in question.options:
        table.add_row(_text(o.option), f"{o.labelled:,}", f"{o.failed:,}", _share(o.precision), _share(o.recall))
    yield table

    if len(question.options) <= wording.LARGEST_MATRIX:
        yield _matrix(question)
    elif confusions := wording.top_confusions(question):
        table = _table("most confused: label → answer", "leads")
        for label, answer, leads in confusions:
            table.add_row(_text(f"{label} → {answer}"), f"{leads:,}")
        yield table
    yield _suggestions(question, wanted)


def _matrix(question: QuestionReport) -> Table:
    """Columns go by number, since eight names would not fit across."""
    options = [option.option for option in question.options]
    table = _table("label ↓  answer →", *(f"({number})" for number in range(1, len(options) + 1)))
    for number, label in enumerate(options, 1):
        row = question.confusion.get(label, {})
        cells = (Text(f"{row[a]:,}", "bold" if a == label else "") if a in row else Text("·", "dim") for a in options)
        table.add_row(_text(f"({number}) {label}"), *cells)
    return table


def _suggestions(question: QuestionReport, wanted: float) -> Table:
    table = _table("threshold", "now", f"for {wanted * 100:g}% precision", "coverage", "recall")
    for option in question.options:
        s = option.suggestion
        if s.coverage and s.recall:
            cells = Text(f"above {threshold(s.above)}", "green"), percent(s.coverage.value), percent(s.recall.value)
        else:
            cells = Text(wording.why_no_threshold(s), "dim"), NOTHING, NOTHING
        table.add_row(_text(option.option), threshold(option.policy_above), *cells)
    return table


def _table(names: str, *figures: str) -> Table:
    """Where room runs out, names wrap and figures stay whole."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(names, overflow="fold")
    for header in figures:
        table.add_column(header, justify="right", no_wrap=True)
    return table


def _heading(title: str) -> Rule:
    return Rule(_text(title, "bold"), align="left", style="dim")


def _share(share: Share) -> Text:
    return Text.assemble(percent(share.value), (f" {wording.interval(share):>9}", "dim"))


def _text(text: str, style: str = "") -> Text:
    """For words that others wrote, in which neither markup nor an escape code may act."""
    return Text("".join(char if char.isprintable() else " " for char in text), style)
