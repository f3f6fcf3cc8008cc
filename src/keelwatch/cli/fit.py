"""`keelwatch fit`."""

from pathlib import Path
from typing import Annotated

import typer

from keelwatch.cli import options as shared
from keelwatch.cli import training
from keelwatch.cli.display import show_summary
from keelwatch.cli.terminal import note, print_json, progress


def command(
    healthy: training.Healthy = None,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to write the model.")],
    fault: shared.Faults = None,
    labels: shared.Labels = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="residual, gan-lenet or pca-entropy.")] = "residual",
    preset: training.Preset = None,
    option: training.Own = None,
    commands: shared.Commands = None,
    ignore: shared.Ignore = None,
    role: shared.Roles = None,
    advice: Annotated[
        list[str] | None, typer.Option(metavar="FAULT=ACTION", help="continue, repair or return. Repeatable.")
    ] = None,
    false_alarms_per_mission: training.PerMission = None,
    false_alarms_per_hour: training.PerHour = None,
    seed: shared.Seed = 0,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
    channels: shared.Channels = None,
    decimal: shared.Decimal = None,
    as_json: shared.Json = False,
) -> None:
    """Learn from healthy logs, one per mission, and write a model."""
    from keelwatch.cli.examples import gather_examples
    from keelwatch.files import protect_inputs
    from keelwatch.fitting import fit

    given = gather_examples(healthy, fault, labels)
    protect_inputs(output, given.paths)
    with progress() as update:
        model = fit(
            given.healthy,
            faults=given.examples,
            method=method,
            commands=commands,
            ignore=ignore or (),
            roles=dict(shared.pairs(role, "--role", at_last=True)),
            advice=dict(shared.pairs(advice, "--advice", at_last=True)),
            false_alarms_per_mission=false_alarms_per_mission,
            false_alarms_per_hour=false_alarms_per_hour,
            seed=seed,
            rate=rate,
            time=time,
            time_unit=time_unit,
            channels=channels,
            decimal=decimal,
            progress=update,
            **training.method_options(preset, option),
        )
    model.save(output)
    if as_json:
        print_json(model.summary.to_dict())
    else:
        show_summary(model.summary)
    note(f"Wrote {output}")
