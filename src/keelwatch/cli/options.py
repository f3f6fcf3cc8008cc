"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keelwatch.errors import UsageError

if TYPE_CHECKING:
    from keelwatch.model import Model

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `keelwatch fit`.")]
Logs = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs, or folders of logs.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object per line.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]

Rate = Annotated[float | None, typer.Option(metavar="HZ", help="Samples a second, for a log with no clock.")]
Time = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that holds the time.")]
TimeUnit = Annotated[str | None, typer.Option(metavar="UNIT", help="s, ms, us, ns, h, hhmmss or a date format.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark, if it is in doubt.")]
Channels = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Read only these channels. Repeatable.")]

Commands = Annotated[
    list[str] | None,
    typer.Option("--command", "--commands", metavar="GLOB", help="A command channel. Repeatable; else inferred."),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Leave a channel out. Repeatable.")]
Roles = Annotated[list[str] | None, typer.Option("--role", metavar="GLOB=ROLE", help="Overrule a role. Repeatable.")]
Faults = Annotated[
    list[str] | None,
    typer.Option("--fault", metavar="NAME=PATH", help="A log, folder or glob that shows a fault. Repeatable."),
]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of examples: file, fault, and optional severity, start, end."),
]


def pairs(items: list[str] | None, option: str, *, at_last: bool = False) -> list[tuple[str, str]]:
    """Split each `KEY=VALUE` at its first equals sign, or its last. A leading one belongs to the key."""
    split = []
    for item in items or ():
        at = item.rfind("=") if at_last else item.find("=", 1)
        if not 0 < at < len(item) - 1:
            raise UsageError(f"{option} takes two parts joined by =, not {item!r}. See --help.")
        split.append((item[:at], item[at + 1 :]))
    return split


def load_model(path: Path, **reading: Any) -> "Model":
    """Open a model. Any reading options that were given replace its own."""
    from dataclasses import replace

    from keelwatch.model import load

    model = load(path)
    given = {name: value for name, value in reading.items() if value is not None}
    if "rate" in given or "time" in given:
        given = {"rate": None, "time": None, "time_unit": None} | given
    if given.keys() & {"rate", "time", "time_unit"}:
        given["clocks"] = None
    return replace(model, options=replace(model.options, **given))
