"""`keelwatch augment`."""

from pathlib import Path
from typing import Annotated

import typer

from keelwatch.cli import options as shared
from keelwatch.cli import stages, training
from keelwatch.cli.terminal import note, progress, say
from keelwatch.errors import UsageError
from keelwatch.words import count, listing


def command(
    healthy: training.Healthy = None,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .parquet table.")],
    fault: shared.Faults = None,
    labels: shared.Labels = None,
    samples: Annotated[
        int | None, typer.Option("--samples", "-n", help="Windows over all classes; 2448 by default.")
    ] = None,
    preset: training.Preset = None,
    option: training.Own = None,
    ignore: shared.Ignore = None,
    role: shared.Roles = None,
    seed: shared.Seed = 0,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
    channels: shared.Channels = None,
    decimal: shared.Decimal = None,
) -> None:
    """Write synthetic healthy and faulty windows of the selected channels, in their own units."""
    from keelwatch.cli.examples import gather_examples
    from keelwatch.files import protect_inputs
    from keelwatch.tables import write_table

    given = gather_examples(healthy, fault, labels)
    protect_inputs(output, given.paths)
    options = training.method_options(preset, option) | ({} if samples is None else {"samples": samples})
    if options.get("source") == "real":
        raise UsageError("With source=real the windows would not be synthetic. Choose refined or rough.")
    with progress() as update:
        reading = {"rate": rate, "time": time, "time_unit": time_unit, "channels": channels, "decimal": decimal}
        windows, trainer = stages.begin(given, options, seed, update, ignore=ignore, role=role, **reading)
        from keelwatch.methods.gan_lenet.selection import select
        from keelwatch.methods.gan_lenet.synthesis import synthesise

        selection = select(windows, trainer)
        synthesis = synthesise(windows.only(selection.indices), trainer)
    write_table(synthesis.table(), output)
    for text in (*selection.notes, *synthesis.notes):
        note(text)
    made = listing(f"{len(part):,} {name}" for name, part in synthesis.made.classes.items())
    say(f"Wrote synthetic windows of {count(len(selection.channels), 'channel')} to {output}: {made}.")
