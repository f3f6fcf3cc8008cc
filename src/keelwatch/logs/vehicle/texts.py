"""An autopilot's texts, which it sends in pieces when they are long."""

from keelwatch.logs.recording import Message
from keelwatch.logs.vehicle.binary import text

_PIECE = 50
"""Bytes in each piece but the last: the size of MAVLink's STATUSTEXT."""
_LONGEST = 1000


class Texts:
    """Joins the pieces of long texts. A text whose end is lost is given out when the next one begins."""

    def __init__(self) -> None:
        self._done: list[Message] = []
        self._words = b""
        self._time, self._severity, self._identifier = 0.0, 0, 0

    def add(self, time: float, words: bytes, severity: int, identifier: int = 0) -> None:
        """Take a piece. Those of one text share an identifier, and a text that is whole has the identifier 0."""
        words = words.partition(b"\0")[0]
        if identifier != self._identifier:
            self._finish()
        self._time, self._severity, self._identifier = time, severity, identifier
        self._words += words
        if not identifier or len(words) != _PIECE or len(self._words) > _LONGEST:
            self._finish()

    def take(self, *, last: bool = False) -> list[Message]:
        """The texts that were completed since the last call, each timed by its last piece."""
        if last:
            self._finish()
        done, self._done = self._done, []
        return done

    def _finish(self) -> None:
        if words := text(self._words).strip():
            self._done.append(Message(self._time, words, self._severity))
        self._words = b""
