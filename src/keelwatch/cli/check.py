"""`keelwatch check`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.display import show_result
from keelwatch.cli.terminal import note, print_json
from keelwatch.errors import UsageError
from keelwatch.support.words import count

EXIT_CODES = {"fault": 1, "error": 2, "inconclusive": 3, "healthy": 0}
"""In order of precedence over many logs."""


@click.command("check")
@click.argument("arguments", metavar="[MODEL] LOG...", nargs=-1, required=True, type=Path)
@shared.vehicle
@shared.as_json
@click.option("--report", type=Path, metavar="PATH", help="Write an HTML page; for many logs, an index too.")
@click.option("--summary", type=Path, metavar="PATH", help="Write a row per log as CSV or Parquet.")
@click.option("--timeline", type=Path, metavar="PATH", help="Write scores as CSV or Parquet.")
@click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Processes to use; all cores by default.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@shared.reading
def command(
    arguments: Sequence[Path],
    vehicle: Path | None,
    as_json: bool,
    report: Path | None,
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
    from keelwatch.support.files import protect_inputs

    model_path, logs = shared.split_model(arguments, **reading)
    model = shared.load_checker(model_path, vehicle, **reading)
    fleet = Fleet(logs, report=report, timelines=timeline is not None)
    outputs = [*fleet.pages, *filter(None, (summary, timeline))]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UsageError("--report, --summary and --timeline would write the same file. Give each its own name.")
    # Pages are looked up in a set first, since comparing each with every log is too slow for a large fleet.
    inputs = [*filter(None, (model_path, vehicle)), *fleet.paths]
    taken = {path.resolve() for path in inputs} if outputs else set()
    for output in outputs:
        if output in (report, summary, timeline) or output.resolve() in taken:
            protect_inputs(output, inputs)

    outcomes = []
    for outcome in fleet.check(model, jobs=jobs, scheduler=scheduler):
        outcomes.append(outcome)
        if as_json:
            print_json(outcome.result)
        elif outcome.result["verdict"] != "error":
            show_result(outcome.result)
        if outcome.error:
            note(f"error: {outcome.error}")
    verdicts = Counter(outcome.result["verdict"] for outcome in outcomes)
    if len(outcomes) > 1:
        tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in EXIT_CODES if verdicts[verdict])
        note(f"Checked {count(len(outcomes), 'log')}: {tally}.")
    if report and (fleet.index or not outcomes[0].error):
        note(f"Wrote {fleet.index or report}")
    verdicts["error"] = sum(outcome.error is not None for outcome in outcomes)

    if summary or timeline:
        from keelwatch.fleet.tables import summary_table, timeline_table
        from keelwatch.support.tables import write_table

        if summary:
            write_table(summary_table(outcomes), summary)
            note(f"Wrote {summary}")
        if timeline and any(outcome.timeline for outcome in outcomes):
            write_table(timeline_table(outcomes), timeline)
            note(f"Wrote {timeline}")
    sys.exit(next(code for verdict, code in EXIT_CODES.items() if verdicts[verdict]))
