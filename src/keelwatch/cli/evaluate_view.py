"""An evaluation, laid out for a terminal."""

import textwrap
from typing import TYPE_CHECKING

from keelwatch.cli.terminal import console, print_table, say
from keelwatch.support.words import listing

if TYPE_CHECKING:
    from keelwatch.evaluation import Evaluation
    from keelwatch.evaluation.metrics import Confusion
    from keelwatch.evaluation.tables import Table

_GAP = 3
"""Characters between two columns."""


def show_evaluation(evaluation: Evaluation) -> None:
    """Print the figures, the confusion matrices and the mistakes."""
    from keelwatch.evaluation import tables

    say(f"{evaluation.scope}.")
    for name, found in evaluation.methods.items():
        say(f" {found.statement}", lead=tables.introduced(name))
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


def _show_alarms(evaluation: Evaluation) -> None:
    """Every method's confusion matrix of verdicts, as one column of a table."""
    names, matrices = list(evaluation.everyone), [found.detection.confusion for found in evaluation.everyone.values()]
    rows = [
        (truth, *(f"{matrix.counts[row][1]}/{total}" for matrix in matrices))
        for row, (truth, total) in enumerate(evaluation.counts.items())
    ]
    _print_wide("With an alarm", names, rows)


def _show_table(table: Table) -> None:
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


def _show_matrix(confusion: Confusion) -> None:
    """Columns are numbered after the rows, as faults' names are too wide to stand side by side."""
    size = len(confusion.truths)
    columns = [*map(str, range(1, size + 1)), *confusion.answers[size:]]
    rows = [
        (f"{number:>{len(str(size))}} {truth}", *(str(cell or ".") for cell in cells))
        for number, (truth, cells) in enumerate(zip(confusion.truths, confusion.counts, strict=True), 1)
    ]
    say()
    print_table(("", *columns), rows, right=columns)
