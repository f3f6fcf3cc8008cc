"""`keelwatch evaluate`."""

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli import training
from keelwatch.cli.terminal import console, note, print_json, print_table, progress, say
from keelwatch.words import listing

if TYPE_CHECKING:
    from keelwatch.evaluation import Evaluation
    from keelwatch.evaluation.metrics import Confusion
    from keelwatch.evaluation.tables import Table

_GAP = 3
"""Characters between two columns."""


@click.command("evaluate")
@training.examples
@shared.repeatable("--method", metavar="NAME", says="residual (the default), gan-lenet, pca-entropy or all.")
@click.option("--peers/--no-peers", default=True, help="Run isolation forest, LOF and one-class SVM too.")
@click.option("--folds", type=click.IntRange(2), default=5, metavar="N", help="The most folds to make.")
@click.option("--report", type=Path, metavar="PATH", help="Write the comparison as an HTML page.")
@training.own
@training.budget
@training.learning
@shared.as_json
def command(
    healthy: Sequence[Path],
    faults: Sequence[str],
    labels: Path | None,
    preset: str | None,
    option: Sequence[str],
    method: Sequence[str],
    report: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Cross-validate on your own logs, and compare methods.

    It takes logs as `fit` does, and splits them by mission. --option METHOD.KEY=VALUE goes to one method alone.
    """
    from keelwatch.files import protect_inputs

    given = training.gather_examples(healthy, faults, labels)
    protect_inputs(report, given.paths)

    from keelwatch.evaluation.validation import chosen_methods, evaluate

    methods = chosen_methods(method or "residual")
    options = _by_method(training.method_options(preset, option), methods)
    with progress() as update:
        evaluation = evaluate(
            given.healthy, faults=given.examples, method=methods, options=options, progress=update, **arguments
        )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        _show(evaluation)
    for text in evaluation.notes:
        note(f"note: {text}")
    for name, reason in evaluation.failures.items():
        note(f"warning: {name} could not run. {reason}")
    for text in evaluation.warnings:
        note(f"warning: {text}")
    if report:
        note(f"Wrote {evaluation.report(report)}")
    if not evaluation.methods:
        sys.exit(2)


def _by_method(given: dict[str, Any], methods: list[str]) -> dict[str, dict[str, Any]]:
    """An option that names no method goes to each, but for the default one in company: it has no paper or preset."""
    options: dict[str, dict[str, Any]] = {}
    for text, value in given.items():
        named, _, key = text.rpartition(".")
        for name in [named.replace("_", "-")] if named else [m for m in methods if m != "residual"] or methods:
            options.setdefault(name, {})[key] = value
    return options


def _show(evaluation: "Evaluation") -> None:
    from keelwatch.evaluation import tables

    say(f"{evaluation.scope}.")
    for name, found in evaluation.methods.items():
        say(f" {found.statement}", lead=name)
    _heading("Detection", f"{tables.DETECTION} Brackets hold 95% intervals.")
    _show_table(tables.detection_table(evaluation))
    if evaluation.first_row:
        _show_alarms(evaluation)
    if evaluation.peers:
        say(f"\n{tables.PEER_TERMS}")
    if table := tables.diagnosis_table(evaluation):
        _heading("Diagnosis", tables.DIAGNOSIS)
        _show_table(table)
    for name, found in evaluation.methods.items():
        if found.diagnosis:
            _heading(f"Names given by {name}", "The truth runs down, and the answer across.")
            _show_matrix(found.diagnosis.confusion)
    say()
    for name, found in evaluation.methods.items():
        for kind, logs in tables.mistakes(found.outcomes).items():
            say(f" {listing(logs, 6)}", lead=f"{kind} ({name}):")


def _heading(title: str, remark: str) -> None:
    say(f" {remark}", lead=f"\n{title}.")


def _show_alarms(evaluation: "Evaluation") -> None:
    """Every method's confusion matrix of verdicts, as one column of a table."""
    names, matrices = list(evaluation.everyone), [found.detection.confusion for found in evaluation.everyone.values()]
    rows = [
        (truth, *(f"{matrix.counts[row][1]}/{total}" for matrix in matrices))
        for row, (truth, total) in enumerate(evaluation.counts.items())
    ]
    _print_wide("With an alarm", names, rows)


def _show_table(table: "Table") -> None:
    rows = [(measure.title, *(str(cell or "-") for cell in cells)) for measure, cells in table.rows.items()]
    _print_wide("", table.columns, rows)


def _print_wide(corner: str, methods: list[str], rows: list[tuple[str, ...]]) -> None:
    """A column for each method, in as many tables as it takes for no figure to be broken across lines."""
    titles, *columns = zip((corner, *(textwrap.fill(name, 12) for name in methods)), *rows, strict=True)
    parts: list[list[tuple[str, ...]]] = []
    for column in columns:
        if not parts or sum(map(_width, (*parts[-1], column))) > console().width + _GAP:
            parts.append([titles])
        parts[-1].append(column)
    for part in parts:
        headers, *body = zip(*part, strict=True)
        say()
        print_table(headers, body, right=headers[1:])


def _width(column: tuple[str, ...]) -> int:
    return _GAP + max(len(line) for cell in column for line in cell.splitlines())


def _show_matrix(confusion: "Confusion") -> None:
    """Columns are numbered after the rows, as faults' names are too wide to stand side by side."""
    size = len(confusion.truths)
    columns = [*map(str, range(1, size + 1)), *confusion.answers[size:]]
    rows = [
        (f"{number:>{len(str(size))}} {truth}", *(str(cell or ".") for cell in cells))
        for number, (truth, cells) in enumerate(zip(confusion.truths, confusion.counts, strict=True), 1)
    ]
    say()
    print_table(("", *columns), rows, right=columns)
