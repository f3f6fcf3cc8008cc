"""`keelwatch fit`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from keelwatch.cli import options as shared
from keelwatch.cli.display import show_summary
from keelwatch.cli.terminal import note, print_json, progress


def command(
    healthy: shared.Healthy,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="Where to write the model.")],
    fault: shared.Faults = None,
    labels: shared.Labels = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="residual, gan-lenet or pca-entropy.")] = "residual",
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="`paper` for a paper's own settings.")] = None,
    option: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A method's own option.")] = None,
    commands: shared.Commands = None,
    ignore: shared.Ignore = None,
    role: shared.Roles = None,
    advice: Annotated[
        list[str] | None, typer.Option(metavar="FAULT=ACTION", help="continue, repair or return. Repeatable.")
    ] = None,
    false_alarms_per_mission: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Of healthy missions that may alarm; 0.05 by default."),
    ] = None,
    false_alarms_per_hour: Annotated[float | None, typer.Option(metavar="RATE", help="A budget by time.")] = None,
    seed: shared.Seed = 0,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
    channels: shared.Channels = None,
    as_json: shared.Json = False,
) -> None:
    """Learn from healthy logs, one per mission, and write a model."""
    from keelwatch.cli.examples import gather_examples
    from keelwatch.files import protect_inputs
    from keelwatch.fitting import fit
    from keelwatch.logs import find_logs

    logs, examples = find_logs(healthy), gather_examples(fault, labels)
    protect_inputs(output, [*logs, *(example.log for example in examples), *filter(None, [labels])])
    own = {key.replace("-", "_"): _value(text) for key, text in shared.pairs(option, "--option")}
    with progress() as update:
        model = fit(
            logs,
            faults=examples,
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
            progress=update,
            **own | ({"preset": preset} if preset else {}),
        )
    model.save(output)
    if as_json:
        print_json(model.summary.to_dict())
    else:
        show_summary(model.summary)
    note(f"Wrote {output}")


def _value(text: str) -> Any:
    """A number, true, false or null where the text spells one, and otherwise the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
