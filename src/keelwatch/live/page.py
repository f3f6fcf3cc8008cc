"""The live page: a read-only server of one HTML file and the state that it polls."""

import ipaddress
import json
import socket
import socketserver
import threading
import time
from collections import deque
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any, Self
from urllib.parse import urlsplit

from keelwatch.alarms.events import Event
from keelwatch.errors import UsageError
from keelwatch.live.sources import split_address
from keelwatch.live.watcher import Update
from keelwatch.live.wording import headline
from keelwatch.support.types import State
from keelwatch.support.words import clock, duration

_MOST_EVENTS = 8
_TREND_SECONDS = 120
_FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
# Framing is allowed, so that a ground station can embed the page.
_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:"


class LivePage:
    """Serves the updates that it is shown, from entering its context until leaving it."""

    def __init__(self, source: str, address: str) -> None:
        self._source, self._address = source, split_address(address)
        self._lock = threading.Lock()
        self._update, self._shown_at = Update("stale", "Starting."), time.monotonic()
        self._events: dict[int, Event] = {}
        self._trend: deque[tuple[int, float | None]] = deque(maxlen=_TREND_SECONDS)

    def __enter__(self) -> Self:
        host, port = self._address
        try:
            self._server = _Server(self._address, self)
        except OSError as error:
            raise UsageError(
                f"Cannot serve the page on {host}:{port}: {error.strerror}. Choose another address with --listen."
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.server_address[1]}/"
        threading.Thread(target=self._server.serve_forever, name="page", daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def show(self, update: Update) -> None:
        """Take the latest state."""
        with self._lock:
            self._update, self._shown_at = update, time.monotonic()
            for event in (*update.events, *filter(None, [update.event])):
                self._events[event.id] = event
            while len(self._events) > _MOST_EVENTS:
                del self._events[min(self._events)]
            second, score = int(self._shown_at), update.score
            if self._trend and self._trend[-1][0] == second:
                score = max((s for s in (score, self._trend.pop()[1]) if s is not None), default=None)
            self._trend.append((second, score))

    def status(self) -> State:
        """What `/status.json` says. `age` is the seconds since the watch last reported."""
        with self._lock:
            update, events, trend = self._update, list(self._events.values()), list(self._trend)
            age = time.monotonic() - self._shown_at
        return {
            "source": self._source,
            "age": round(age, 2),
            **{name: getattr(update, name) for name in ("state", "reason", "time", "score", "advice")},
            "blame": [
                {"channel": item.channel, "score": item.score, "text": str(item)}
                for item in (update.event.evidence[:4] if update.event else ())
            ],
            "events": [_described(event) for event in reversed(events)],
            "trend": [score for _, score in trend],
        }


def _described(event: Event) -> State:
    words = {"when": clock(event.start), "length": duration(event.end - event.start), "text": headline(event)}
    return event.to_dict() | words


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: tuple[str, int], page: LivePage) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, _Handler)
        self.page, self.is_private = page, _is_loopback(str(self.server_address[0]))

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tablet that walks out of range is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 10

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        # A web site can point its own name at 127.0.0.1, and its scripts could then read a page meant to be private.
        if self.server.is_private and not _is_loopback(urlsplit(f"//{self.headers['Host']}").hostname or ""):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open this page as localhost or 127.0.0.1")
        elif path == "/status.json":
            self._send(json.dumps(self.server.page.status()).encode(), "application/json")
        elif path in _FILES:
            self._send(files("keelwatch.live").joinpath(_FILES[path][0]).read_bytes(), _FILES[path][1])
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The library never prints."""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
