"""Links: a thread reads each one into a queue, and opens it again whenever it fails."""

import os
import queue
import socket
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, NamedTuple

from keelwatch.errors import UsageError
from keelwatch.support.extras import require

PATIENCE = 0.25
"""Seconds for which a read may block before its thread looks whether it should stop."""
_RETRY = 1.0
_DEAD_AFTER = 10.0
"""Seconds of silence after which a TCP connection is made anew: a peer that loses power never closes its end."""
_READ = 65_536


class Parcel(NamedTuple):
    """What one read gave."""

    arrival: float
    """On `time.monotonic`."""
    data: bytes
    topic: str = ""
    retained: bool = False
    """An MQTT broker kept it from some earlier time."""


class Link(ABC):
    """A source of bytes. Failures are never raised: they show in `problem` while the link is tried again."""

    def __init__(self, name: str, backlog: int = 4096) -> None:
        self.name = name
        self.problem: str | None = None
        self.ended = False
        """Nothing more will be added to the queue."""
        self._queue = queue.Queue[Parcel](backlog)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        """Begin reading."""
        self._thread.start()

    def take(self) -> list[Parcel]:
        """What has arrived since the last call."""
        return [self._queue.get_nowait() for _ in range(self._queue.qsize())]

    def send(self, data: bytes) -> bool:
        """Send to the peer, and say whether that was possible."""
        return False

    def close(self) -> None:
        """Stop reading, and give back the port."""
        self._closing.set()
        self.take()
        if self._thread.is_alive():
            self._thread.join(2 * PATIENCE)

    def _run(self) -> None:
        while not (self.ended or self._closing.is_set()):
            try:
                self._read()
            except Exception as error:  # drivers raise more than OSError, and no failure may end the retries
                code = getattr(error, "errno", None) or 0
                self.problem = os.strerror(code) if code > 0 else str(error)
                self._closing.wait(_RETRY)

    @abstractmethod
    def _read(self) -> None:
        """Open the link and read until it is closed or fails."""

    def _put(self, data: bytes, topic: str = "", retained: bool = False) -> None:
        self.problem = None
        self._queue.put(Parcel(time.monotonic(), data, topic, retained))


class StandardInput(Link):
    """A pipe or a file. Its short queue holds back a writer that is faster than the engine."""

    def __init__(self) -> None:
        super().__init__("standard input", backlog=8)

    def close(self) -> None:
        """A read of a pipe cannot be interrupted, so the thread is left to end with the process."""
        self._closing.set()

    def _read(self) -> None:
        while not self._closing.is_set() and (data := os.read(0, _READ)):
            self._put(data)
        self.ended = True


class Udp(Link):
    """Listens on a port."""

    def __init__(self, name: str, host: str, port: int) -> None:
        super().__init__(name)
        self._address = host, port
        self._peers: dict[bytes, Any] = {}

    def start(self) -> None:
        """Bind at once: a port that is taken is a mistake to report, not an outage to sit out."""
        self._socket = socket.socket(socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(self._address)
        except OSError as error:
            self._socket.close()
            raise UsageError(
                f"Cannot listen on {self.name}: {error.strerror}. Give an address of this computer, and a port "
                "that no ground station uses."
            ) from error
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**20)
        self._socket.settimeout(PATIENCE)
        super().start()

    def send(self, data: bytes) -> bool:
        """Send a MAVLink packet to the address that its system was last heard from."""
        with suppress(OSError, KeyError):
            return bool(self._socket.sendto(data, self._peers[_system(data)]))
        return False

    def close(self) -> None:
        """Stop reading, and give back the port."""
        super().close()
        self._socket.close()

    def _read(self) -> None:
        while not self._closing.is_set():
            with suppress(TimeoutError):
                data, peer = self._socket.recvfrom(_READ)
                self._peers[_system(data)] = peer
                self._put(data)


def _system(packet: bytes) -> bytes:
    """The system ID in the header of a MAVLink 2 or MAVLink 1 packet."""
    return packet[5:6] if packet[:1] == b"\xfd" else packet[3:4]


class Tcp(Link):
    """Connects to a server."""

    def __init__(self, name: str, host: str, port: int) -> None:
        super().__init__(name)
        self._address = host, port
        self._socket: socket.socket | None = None

    def send(self, data: bytes) -> bool:
        """Send to the server, if it is connected."""
        with suppress(OSError):
            return bool(self._socket and self._socket.send(data))
        return False

    def _read(self) -> None:
        with socket.create_connection(self._address, timeout=3) as self._socket:
            self._socket.settimeout(PATIENCE)
            self.problem, heard = None, time.monotonic()
            while not self._closing.is_set() and time.monotonic() - heard < _DEAD_AFTER:
                with suppress(TimeoutError):
                    if not (data := self._socket.recv(_READ)):
                        raise ConnectionError("The server closed the connection")
                    self._put(data)
                    heard = time.monotonic()


class Serial(Link):
    """A serial port, which may be unplugged and plugged in again."""

    def __init__(self, name: str, device: str, baud: int) -> None:
        super().__init__(name)
        serial = require("serial", extra="mavlink", purpose="A serial link")
        # Reads end on a short time-out, so a packet's arrival is known to about that.
        self._port = serial.Serial(baudrate=baud, timeout=0.02, write_timeout=PATIENCE, exclusive=True)
        self._port.port = device

    def send(self, data: bytes) -> bool:
        """Write to the port, if it is open."""
        with suppress(OSError):
            return bool(self._port.write(data))
        return False

    def _read(self) -> None:
        with self._port:
            self.problem = None
            while not self._closing.is_set():
                if data := self._port.read(_READ):
                    self._put(data)
