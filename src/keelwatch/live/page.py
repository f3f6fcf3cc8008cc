"""A small server of the live page alone."""

import ipaddress
import secrets
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import urlsplit

from keelwatch.errors import UsageError
from keelwatch.live.board import Board
from keelwatch.live.sources import split_address

_FAREWELL = 1.5
"""Seconds for which the server outlasts its watch, so that an open page learns that it ended and did not crash."""


class LivePage(Board):
    """Serves the updates that it is shown, from entering its context until leaving it."""

    def __init__(self, source: str, address: str, clear: Callable[[], None] | None = None) -> None:
        super().__init__(source, clear)
        self._address = split_address(address)

    def __enter__(self) -> Self:
        host, port = self._address
        try:
            self._server = _Server(self._address, self)
        except OSError as error:
            raise UsageError(
                f"Cannot serve the page on {host}:{port}: {error.strerror}. Choose another address with --listen."
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.server_address[1]}/"
        self.token = self._server.token
        """What the page's address must carry, as `?token=`, to clear the advice. Empty on loopback."""
        threading.Thread(target=self._server.serve_forever, name="page", daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        if time.monotonic() - self.asked_at < _FAREWELL:
            time.sleep(_FAREWELL)
        self._server.shutdown()
        self._server.server_close()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: tuple[str, int], board: Board) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, _Handler)
        self.board, self.is_private = board, is_loopback(str(self.server_address[0]))
        self.token = "" if self.is_private else secrets.token_urlsafe(12)
        self.is_closed = False

    def server_close(self) -> None:
        self.is_closed = True
        super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tablet that walks out of range is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 10

    def do_GET(self) -> None:
        if self._is_refused():
            return
        if not (reply := self.server.board.get(urlsplit(self.path).path[1:])):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        for name, value in (reply.headers | {"Content-Length": str(len(reply.body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def do_POST(self) -> None:
        """A browser lets only the page itself send a header of our own, so no other site can clear the advice."""
        if self._is_refused():
            return
        clear, (scheme, _, token) = self.server.board.clear, self.headers.get("Authorization", "").partition(" ")
        if urlsplit(self.path).path != "/clear" or clear is None:
            self.send_error(HTTPStatus.NOT_IMPLEMENTED)
        elif scheme == "Bearer" and (self.server.is_private or _same(token, self.server.token)):
            clear()
            self.send_response(HTTPStatus.NO_CONTENT)
            self.end_headers()
        else:
            self.send_error(HTTPStatus.FORBIDDEN)

    def _is_refused(self) -> bool:
        if self.server.is_closed:  # a connection that was kept alive must not outlive the server
            self.close_connection = True
            return True
        # A web site can point its own name at 127.0.0.1, and its scripts could then read a page meant to be private.
        if self.server.is_private and not is_loopback(urlsplit(f"//{self.headers['Host']}").hostname or ""):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open this page as localhost or 127.0.0.1")
            return True
        return False

    def log_message(self, format: str, *args: Any) -> None:
        """The library never prints."""


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())


def is_loopback(host: str) -> bool:
    """Whether a name or address is this computer's own, which no other can reach."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
