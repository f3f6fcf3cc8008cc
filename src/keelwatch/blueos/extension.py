"""The extension's one process: it watches the link, and serves the app that keeps the logbook."""

import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import click

from keelwatch.app import Server
from keelwatch.blueos.registration import REPLIES
from keelwatch.errors import KeelwatchError
from keelwatch.live import Watcher
from keelwatch.live.board import Board
from keelwatch.live.journal import Journal
from keelwatch.live.sources import split_address
from keelwatch.live.wording import label, sentence
from keelwatch.logbook import Logbook

_INTERNAL_LINK = "tcp://127.0.0.1:5777"
"""An endpoint that every BlueOS has, and that its users cannot remove."""
_EVERY_ADDRESS = "0.0.0.0:8770"
"""BlueOS lists only the servers that listen on every address."""


@click.command(context_settings={"auto_envvar_prefix": "KEELWATCH", "show_default": True})
@click.option("--source", default=_INTERNAL_LINK, help="The MAVLink link.")
@click.option("--listen", default=_EVERY_ADDRESS, help="Where to serve the app.")
@click.option("--folder", default="/data", type=Path, help="Where the logbook and the events are kept.")
@click.option("--logs", default="/logs", type=Path, help="The autopilot's logs, which are only read.")
@click.option("--only", default="*.BIN", help="The logs to take. Telemetry logs beside them show the same dives.")
@click.option("--token", default="", help="What changes must carry. BlueOS's own pages ask for nothing either.")
@click.option("--allow-host", multiple=True, help="A further name by which the vehicle is reached.")
@click.option("--statustext", is_flag=True, help="Send events to the ground station.")
def main(
    source: str,
    listen: str,
    folder: Path,
    logs: Path,
    only: str,
    token: str,
    allow_host: tuple[str, ...],
    statustext: bool,
) -> None:
    """Run Keelwatch on BlueOS. Each option is also read from KEELWATCH_ and its name in capitals."""
    try:
        with ExitStack() as stack:
            journal = stack.enter_context(Journal(folder / "events.jsonl"))
            watcher = Watcher(None, source, statustext=statustext, earlier=journal.standing())
            board, (host, port) = Board(watcher.feed.name, watcher.clear), split_address(listen)
            book, follow = _logbook(stack, folder, logs)
            _warm_up(book)
            server = Server(
                book,
                follow=follow,
                pattern=only,
                board=board,
                host=host,
                port=port,
                hosts=allow_host,
                token=token,
                replies=REPLIES,
            )
            stack.enter_context(server)
            for name in (signal.SIGINT, signal.SIGTERM):
                signal.signal(name, lambda *_: watcher.stop())
            _watch(watcher, journal, board)
    except KeelwatchError as error:
        raise click.ClickException(str(error)) from error


def _logbook(stack: ExitStack, folder: Path, logs: Path) -> tuple[Logbook, list[Path]]:
    """The logbook and the folders to follow. One that cannot be opened must not cost the pilot the live watch."""
    try:
        return Logbook(folder / "logbook.db"), [logs]
    except KeelwatchError as error:
        _log(f"error: {error} Until then the app shows an empty logbook, and adds no logs by itself.")
        return Logbook(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "not-the-logbook.db"), []


def _warm_up(book: Logbook) -> None:
    """BlueOS asks a new port for its page once, waits a second, and then leaves it out of the menu for good.

    The first page costs many imports and templates, so it is served on loopback, where BlueOS does not look.
    """
    with Server(book, port=0) as rehearsal, closing(HTTPConnection(urlsplit(rehearsal.url).netloc)) as connection:
        connection.request("GET", "/")
        connection.getresponse().read()


def _watch(watcher: Watcher, journal: Journal, board: Board) -> None:
    """An event is on disk before the page shows it, so that a pilot never sees what a reboot then forgets."""
    for update in watcher:
        if failure := journal.add(update.events, update.cleared):
            _log(f"error: {failure}")
        board.show(update)
        for text in update.notes:
            _log(text)
        for event in update.events:
            _log(f"{label(event)} ({event.state}): {sentence(event)}")


def _log(text: str) -> None:
    """BlueOS shows this under the extension's logs."""
    print(text, file=sys.stderr, flush=True)
