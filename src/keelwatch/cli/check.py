"""`keelwatch check`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.display import show_result, verdict_sentence
from keelwatch.cli.terminal import abandon_output, note, print_json
from keelwatch.errors import KeelwatchError, UsageError
from keelwatch.support.files import PAGE, protect_inputs
from keelwatch.support.words import count

if TYPE_CHECKING:
    from keelwatch.fleet import Fleet, Outcome

EXIT_CODES = {"fault": 1, "error": 2, "inconclusive": 3, "healthy": 0}
"""In order of precedence over many logs."""


@click.command("check")
@click.argument("arguments", metavar="[MODEL] LOG...", nargs=-1, required=True, type=Path)
@shared.vehicle
@shared.as_json
@click.option("--report", metavar="PATH", help="Write an HTML page; for many logs or a folder, an index too.")
@click.option("--summary", type=Path, metavar="PATH", help="Write a row per log as CSV or Parquet.")
@click.option("--timeline", type=Path, metavar="PATH", help="Write scores as CSV or Parquet.")
@click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Processes to use; all cores by default.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@shared.reading
def command(
    arguments: Sequence[Path],
    vehicle: Path | None,
    as_json: bool,
    report: str | None,
    summary: Path | None,
    timeline: Path | None,
    jobs: int | None,
    scheduler: str | None,
    **reading: Any,
) -> None:
    """Check logs, or folders of them.

    With no MODEL it uses physics and the vehicle's geometry. A model from `keelwatch fit` finds smaller faults too.

    Exits 0 healthy, 1 fault, 2 error, 3 inconclusive.
    """
    from keelwatch.fleet import Fleet

    model_path, logs = shared.split_model(arguments, **reading)
    fleet = Fleet(logs, report=report, timelines=timeline is not None, model_file=model_path)
    _protect(fleet, [*filter(None, (model_path, vehicle)), *fleet.paths], summary, timeline)
    try:
        checker = shared.load_checker(model_path, vehicle, **reading)
    except KeelwatchError as error:
        fleet.withdraw(str(error))
        raise

    outcomes, is_heard = [], True
    for outcome in fleet.check(checker, jobs=jobs, scheduler=scheduler):
        outcomes.append(outcome)
        is_heard = _show(outcome, as_json=as_json) and is_heard
        if not (is_heard or report or summary or timeline):
            sys.exit(EXIT_CODES["error"])
    if len(outcomes) > 1:
        _show_tally(outcomes)
    if report and (fleet.index or not outcomes[0].error):
        note(f"Wrote {fleet.index or fleet.pages[0]}")
    if summary or timeline:
        _write_tables(outcomes, summary, timeline)

    found = {outcome.result["verdict"] for outcome in outcomes} if is_heard else {"error"}
    found |= {"error" for outcome in outcomes if outcome.error}
    sys.exit(next(code for verdict, code in EXIT_CODES.items() if verdict in found))


def _protect(fleet: Fleet, inputs: Sequence[Path], summary: Path | None, timeline: Path | None) -> None:
    """Refuse, before any work, outputs that would cost a file."""
    outputs = [(page, PAGE) for page in fleet.pages]
    if summary or timeline:
        from keelwatch.fleet.tables import SUMMARY, TIMELINE

        outputs += [(path, kind) for path, kind in ((summary, SUMMARY), (timeline, TIMELINE)) if path]
    if len({path.resolve() for path, _ in outputs}) < len(outputs):
        raise UsageError("--report, --summary and --timeline would write the same file. Give each its own name.")
    # Looked up in a set first, since comparing each page with every log is too slow for a large fleet.
    taken = {path.resolve() for path in inputs} if outputs else set()
    for path, kind in outputs:
        protect_inputs(path, inputs if path.resolve() in taken else (), kind)


def _show(outcome: Outcome, *, as_json: bool) -> bool:
    """Print an outcome, and say whether that worked. A closed pipe must not cost the files that were asked for."""
    if outcome.error:
        note(f"error: {outcome.error}")
    try:
        if as_json:
            print_json(outcome.result)
        elif outcome.result["verdict"] != "error":
            show_result(outcome.result)
            sys.stdout.flush()
    except OSError as error:
        abandon_output(error)
        return False
    return True


def _show_tally(outcomes: Sequence[Outcome]) -> None:
    """The worst news is said again, since it may have scrolled away."""
    verdicts = Counter(outcome.result["verdict"] for outcome in outcomes)
    tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in EXIT_CODES if verdicts[verdict])
    note(f"Checked {count(len(outcomes), 'log')}: {tally}.")
    if verdicts["fault"]:
        note(f"The worst is {verdict_sentence(min(outcomes, key=lambda outcome: outcome.rank).result)}")


def _write_tables(outcomes: Sequence[Outcome], summary: Path | None, timeline: Path | None) -> None:
    from keelwatch.fleet.tables import summary_table, timeline_table
    from keelwatch.support.tables import write_table

    for path, table in ((summary, summary_table), (timeline, timeline_table)):
        if path:
            write_table(table(outcomes), path)
            note(f"Wrote {path}")
