"""`keelwatch select`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli import stages, training
from keelwatch.cli.terminal import note, print_json, print_table, progress, say
from keelwatch.errors import UsageError
from keelwatch.support.words import count

if TYPE_CHECKING:
    from keelwatch.methods.gan_lenet.selection import Selection

_SHOWN = 8


@click.command("select", short_help="Show which channels saw each fault.")
@training.examples
@click.option("--all", "every", is_flag=True, help="List every group, and not only the best.")
@training.own
@training.learning
@shared.as_json
def command(
    healthy: Sequence[Path],
    faults: Sequence[str],
    labels: Path | None,
    preset: str | None,
    option: Sequence[str],
    every: bool,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Group correlated channels, and show which groups saw each fault."""

    given = training.gather_examples(healthy, faults, labels)
    if not given.examples:
        raise UsageError("Channels are selected against a fault. Give one with --fault NAME=PATH or --labels FILE.")
    options = training.method_options(preset, option)
    with progress() as update:
        windows, trainer = stages.begin(given, options, update, **arguments)
        from keelwatch.methods.gan_lenet.selection import select

        selection = select(windows, trainer)
    if as_json:
        print_json(selection.to_dict())
    else:
        _show(selection, every)


def _show(selection: Selection, every: bool) -> None:
    for fault, group in groupby(selection.ratings, lambda rating: rating.fault):
        ratings = list(group)
        shown = [r for rank, r in enumerate(ratings) if every or r.chosen or (rank < _SHOWN and not r.constant)]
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
