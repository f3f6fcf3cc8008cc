"""`keelwatch augment`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import stages, training
from keelwatch.cli.terminal import note, progress, say
from keelwatch.errors import UsageError
from keelwatch.support.words import count, listing


@click.command("augment", short_help="Write synthetic healthy and faulty windows.")
@click.option("--output", "-o", type=Path, required=True, metavar="FILE", help="A .csv or .parquet table.")
@training.examples
@click.option("--samples", "-n", type=int, metavar="N", help="Windows over all classes; 2448 by default.")
@training.own
@training.learning
def command(
    output: Path,
    healthy: Sequence[Path],
    faults: Sequence[str],
    labels: Path | None,
    preset: str | None,
    option: Sequence[str],
    samples: int | None,
    **arguments: Any,
) -> None:
    """Write synthetic healthy and faulty windows of the selected channels, in their own units."""
    from keelwatch.support.files import protect_inputs
    from keelwatch.support.tables import write_table

    given = training.gather_examples(healthy, faults, labels)
    protect_inputs(output, given.paths)
    options = training.method_options(preset, option) | ({} if samples is None else {"samples": samples})
    if options.get("source") == "real":
        raise UsageError("With source=real the windows would not be synthetic. Choose refined or rough.")
    with progress() as update:
        windows, trainer = stages.begin(given, options, update, **arguments)
        from keelwatch.methods.gan_lenet.selection import select
        from keelwatch.methods.gan_lenet.synthesis import synthesise

        selection = select(windows, trainer)
        synthesis = synthesise(windows.only(selection.indices), trainer)
    write_table(synthesis.table(), output)
    for text in (*selection.notes, *synthesis.notes):
        note(text)
    made = listing(f"{len(part):,} {name}" for name, part in synthesis.made.classes.items())
    say(f"Wrote synthetic windows of {count(len(selection.channels), 'channel')} to {output}: {made}.")
