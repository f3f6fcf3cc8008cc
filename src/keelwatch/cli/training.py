"""Options of the commands that fit models, and their meaning as arguments of `fit`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli.options import channels, pairs, reading, repeatable, together

if TYPE_CHECKING:
    from keelwatch.examples import Labels

examples = together(
    click.argument("healthy", metavar="[HEALTHY]...", nargs=-1, type=Path),
    repeatable("--fault", "faults", metavar="NAME=PATH", says="A log, folder or glob that shows a fault."),
    click.option(
        "--labels", type=Path, metavar="FILE", help="A table: file, fault, and optional severity, start, end."
    ),
)
own = together(
    click.option("--preset", metavar="NAME", help="`paper` for a paper's own settings."),
    repeatable("--option", metavar="KEY=VALUE", says="A method's own option."),
)
budget = together(
    click.option("--false-alarms-per-mission", type=float, metavar="SHARE", help="0.05 by default."),
    click.option("--false-alarms-per-hour", type=float, metavar="RATE", help="A budget by time, in its place."),
)
learning = together(
    repeatable(
        "--command",
        "--commands",
        "commands",
        metavar="GLOB",
        says="A command channel; inferred if none is given.",
        into=lambda given: given or None,
    ),
    repeatable("--ignore", metavar="GLOB", says="Leave a channel out."),
    repeatable(
        "--role",
        "roles",
        metavar="GLOB=ROLE",
        says="Overrule a role.",
        into=lambda given: dict(pairs(given, "--role", at_last=True)),
    ),
    click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds every random choice."),
    reading,
    channels,
)


def gather_examples(healthy: Sequence[Path], faults: Sequence[str], labels: Path | None) -> Labels:
    """What `HEALTHY...`, `--fault NAME=PATH` and `--labels FILE` name, together."""
    from keelwatch.examples import Example, Labels, Span, logs_at

    listed = Labels([], [], [])
    if labels:
        from keelwatch.labels import read_labels  # here, since it needs Polars and autopilot logs do not

        listed = read_labels(labels)
    spans = [Span(log) for place in healthy for log in logs_at(place, skip=labels)]
    named = [Example(log, name) for name, place in pairs(faults, "--fault") for log in logs_at(place, skip=labels)]
    paths = [span.log for span in (*spans, *named)]
    return Labels(spans + listed.healthy, named + listed.examples, paths + listed.paths)


def method_options(preset: str | None, given: Sequence[str]) -> dict[str, Any]:
    """What `--preset` and `--option KEY=VALUE` give a method."""
    options = {key.replace("-", "_"): _value(text) for key, text in pairs(given, "--option")}
    return options | ({"preset": preset} if preset else {})


def _value(text: str) -> Any:
    """A number, true, false or null where the text spells one, and otherwise the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
