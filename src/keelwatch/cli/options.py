"""Options that several commands share. Most arrive under the name of the Python argument that they stand for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.errors import KeelwatchError, UsageError
from keelwatch.support.files import MODEL

if TYPE_CHECKING:
    from keelwatch.model.checker import Checker
    from keelwatch.model.model import Model

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def together(*decorators: Decorator) -> Decorator:
    """Several options as one, in the order given."""
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def repeatable(*names: str, metavar: str, says: str, into: Callable[[Sequence[str]], Any] = list) -> Decorator:
    """An option that may be given many times. `into` makes its value."""
    return click.option(
        *names, multiple=True, metavar=metavar, help=f"{says} Repeatable.", callback=lambda _, __, given: into(given)
    )


def pairs(items: Sequence[str], option: str, *, at_last: bool = False) -> list[tuple[str, str]]:
    """Split each `KEY=VALUE` at its first equals sign, or its last. A leading one belongs to the key."""
    split = []
    for item in items:
        at = item.rfind("=") if at_last else item.find("=", 1)
        if not 0 < at < len(item) - 1:
            raise UsageError(f"{option} takes two parts joined by =, not {item!r}. See --help.")
        split.append((item[:at], item[at + 1 :]))
    return split


model = click.argument("model_path", metavar="MODEL", type=Path)
logs = click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object per line.")
reading = together(
    click.option("--rate", type=float, metavar="HZ", help="Samples a second, for a log with no clock."),
    click.option("--time", metavar="COLUMN", help="The column that holds the time."),
    click.option("--time-unit", metavar="UNIT", help="s, ms, us, ns, min, h, days, hhmmss or a date format."),
    click.option("--decimal", metavar="MARK", help="The decimal mark, if it is in doubt."),
    click.option("--system", type=int, metavar="ID", help="The MAVLink system to judge, if there are several."),
)
channels = repeatable("--channels", metavar="GLOB", says="Read only these channels.", into=lambda given: given or None)
vehicle = click.option("--vehicle", type=Path, metavar="FILE", help="A vehicle file; autopilot logs need none.")

_LOG_SUFFIXES = (".bin", ".tlog", ".ulg", ".mcap", ".bag", ".csv", ".tsv", ".parquet", ".xlsx", ".gz")
"""The commonest. A file with another is read, to see whether it is a log."""


def split_model(arguments: Sequence[Path], **reading: Any) -> tuple[Path | None, Sequence[Path]]:
    """The parts of `[MODEL] LOG...`.

    The first of several is the model unless it is plainly a log, so that a model that is missing or damaged is an
    error, and never a check with no model.
    """
    first, *others = arguments
    if misplaced := next(filter(MODEL.holds, others), None):
        raise UsageError(f"{misplaced} is a model. Give one model, before the logs.")
    if MODEL.holds(first) and not others:
        raise UsageError(f"{first} is a model. Give the logs to check after it.")
    if others and (MODEL.holds(first) or not _is_log(first, reading)):
        return first, others
    return None, arguments


def _is_log(path: Path, reading: dict[str, Any]) -> bool:
    from keelwatch.logs import read

    if path.is_dir() or path.suffix.lower() in _LOG_SUFFIXES:
        return True
    try:
        read(path, **reading)
    except KeelwatchError:
        return False
    return True


def load_checker(model_path: Path | None, vehicle: Path | None = None, **reading: Any) -> Checker:
    """The model if there is one, and otherwise the checks alone. A vehicle file replaces the model's own."""
    from keelwatch.model.checker import Checker
    from keelwatch.vehicle.file import load_vehicle

    checker = load_model(model_path, **reading) if model_path else _reading_with(Checker(), reading)
    return replace(checker, vehicle=load_vehicle(vehicle)) if vehicle else checker


def load_model(path: Path, **reading: Any) -> Model:
    """Open a model. Any reading options that were given replace its own."""
    from keelwatch.model.model import load

    return _reading_with(load(path), reading)


def _reading_with[Kind: Checker](checker: Kind, reading: dict[str, Any]) -> Kind:
    given = {name: value for name, value in reading.items() if value is not None}
    if "rate" in given or "time" in given:
        given = {"rate": None, "time": None, "time_unit": None} | given
    if given.keys() & {"rate", "time", "time_unit"}:
        given["clocks"] = None
    return replace(checker, options=replace(checker.options, **given))
