"""The live page's state and files, for any web server to hand out."""

import json
import secrets
import time
from collections import deque
from collections.abc import Callable
from importlib.resources import files
from typing import NamedTuple

from keelwatch.live.memory import Remembered
from keelwatch.live.update import Update
from keelwatch.live.wording import ago, sentence
from keelwatch.report.drawing import vehicle_svg
from keelwatch.report.style import STATES
from keelwatch.support.types import State
from keelwatch.support.words import clock, duration

_TREND_SECONDS = 120
_SHARE_STEP, _SHARE_SPAN = 5, 600
"""Seconds between two points of a thruster's share, and over all of them."""
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "json": "application/json"}
_FILES = {"": "page.html", "widget": "widget.html", **{name: name for name in ("page.css", "page.js", "widget.js")}}
"""By their address. None ends in .html, since BlueOS's proxy may keep those for its own pages."""
# Framing is allowed, so that a ground station can embed the page.
_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:"
_FOR_A_YEAR = "max-age=31536000, immutable"


class Reply(NamedTuple):
    """The answer to a GET."""

    body: bytes
    headers: dict[str, str]


class Board:
    """Keeps what the page shows. One thread may `show` while others `get`.

    The page uses only relative addresses, so it works under any path that ends in a slash. There, answer a GET of
    NAME with `get(NAME)`, and a POST to `clear` by calling `clear`, once the sender is known to be allowed.
    """

    def __init__(self, source: str, clear: Callable[[], None] | None = None) -> None:
        self.clear = clear
        self.asked_at = -float("inf")
        """When a page last asked for the state, on `time.monotonic`."""
        self._source, self._run = source, secrets.token_hex(4)
        self._shown = Update("stale", "Starting."), time.monotonic()
        self._cleared_at: float | None = None
        self._trend: deque[tuple[int, float | None]] = deque(maxlen=_TREND_SECONDS)
        self._shares: deque[tuple[float, dict[int, float | None]]] = deque(maxlen=_SHARE_SPAN // _SHARE_STEP + 1)

    def show(self, update: Update) -> None:
        """Take the latest state."""
        now = time.monotonic()
        self._shown = update, now
        if update.cleared:
            self._cleared_at = now
        if self._trend and self._trend[-1][0] == int(now):
            self._trend[-1] = (
                int(now),
                max((s for s in (update.score, self._trend[-1][1]) if s is not None), default=None),
            )
        else:
            self._trend.append((int(now), update.score))
        if update.thrusters and update.time is not None:
            point = update.time, {each.number: each.share for each in update.thrusters}
            if self._shares and self._shares[-1][0] // _SHARE_STEP == update.time // _SHARE_STEP:
                self._shares[-1] = point
            else:
                self._shares.append(point)

    def get(self, name: str) -> Reply | None:
        """The page for "", its files, and `status.json`; None for any other name."""
        if name == "status.json":
            self.asked_at = time.monotonic()
            body = json.dumps(self.status()).encode()
        elif name in _FILES:
            name = _FILES[name]
            body = files("keelwatch.live").joinpath("assets", name).read_bytes()
        else:
            return None
        headers = {
            "Content-Type": f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8",
            # A frame that fails to load never tries again, so the widget must open from the cache, with no server.
            "Cache-Control": _FOR_A_YEAR if name.startswith("widget") else "no-store",
            "Content-Security-Policy": _POLICY,
        }
        return Reply(body, headers)

    def status(self) -> State:
        """The status line, and what else the page draws. `age` is the seconds since the watch last reported."""
        (update, shown_at), now = self._shown, time.monotonic()
        return update.to_dict() | {
            "source": self._source,
            "run": self._run,
            "age": round(now - shown_at, 2),
            "blame": [
                {"channel": item.channel, "score": item.score, "text": str(item)}
                for item in (update.event.evidence[:4] if update.event else ())
            ],
            "events": [_described(each) for each in update.history],
            "trend": [score for _, score in list(self._trend)],
            "drawing": vehicle_svg(update.thrusters),
            "shares": self._share_lines(update),
            "can_clear": self.clear is not None and not update.last,
            "cleared": "" if self._cleared_at is None else ago(now - self._cleared_at),
        }

    def _share_lines(self, update: Update) -> State:
        end = update.time or 0.0
        points = [point for point in list(self._shares) if point[0] >= end - _SHARE_SPAN]
        lines = [
            {
                "number": each.number,
                "colour": STATES[each.state],
                "values": [None if (s := shares.get(each.number)) is None else round(s, 2) for _, shares in points],
            }
            for each in update.thrusters
        ]
        ends = [clock(points[0][0]), clock(points[-1][0])] if points else []
        return {"time": [round(at, 1) for at, _ in points], "ends": ends, "lines": lines}


def _described(remembered: Remembered) -> State:
    event = remembered.event
    return event.to_dict() | {
        "when": clock(event.start),
        "length": duration(event.end - event.start),
        "text": sentence(event),
        "ago": ago(remembered.age),
        "earlier": remembered.earlier,
    }
