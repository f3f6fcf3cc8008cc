"""`keelwatch watch`."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note

_PAGE_ADDRESS = "127.0.0.1:8765"


@click.command("watch")
@shared.model
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@click.option("--events", type=Path, metavar="FILE", help="Append events to a JSON Lines file.")
@click.option("--serve", is_flag=True, help=f"Serve a live page at {_PAGE_ADDRESS}.")
@click.option("--listen", metavar="[HOST:]PORT", help="Serve the page here instead.")
@click.option("--statustext", is_flag=True, help="Send events to the ground station.")
@click.option("--speed", type=float, metavar="X", help="Replay at X times real time; inf for no pauses. 1 by default.")
@click.option("--stale-after", type=float, metavar="SECONDS", help="How long the source may be silent; 2 by default.")
@click.option("--delay", default=0.5, metavar="SECONDS", help="How long to wait for late samples.")
@shared.reading
def command(
    model_path: Path,
    source: str,
    as_json: bool,
    events: Path | None,
    serve: bool,
    listen: str | None,
    statustext: bool,
    speed: float | None,
    stale_after: float | None,
    delay: float,
    **reading: Any,
) -> None:
    """Watch a vehicle live, or replay a log. It advises, and never sends a command.

    SOURCE is MAVLink at udp://HOST:PORT, tcp://HOST:PORT or serial://DEVICE?baud=N; JSON at
    mqtt://HOST:PORT/TOPIC; - for CSV or JSON Lines on standard input; or a log to replay.
    """
    # Chunks are too small to share out, and each idle thread costs memory. These are read on import.
    for variable in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, "1")
    from keelwatch.cli.watch_view import View
    from keelwatch.live import Watcher
    from keelwatch.live.journal import Journal
    from keelwatch.support.files import protect_inputs

    model = shared.load_model(model_path, **reading)
    watcher = Watcher(model, source, speed=speed, stale_after=stale_after, delay=delay, statustext=statustext)
    protect_inputs(events, [model_path, "/dev/stdin" if source == "-" else source])
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: watcher.stop())
    with ExitStack() as stack:
        journal = stack.enter_context(Journal(events)) if events else None
        page = None
        if serve or listen:
            from keelwatch.live.page import LivePage

            page = stack.enter_context(LivePage(watcher.feed.name, listen or _PAGE_ADDRESS))
            note(f"The live page is at {page.url}")
        view = stack.enter_context(View(watcher.feed, as_json=as_json))
        for update in watcher:
            if journal and (failure := journal.add(update.events)):
                note(f"error: {failure}")
            if page:
                page.show(update)
            view.show(update)
