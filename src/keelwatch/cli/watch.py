"""`keelwatch watch`."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note
from keelwatch.errors import UsageError
from keelwatch.support.files import MODEL, protect_inputs

if TYPE_CHECKING:
    from keelwatch.live import Watcher
    from keelwatch.live.page import LivePage
    from keelwatch.live.publisher import Publisher

_PAGE_ADDRESS = "127.0.0.1:8765"
_PUBLISH_INTERVAL = 1.0
"""Seconds. ROS diagnostics and MAVLink heartbeats also come once a second."""


@click.command("watch")
@click.argument("arguments", metavar="[MODEL] SOURCE", nargs=-1, required=True)
@shared.vehicle
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@click.option("--status", type=float, metavar="SECONDS", help="Print the state and the thrusters' health this often.")
@click.option("--events", type=Path, metavar="FILE", help="Append events to a JSON Lines file, and keep its advice.")
@click.option("--clear", is_flag=True, help="Begin by clearing the advice that stands in that file.")
@click.option("--serve", is_flag=True, help=f"Serve a live page at {_PAGE_ADDRESS}.")
@click.option("--listen", metavar="[HOST:]PORT", help="Serve the page here instead.")
@click.option("--publish", metavar="mqtt://HOST/TOPIC", help="Publish the status and the events to an MQTT broker.")
@click.option("--statustext", is_flag=True, help="Send events to the ground station.")
@click.option("--speed", type=float, metavar="X", help="Replay at X times real time; inf for no pauses. 1 by default.")
@click.option("--stale-after", type=float, metavar="SECONDS", help="How long the source may be silent; 2 by default.")
@click.option("--delay", default=0.5, metavar="SECONDS", help="How long to wait for late samples.")
@shared.reading
def command(
    arguments: tuple[str, ...],
    vehicle: Path | None,
    as_json: bool,
    status: float | None,
    events: Path | None,
    clear: bool,
    serve: bool,
    listen: str | None,
    publish: str | None,
    statustext: bool,
    speed: float | None,
    stale_after: float | None,
    delay: float,
    **reading: Any,
) -> None:
    """Watch a vehicle live, or replay a log, with or without a model. It advises, and never sends a command.

    SOURCE is MAVLink at udp://HOST:PORT, tcp://HOST:PORT or serial://DEVICE?baud=N; JSON at
    mqtt://HOST:PORT/TOPIC; - for CSV or JSON Lines on standard input; or a log to replay.
    """
    # Chunks are too small to share out, and each idle thread costs memory. These are read on import.
    for variable in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, "1")
    from keelwatch.cli.watch_view import View
    from keelwatch.live import Watcher
    from keelwatch.live.journal import JOURNAL, Journal
    from keelwatch.live.status import Pacer

    model_path, source = _split(arguments)
    checker = shared.load_checker(model_path, vehicle, **reading)
    protect_inputs(events, filter(None, [model_path, vehicle, "/dev/stdin" if source == "-" else source]), JOURNAL)
    journal, pacer = events and Journal(events), Pacer(_PUBLISH_INTERVAL if status is None else status)
    earlier = journal.standing() if journal else ()
    watcher = Watcher(
        checker, source, speed=speed, stale_after=stale_after, delay=delay, statustext=statustext, earlier=earlier
    )
    if clear:
        watcher.clear()
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: watcher.stop())
    with ExitStack() as stack:
        if journal:
            stack.enter_context(journal)
        publisher = _publisher(stack, watcher, publish) if publish else None
        page = _page(stack, watcher, listen or _PAGE_ADDRESS) if serve or listen else None
        view = stack.enter_context(View(watcher.feed, as_json=as_json))
        problem = None
        for update in watcher:
            is_due = pacer.is_due(update)
            if journal and (failure := journal.add(update.events, update.cleared)):
                note(f"error: {failure}")
            if page:
                page.show(update)
            if publisher:
                publisher.send_events(update.events)
                if is_due:
                    publisher.send_status(update)
                if publisher.problem not in (None, problem):
                    note(f"error: {publisher.problem}")
                problem = publisher.problem
            view.show(update, with_status=is_due and status is not None)


def _split(arguments: tuple[str, ...]) -> tuple[Path | None, str]:
    *before, source = arguments
    if len(before) > 1:
        raise UsageError(f"Watch one source at a time, after any model, and not {len(arguments)} arguments.")
    if MODEL.holds(Path(source)):
        raise UsageError(f"{source} is a model. Give the source to watch after it.")
    return Path(before[0]) if before else None, source


def _page(stack: ExitStack, watcher: Watcher, address: str) -> LivePage:
    from keelwatch.live.page import LivePage

    page = stack.enter_context(LivePage(watcher.feed.name, address, watcher.clear))
    note(f"The live page is at {page.url}")
    if page.token:
        note(f"To clear its advice, open it as {page.url}?token={page.token}")
    return page


def _publisher(stack: ExitStack, watcher: Watcher, address: str) -> Publisher:
    from keelwatch.live.publisher import Publisher

    publisher = Publisher(address)
    publisher.keep_out_of(watcher.feed)
    return stack.enter_context(publisher)
