"""`keelwatch check`."""

from pathlib import Path
from typing import Annotated

import typer

from keelwatch.cli import options as shared
from keelwatch.cli.display import show_result
from keelwatch.cli.terminal import note, print_json
from keelwatch.errors import KeelwatchError

EXIT_CODES = {"fault": 1, "error": 2, "inconclusive": 3, "healthy": 0}
"""In order of precedence over many logs."""


def command(
    model_path: shared.ModelPath,
    logs: shared.Logs,
    as_json: shared.Json = False,
    timeline: Annotated[Path | None, typer.Option(metavar="PATH", help="Write scores as CSV or Parquet.")] = None,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
) -> None:
    """Check logs against a model. Exits 0 healthy, 1 fault, 2 error, 3 inconclusive."""
    import polars as pl

    from keelwatch.files import protect_inputs
    from keelwatch.logs import find_logs
    from keelwatch.tables import write_table

    model, paths = shared.load_model(model_path, rate=rate, time=time, time_unit=time_unit), find_logs(logs)
    protect_inputs(timeline, [model_path, *paths])
    verdicts, timelines = set(), []
    for path in paths:
        try:
            result = model.check(path)
        except KeelwatchError as error:
            note(f"error: {error}")
            verdicts.add("error")
            continue
        verdicts.add(result.verdict)
        (print_json if as_json else show_result)(result.to_dict())
        if timeline:
            rows = pl.DataFrame(vars(result.timeline), nan_to_null=True)
            timelines.append(rows.with_columns(log=pl.lit(result.log.name)))
    if timeline and timelines:
        write_table(pl.concat(timelines), timeline)
    raise typer.Exit(next(code for verdict, code in EXIT_CODES.items() if verdict in verdicts))
