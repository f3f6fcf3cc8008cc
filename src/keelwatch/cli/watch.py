"""`keelwatch watch`."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note

_SOURCE_HELP = (
    "MAVLink at udp://HOST:PORT, tcp://HOST:PORT or serial://DEVICE?baud=N; JSON at mqtt://HOST:PORT/TOPIC; "
    "- for CSV or JSON Lines on standard input; or a log to replay."
)
_PAGE_ADDRESS = "127.0.0.1:8765"


def command(
    model_path: shared.ModelPath,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE_HELP)],
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
    events: Annotated[Path | None, typer.Option(metavar="FILE", help="Append events to a JSON Lines file.")] = None,
    serve: Annotated[bool, typer.Option("--serve", help=f"Serve a live page at {_PAGE_ADDRESS}.")] = False,
    listen: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve the page here instead.")] = None,
    statustext: Annotated[bool, typer.Option("--statustext", help="Send events to the ground station.")] = False,
    speed: Annotated[
        float | None, typer.Option(metavar="X", help="Replay at X times real time; inf for no pauses. 1 by default.")
    ] = None,
    stale_after: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How long the source may be silent; 2 by default.")
    ] = None,
    delay: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for late samples.")] = 0.5,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
    decimal: shared.Decimal = None,
) -> None:
    """Watch a vehicle live, or replay a log. It advises, and never sends a command."""
    # Chunks are too small to share out, and each idle thread costs memory. These are read on import.
    for variable in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, "1")
    from keelwatch.cli.watch_view import View
    from keelwatch.files import protect_inputs
    from keelwatch.live import Watcher
    from keelwatch.live.journal import Journal

    model = shared.load_model(model_path, rate=rate, time=time, time_unit=time_unit, decimal=decimal)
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
