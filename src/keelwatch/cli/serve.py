"""`keelwatch serve`."""

import os
import platform
import signal
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import note
from keelwatch.errors import UsageError
from keelwatch.support.words import count, listing

_NEW_BOOK = Path("logbook.db")


@click.command("serve")
@click.argument("book_path", metavar="[BOOK]", required=False, type=Path)
@shared.vehicle
@shared.repeatable("--follow", metavar="FOLDER", says="Add each log in this folder once it is finished.")
@click.option("--only", default="*", metavar="GLOB", help="Take only these names from the followed folders.")
@click.option("--link", metavar="SOURCE", help="Watch this source on the live page, as `keelwatch watch` does.")
@click.option("--listen", default="127.0.0.1:8770", metavar="[HOST:]PORT", help="0.0.0.0:8770 lets a phone reach it.")
@shared.repeatable("--allow-host", metavar="NAME", says="Also answer to this name, such as a proxy's.")
@click.option("--prefix", default="", metavar="PATH", help="Serve under this path, if a proxy does not strip it.")
@click.option("--open", "opens", is_flag=True, help="Open the page in the browser.")
@shared.reading
def command(
    book_path: Path | None,
    vehicle: Path | None,
    follow: list[str],
    only: str,
    link: str | None,
    listen: str,
    allow_host: list[str],
    prefix: str,
    opens: bool,
    **reading: Any,
) -> None:
    """Keep a vehicle's logbook in the browser: drop logs, read verdicts and trends, and make marks.

    BOOK is made if it is absent. Without it, this serves the logbook in the current folder, or starts logbook.db.
    If other computers can reach the app, changes need a token: KEELWATCH_TOKEN, or else one that it prints.
    """
    from keelwatch.app import Server
    from keelwatch.live.sources import split_address
    from keelwatch.logbook import Logbook

    host, port = split_address(listen)
    book = Logbook(book_path or _book_here(), vehicle, **reading)
    token = os.environ.get("KEELWATCH_TOKEN") or None
    server = Server(
        book,
        follow=follow,
        pattern=only,
        link=link,
        host=host,
        port=port,
        prefix=prefix,
        hosts=allow_host,
        token=token,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), server:
        note(f"Serving {book.path} ({count(len(book), 'mission')}) at {server.url}")
        address = f"{server.url}?token={server.token}" if server.token else server.url
        if server.token and not token:
            note(f"Changes need the token {server.token}. Give it when the page asks, or open {address}")
        if host in ("0.0.0.0", "::"):
            note(f"On a phone, put this computer's address or name ({platform.node()}) in place of the one shown.")
        for folder in follow:
            note(f"Following {folder}" + ("" if Path(folder).is_dir() else ", which is not there yet"))
        note("Press Ctrl-C to stop.")
        if opens:
            webbrowser.open(address)
        while True:
            time.sleep(3600)


def _book_here() -> Path:
    from keelwatch.logbook.database import is_logbook

    books = sorted(filter(is_logbook, Path().iterdir()))
    if len(books) > 1:
        raise UsageError(f"This folder has several logbooks: {listing(map(str, books))}. Name the one to serve.")
    return books[0] if books else _NEW_BOOK
