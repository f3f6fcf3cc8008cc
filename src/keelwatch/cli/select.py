"""`keelwatch select`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from keelwatch.cli import options as shared
from keelwatch.cli import stages, training
from keelwatch.cli.terminal import note, print_json, print_table, progress, say
from keelwatch.errors import UsageError
from keelwatch.words import count

if TYPE_CHECKING:
    from keelwatch.methods.gan_lenet.selection import Selection

_SHOWN = 8


def command(
    healthy: training.Healthy = None,
    *,
    fault: shared.Faults = None,
    labels: shared.Labels = None,
    every: Annotated[bool, typer.Option("--all", help="List every group, and not only the best.")] = False,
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
    as_json: shared.Json = False,
) -> None:
    """Group correlated channels, and show which groups saw each fault."""
    from keelwatch.cli.examples import gather_examples

    given = gather_examples(healthy, fault, labels)
    if not given.examples:
        raise UsageError("Channels are selected against a fault. Give one with --fault NAME=PATH or --labels FILE.")
    options = training.method_options(preset, option)
    with progress() as update:
        reading = {"rate": rate, "time": time, "time_unit": time_unit, "channels": channels, "decimal": decimal}
        windows, trainer = stages.begin(given, options, seed, update, ignore=ignore, role=role, **reading)
        from keelwatch.methods.gan_lenet.selection import select

        selection = select(windows, trainer)
    if as_json:
        print_json(selection.to_dict())
    else:
        _show(selection, every)


def _show(selection: "Selection", every: bool) -> None:
    for fault, group in groupby(selection.ratings, lambda rating: rating.fault):
        ratings = list(group)
        shown = [r for rank, r in enumerate(ratings) if every or r.chosen or (rank < _SHOWN and not r.still)]
        say(fault, lead="Fault: ")
        rows = [
            (
                str(r.group),
                *(f"{x:.2f}" for x in (r.accuracy, r.recall, r.auc)),
                "yes" * r.chosen,
                ", ".join(r.channels),
            )
            for r in shown
        ]
        numbers = ("Group", "Accuracy", "Recall", "AUC")
        print_table((*numbers, "Chosen", "Channels"), rows, right=numbers)
        if len(shown) < len(ratings):
            say(f"and {count(len(ratings) - len(shown), 'other group')}; --all lists them.")
        say()
    say(", ".join(selection.channels), lead=f"Chose {count(len(selection.channels), 'channel')}: ")
    for text in selection.notes:
        note(text)
