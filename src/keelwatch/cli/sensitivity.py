"""`keelwatch sensitivity`."""

from pathlib import Path
from typing import Annotated

import typer

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note, print_json, print_table, progress, say


def command(
    model_path: shared.ModelPath,
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Healthy logs that the model never saw.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="NEW", help="Write a copy of the model whose reports show this."),
    ] = None,
    within: Annotated[float | None, typer.Option(metavar="SECONDS", help="How soon a fault must be found.")] = None,
    as_json: shared.Json = False,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
    decimal: shared.Decimal = None,
) -> None:
    """Measure the smallest bias, drift and gain loss that a model finds in each channel."""
    from dataclasses import replace

    from keelwatch.files import protect_inputs
    from keelwatch.logs import find_logs
    from keelwatch.model import load
    from keelwatch.report.misses import SENSITIVITY_HEADERS, sensitivity_rows, sensitivity_statement
    from keelwatch.sensitivity import measure_sensitivity

    model = shared.load_model(model_path, rate=rate, time=time, time_unit=time_unit, decimal=decimal)
    paths = find_logs(logs)
    protect_inputs(output, [model_path, *paths])
    with progress() as update:
        sensitivity = measure_sensitivity(model, paths, within=within, progress=update)
    if as_json:
        print_json(sensitivity)
    else:
        print_table(SENSITIVITY_HEADERS, sensitivity_rows(sensitivity), right=SENSITIVITY_HEADERS[1:])
        say(f"\n{sensitivity_statement(sensitivity)}")
    for text in sensitivity["notes"]:
        note(f"note: {text}")
    if output:
        # Loaded afresh, since reading options given for these logs must not replace the model's own.
        replace(load(model_path), sensitivity=sensitivity).save(output)
        note(f"Wrote {output}")
