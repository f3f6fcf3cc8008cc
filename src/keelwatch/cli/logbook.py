"""`keelwatch logbook`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note, print_json, progress, say
from keelwatch.errors import LogbookError, UsageError
from keelwatch.support.words import count

if TYPE_CHECKING:
    from keelwatch.logbook import Logbook

_MISSION = click.argument("mission")
_NOTE = click.option(
    "--note", "remark", default="", metavar="TEXT", show_default=False, help="Any text to keep with it."
)


@click.group("logbook")
@click.argument("path", metavar="BOOK", type=Path)
@click.pass_context
def command(context: click.Context, path: Path) -> None:
    """Keep one vehicle's missions, and follow its wear.

    BOOK is one file, which `add` makes. A MISSION is its log's name, its number in `show`, or "last".
    """
    context.obj = path


def _open(path: Path) -> Logbook:
    """Only `add` makes a book, so that a mistyped name is an error."""
    from keelwatch.logbook import Logbook

    if not path.exists():
        raise LogbookError(
            f"There is no logbook {path}. Check the path, or start it with `keelwatch logbook BOOK add`."
        )
    return Logbook(path)


@command.command("add")
@shared.logs
@shared.vehicle
@click.option("--sister", type=Path, metavar="FILE", help="Start from a sister vehicle's logbook or model.")
@shared.as_json
@shared.reading
@shared.channels
@click.pass_obj
def add(
    path: Path, /, logs: Sequence[Path], vehicle: Path | None, sister: Path | None, as_json: bool, **reading: Any
) -> None:
    """Judge logs, or folders of them, and keep them. A log that is already in the book changes nothing.

    The book remembers the options. Exits as `check` does, for the logs that were new.
    """
    from keelwatch.cli import logbook_view as view
    from keelwatch.cli.check import EXIT_CODES
    from keelwatch.logbook import Logbook

    book = Logbook(path, vehicle, **reading)
    with progress() as update:
        if sister:
            book.start_from(sister, progress=update)
        outcomes = book.add(logs, strict=False, progress=update)
    for outcome in outcomes:
        if outcome.error:
            note(f"error: {outcome.error}")
        if as_json:
            print_json(view.plain_values(outcome))
        elif outcome.mission:
            view.show_added(outcome)
    statuses = Counter(outcome.status for outcome in outcomes)
    others = {"duplicate": "already in it", "failed": "not read"}
    rest = "".join(f"; {statuses[status]:,} {words}" for status, words in others.items() if statuses[status])
    if statuses["added"] and not as_json:
        view.show_news(book.trends(), [each.mission for each in outcomes if each.mission and each.status == "added"])
    note(f"Added {count(statuses['added'], 'mission')} to {path}{rest}. {book.status()}")
    found = {each.mission.verdict for each in outcomes if each.mission and each.status == "added"}
    found |= {"error"} if statuses["failed"] else {"healthy"}
    sys.exit(next(code for verdict, code in EXIT_CODES.items() if verdict in found))


@command.command("show")
@click.argument("mission", required=False)
@click.option("--all", "everything", is_flag=True, help="List every mission, and not only the latest 20.")
@click.option("--report", type=Path, metavar="PATH", help="Write the MISSION's report as an HTML page.")
@shared.as_json
@click.pass_obj
def show(path: Path, mission: str | None, everything: bool, report: Path | None, as_json: bool) -> None:
    """Show the missions, the indicators, the changes and the marks; or all about one MISSION."""
    from keelwatch.cli import logbook_view as view

    if report and not mission:
        raise UsageError("--report is for one mission. Name it, as in `show last --report last.html`.")
    book = _open(path)
    if not mission:
        if as_json:
            print_json(view.plain_values(book.trends()) | {"status": book.status()})
        else:
            view.show_book(book.trends(), book.status(), everything=everything)
        return
    found = book.mission(mission)
    if as_json:
        print_json(book.findings(found) | view.plain_values(found))
    else:
        view.show_mission(found, book.findings(found), book.trends())
    if report:
        note(f"Wrote {book.result(found).report(report)}")


@command.command("accept")
@click.argument("missions", metavar="MISSION...", nargs=-1, required=True)
@_NOTE
@click.pass_obj
def accept(path: Path, missions: Sequence[str], remark: str) -> None:
    """Say that a mission's alarm was fine. Later missions may go as far, in the channels that alarmed."""
    from keelwatch.cli.logbook_view import show_mark

    book = _open(path)
    for mission in sorted(map(book.mission, missions), key=lambda each: each.number):
        if mission.verdict == "fault" and book.mission(mission).verdict != "fault":
            say(f"{mission.log} no longer alarms, so it needs no mark.")
            continue
        with progress() as update:
            mark = book.accept(mission, note=remark, progress=update)
        show_mark(mark)


@command.command("mark")
@_MISSION
@click.argument("kind", type=click.Choice(["payload", "repair", "overhaul", "confirm"]), metavar="KIND")
@click.argument("name", nargs=-1, metavar="[NAME]")
@_NOTE
@click.pass_obj
def mark(path: Path, mission: str, kind: str, name: Sequence[str], remark: str) -> None:
    """Record what was done before a MISSION, or confirm its alarm.

    \b
    payload [WHAT]    Something was fitted or taken off.
    repair PART       hull, battery, thrusters, or one such as `thruster 1`.
    overhaul          So much has changed that all is learned again.
    confirm FAULT     The alarm was real. The mission becomes an example of FAULT.
    """
    from keelwatch.cli.logbook_view import show_mark

    with progress() as update:
        made = _open(path).mark(mission, kind, " ".join(name), note=remark, progress=update)
    show_mark(made)


@command.command("undo")
@click.argument("number", metavar="[MARK]", type=int, required=False)
@click.pass_obj
def undo(path: Path, number: int | None) -> None:
    """Take back a mark, by its number in `show`; by default the latest."""
    from keelwatch.cli.logbook_view import mark_title

    with progress() as update:
        undone = _open(path).undo(number, progress=update)
    say(f"Undid mark {undone.id}: {mark_title(undone)}.")


@command.command("limits")
@click.argument("settings", metavar="[INDICATOR=VALUE]...", nargs=-1)
@click.pass_obj
def limits(path: Path, settings: Sequence[str]) -> None:
    """Show the limits that the missions left are counted to, or set some, as in drag=1.5 or drag=default."""
    from keelwatch.cli.logbook_view import show_indicators
    from keelwatch.logbook.indicators import check_limit

    book, values = _open(path), {}
    for name, text in shared.pairs(settings, "limits"):
        try:
            values[name] = None if text == "default" else float(text)
        except ValueError:
            raise UsageError(
                f"The limit of {name} must be a number, such as 1.5, or `default`, not {text!r}."
            ) from None
        check_limit(name, values[name])
    for name, value in values.items():
        book.set_limit(name, value)
    show_indicators(book.indicators())


@command.command("export")
@click.argument("output", type=Path)
@click.option("--table", type=click.Choice(["missions", "changes", "marks"]), default="missions", help="What to write.")
@click.pass_obj
def export(path: Path, output: Path, table: str) -> None:
    """Write a table as CSV or Parquet, by OUTPUT's suffix. With .kw, write the model, for `watch` or `check`."""
    book = _open(path)
    if output.suffix.lower() != ".kw":
        book.export(output, table)
    elif model := book.model():
        model.save(output)
    else:
        raise UsageError(f"{path} has no model yet. {book.status()}")
    note(f"Wrote {output}")


@command.command("remove")
@_MISSION
@click.pass_obj
def remove(path: Path, mission: str) -> None:
    """Take out a mission, such as another vehicle's, with its marks. Its log's file is not touched."""
    with progress() as update:
        removed = _open(path).remove(mission, progress=update)
    say(f"Removed {removed.log}.")
