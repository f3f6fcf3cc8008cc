"""`keelwatch fit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli import training
from keelwatch.cli.display import show_summary
from keelwatch.cli.terminal import note, print_json, progress


@click.command("fit")
@click.option("--output", "-o", type=Path, required=True, metavar="MODEL", help="Where to write the model.")
@training.examples
@shared.vehicle
@click.option("--method", default="residual", metavar="NAME", help="residual, gan-lenet or pca-entropy.")
@training.own
@shared.repeatable(
    "--advice",
    metavar="FAULT=ACTION",
    says="continue, repair or return.",
    into=lambda given: dict(shared.pairs(given, "--advice", at_last=True)),
)
@training.budget
@training.learning
@shared.as_json
def command(
    output: Path,
    healthy: Sequence[Path],
    faults: Sequence[str],
    labels: Path | None,
    preset: str | None,
    option: Sequence[str],
    as_json: bool,
    **arguments: Any,
) -> None:
    """Learn from healthy logs, and write a model.

    Each HEALTHY is the log of one mission, or a folder of them. --labels may name them instead.
    """
    from keelwatch.fitting import fit
    from keelwatch.support.files import MODEL, protect_inputs

    given = training.gather_examples(healthy, faults, labels)
    protect_inputs(output, [*given.paths, *filter(None, [arguments["vehicle"]])], MODEL)
    with progress() as update:
        arguments |= training.method_options(preset, option)
        model = fit(given.healthy, faults=given.examples, progress=update, **arguments)
    model.save(output)
    if as_json:
        print_json(model.summary.to_dict())
    else:
        show_summary(model.summary)
    note(f"Wrote {output}")
