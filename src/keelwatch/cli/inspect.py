"""`keelwatch inspect`."""

import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note, print_json, print_table, say
from keelwatch.errors import KeelwatchError
from keelwatch.support.words import clock, count, duration, listing, quantity

if TYPE_CHECKING:
    from keelwatch.model.inspection import ChannelFacts, Inspection

_MOST_ROWS = 60
"""A log with more channels shows only those that a model would use, and no more than this."""


@click.command("inspect", short_help="Show what logs hold, and what they can reveal.")
@shared.logs
@click.option("--all", "everything", is_flag=True, help="List every channel, however many.")
@shared.vehicle
@click.option("--draft", type=Path, metavar="FILE", help="Write a first draft of a vehicle file for a table.")
@shared.as_json
@shared.reading
@shared.channels
def command(
    logs: Sequence[Path], everything: bool, vehicle: Path | None, draft: Path | None, as_json: bool, **reading: Any
) -> None:
    """Show each log's channels, rates, roles, gaps and notes, and what it can and cannot reveal."""
    from keelwatch.logs import find_logs
    from keelwatch.model.inspection import inspect
    from keelwatch.vehicle.file import load_vehicle

    failed, paths, given = False, find_logs(logs), load_vehicle(vehicle)
    if draft:
        _write_draft(paths[0], draft, reading)
        return
    for number, path in enumerate(paths):
        try:
            found = inspect(path, vehicle=given, **reading)
        except KeelwatchError as error:
            note(f"error: {error}")
            failed = True
            continue
        if as_json:
            print_json(found.to_dict())
            continue
        if number:
            say()
        _show(found, everything)
    if failed:
        sys.exit(2)


def _write_draft(path: Path, output: Path, reading: dict[str, Any]) -> None:
    """A vehicle file holds the user's own corrections, so none is ever written over."""
    from keelwatch.logs import read
    from keelwatch.support.files import replacing
    from keelwatch.vehicle.draft import draft

    text = draft(read(path, **reading))
    with replacing(output) as file:
        file.write(text.encode())
    note(f"Wrote {output}. Correct its guesses, then inspect the log again with --vehicle.")


def _show(found: Inspection, everything: bool) -> None:
    from keelwatch.vehicle.roles import USED

    facts = [count(len(found.channels), "channel"), duration(found.duration)]
    facts += [f"armed for {duration(found.armed)}"] if found.armed else []
    facts += (
        [f"from {found.start[:19].replace('T', ' ')}{' UTC' * found.start.endswith('+00:00')}"] if found.start else []
    )
    say(f": {', '.join(facts)}", lead=found.log)
    say()
    shown = found.channels
    if len(shown) > _MOST_ROWS and not everything:
        shown = [each for each in shown if each.role in USED][:_MOST_ROWS]
    _table(shown)
    names = {each.name for each in shown}
    rest = [each for each in found.channels if each.name not in names]
    _section(
        "Not listed (see --all)",
        _summary([each for each in rest if each.role in USED], "that a model would also use")
        + _summary([each for each in rest if each.role not in USED], "that a model would leave out"),
    )
    if vehicle := found.vehicle:
        wiring = [
            f"{each['number']} ({each['name']}): {each['command']}, neutral {each['neutral']:g}"
            + ", reversed" * each["reversed"]
            for each in vehicle.actuators
        ]
        _section(f"Frame: {vehicle.frame}, from {vehicle.origin}", wiring)
    spans = [f"{clock(start)} to {clock(end)}" for start, end in found.gaps]
    lost = duration(sum(end - start for start, end in found.gaps))
    _section("Gaps", [f"No data for {lost} in all: {listing(spans, 5)}."] if spans else [])
    _section("It can reveal", found.can_reveal)
    _section("It cannot reveal", found.cannot_reveal)
    _section("Notes", found.notes)


def _table(channels: list[ChannelFacts]) -> None:
    columns = {
        "Channel": [each.name for each in channels],
        "Known as": [each.known_as for each in channels],
        "Role": [each.role.word for each in channels],
        "Hz": ["" if each.rate is None else quantity(float(f"{each.rate:.3g}")) for each in channels],
        "Lowest": ["" if each.low is None else quantity(each.low) for each in channels],
        "Highest": ["" if each.high is None else quantity(each.high) for each in channels],
        "Unit": [each.unit for each in channels],
        "Gaps": [f"{each.gaps}, up to {duration(each.longest_gap)}" if each.gaps else "" for each in channels],
        "Why": [each.why for each in channels],
    }
    if len(set(columns["Why"])) == 1 < len(channels):
        del columns["Why"]
    if filled := {header: cells for header, cells in columns.items() if any(cells)}:
        print_table(list(filled), zip(*filled.values(), strict=True), right=("Hz", "Lowest", "Highest"))


def _summary(channels: list[ChannelFacts], which: str) -> list[str]:
    """Channels by their message or topic, the largest first."""
    groups = Counter(re.split(r"[.\[@]", each.name)[0] for each in channels).most_common()
    names = listing(f"{name} ({size})" if size > 1 else name for name, size in groups)
    return [f"{count(len(channels), 'channel')} {which}: {names}."] if channels else []


def _section(title: str, items: list[str]) -> None:
    if items:
        say()
        say(lead=title)
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
    for item in items:
        say(textwrap.fill(item, width, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False))
