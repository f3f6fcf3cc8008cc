"""Options of the commands that fit models, and their meaning as arguments of `fit`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from keelwatch.cli.options import pairs

Healthy = Annotated[
    list[Path] | None,
    typer.Argument(metavar="HEALTHY...", help="Healthy logs, or folders of them, unless --labels names them."),
]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="`paper` for a paper's own settings.")]
Own = Annotated[list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="A method's own option.")]
PerMission = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Of healthy missions that may alarm; 0.05 by default.")
]
PerHour = Annotated[float | None, typer.Option(metavar="RATE", help="A budget by time.")]


def method_options(preset: str | None, own: list[str] | None) -> dict[str, Any]:
    """What `--preset` and `--option KEY=VALUE` give a method."""
    options = {key.replace("-", "_"): _value(text) for key, text in pairs(own, "--option")}
    return options | ({"preset": preset} if preset else {})


def _value(text: str) -> Any:
    """A number, true, false or null where the text spells one, and otherwise the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
