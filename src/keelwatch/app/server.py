"""`Server`: the app, and all that runs beside it."""

import os
import re
import secrets
import socket
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from keelwatch.app.follower import Follower
from keelwatch.app.guard import Guard
from keelwatch.app.jobs import Jobs
from keelwatch.app.uploads import Uploads
from keelwatch.errors import KeelwatchError, UsageError
from keelwatch.live import Watcher
from keelwatch.live.board import Board, Reply
from keelwatch.live.page import is_loopback
from keelwatch.logbook import Logbook
from keelwatch.support.extras import require, surprise

PORT = 8770
_FAREWELL = 2
"""Seconds that requests in progress are given when the server stops."""


class Server:
    """Serves a logbook from a thread, from entering its context until leaving it.

    Args:
        book: A logbook, or its file, which is made if it is absent.
        follow: Folders whose logs are added once they are finished. They are only read.
        pattern: A glob for the names to take from those folders, in either case.
        link: A source to watch on the live page, with the book's model if it has one; or a `Watcher` to run.
        board: In place of `link`, a live page that the caller feeds.
        host: The address to listen on.
        port: 0 for any that is free.
        prefix: The path to serve under, for a proxy that does not strip its own.
        hosts: Further names to answer to, such as a proxy's. "*" stands for any.
        token: What changes must carry. By default one is made if others can reach the server. "" asks for none.
        replies: Further pages, by their paths.
    """

    def __init__(
        self,
        book: Logbook | str | os.PathLike[str],
        *,
        follow: Iterable[str | os.PathLike[str]] = (),
        pattern: str = "*",
        link: str | Watcher | None = None,
        board: Board | None = None,
        host: str = "127.0.0.1",
        port: int = PORT,
        prefix: str = "",
        hosts: Iterable[str] = (),
        token: str | None = None,
        replies: Mapping[str, Reply] | None = None,
    ) -> None:
        for library in ("starlette", "uvicorn"):
            require(library, extra="app", purpose="The app")
        if link and board:
            raise UsageError("The app has one live page. Give a link or a board, and not both.")
        if not re.fullmatch(r"[\w.~/-]*", prefix + (token or ""), re.ASCII):
            raise UsageError("A prefix or a token may hold only ASCII letters, digits and . _ ~ / -")
        names = frozenset(name.lower() for name in hosts)
        if token is None:
            token = "" if is_loopback(host) and not names else secrets.token_urlsafe(12)
        self.token = token
        """What the address must carry once, as `?token=`, for a browser to make changes. Empty if none is needed."""
        self.book = book if isinstance(book, Logbook) else Logbook(book)
        self._guard, self._address = Guard(is_loopback(host), names, token), (host, port)
        self._prefix, self._replies = f"/{prefix.strip('/')}".rstrip("/"), replies or {}
        self._jobs = Jobs(self.book.path)
        self._follower = Follower(self.book.path, list(map(Path, follow)), pattern, self._jobs)
        self._watcher = Watcher(self.book.checker(), link) if isinstance(link, str) else link
        self._board = Board(self._watcher.feed.name, self._watcher.clear) if self._watcher else board

    def __enter__(self) -> Self:
        import uvicorn

        from keelwatch.app.routes import Site

        with ExitStack() as stack:
            listener = stack.enter_context(self._listen())
            uploads = stack.enter_context(Uploads(self.book.path))
            stack.enter_context(self._jobs)
            stack.enter_context(self._follower)
            if self._watcher and self._board:
                threading.Thread(target=self._watch, args=(self._watcher, self._board), daemon=True).start()
                stack.callback(self._watcher.stop)
            site = Site(self.book, self._jobs, uploads, self._follower, self._board, self._replies)
            site.warm_up()
            config = uvicorn.Config(
                site.application(self._guard, self._prefix),
                log_config=None,
                log_level="error",
                lifespan="off",
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=_FAREWELL,
            )
            config.load()
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=([listener],), name="app", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._stack.close()

    def _listen(self) -> socket.socket:
        host, port = self._address
        try:
            listener = socket.create_server(self._address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name is not known"
            raise UsageError(
                f"Cannot serve on {host}:{port}: {cause}. Choose another address with --listen."
            ) from error
        # Without this, each reply on a connection that is kept alive waits 40 ms for a delayed acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}{self._prefix}/"
        """Where this computer finds the app."""
        return listener

    def _watch(self, watcher: Watcher, board: Board) -> None:
        try:
            for update in watcher:
                board.show(update)
        except Exception as error:
            said = str(error) if isinstance(error, KeelwatchError) else surprise("The live watch", error)
            self._jobs.report_failure(watcher.feed.name, said)
