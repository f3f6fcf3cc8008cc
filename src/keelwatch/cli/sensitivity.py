"""`keelwatch sensitivity`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note, print_json, print_table, progress, say


@click.command("sensitivity", short_help="Measure the smallest faults that a model finds.")
@shared.model
@shared.logs
@click.option("--output", "-o", type=Path, metavar="NEW", help="Write a copy of the model whose reports show this.")
@click.option("--within", type=float, metavar="SECONDS", help="How soon a fault must be found.")
@shared.as_json
@shared.reading
def command(
    model_path: Path, logs: Sequence[Path], output: Path | None, within: float | None, as_json: bool, **reading: Any
) -> None:
    """Measure the smallest bias, drift and gain loss that a model finds, on healthy logs that it never saw."""
    from dataclasses import replace

    from keelwatch.logs import find_logs
    from keelwatch.model.model import load
    from keelwatch.report.misses import SENSITIVITY_HEADERS, sensitivity_rows, sensitivity_statement
    from keelwatch.sensitivity import measure_sensitivity
    from keelwatch.support.files import MODEL, protect_inputs

    model = shared.load_model(model_path, **reading)
    paths = find_logs(logs)
    protect_inputs(output, [model_path, *paths], MODEL)
    with progress() as update:
        sensitivity = measure_sensitivity(model, paths, within=within, progress=update)
    if output:
        # Saved before anything is printed, which can fail. Loaded afresh, since reading options given for these
        # logs must not replace the model's own.
        replace(load(model_path), sensitivity=sensitivity).save(output)
    if as_json:
        print_json(sensitivity)
    else:
        print_table(SENSITIVITY_HEADERS, sensitivity_rows(sensitivity), right=SENSITIVITY_HEADERS[1:])
        say(f"\n{sensitivity_statement(sensitivity)}")
    for text in sensitivity["notes"]:
        note(f"note: {text}")
    if output:
        note(f"Wrote {output}")
