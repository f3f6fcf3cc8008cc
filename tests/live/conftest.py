import shutil
import socket
import subprocess
import sys
import threading

import pytest
from waiting import TIMEOUT, wait_until

from keelwatch.live import Watcher


class Watching:
    """A watcher in a thread, with every update that it has given."""

    def __init__(self, *arguments, **options):
        self.watcher, self.updates, self.error = Watcher(*arguments, **options), [], None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        self.until(lambda update: True)

    def _run(self):
        try:
            for update in self.watcher:
                self.updates.append(update)
        except Exception as error:
            self.error = error

    def until(self, condition, meanwhile=lambda: None):
        """The first update, from the latest one on, that meets the condition."""
        first = max(len(self.updates) - 1, 0)

        def found():
            if self.error:
                raise self.error
            meanwhile()
            return next(filter(condition, self.updates[first:]), None)

        return wait_until(found, lambda: self.updates[-1:])

    def stop(self):
        """End the watch, and give its closed events."""
        self.watcher.stop()
        self._thread.join(TIMEOUT)
        return [event for update in self.updates for event in update.events if event.state == "closed"]


class Command:
    """`keelwatch watch` in its own process, with the lines that it has printed so far."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "keelwatch", "watch", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process, self.out, self.err = subprocess.Popen(command, text=True, **pipes), [], []
        streams = (self.out, self.process.stdout), (self.err, self.process.stderr)
        self._readers = [threading.Thread(target=lines.extend, args=(pipe,), daemon=True) for lines, pipe in streams]
        for reader in self._readers:
            reader.start()

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def line(self, lines, text, *, after=0):
        return wait_until(lambda: next((x for x in lines[after:] if text in x), None), lambda: self.out + self.err)

    def wait(self):
        self.process.wait(TIMEOUT)
        for reader in self._readers:
            reader.join(TIMEOUT)
        return self.process.returncode

    def stop(self):
        self.process.kill()
        self.wait()


def _started(kind):
    made = []
    yield lambda *arguments, **options: made.append(kind(*arguments, **options)) or made[-1]
    for item in made:
        item.stop()


@pytest.fixture
def watching():
    yield from _started(Watching)


@pytest.fixture
def command():
    yield from _started(Command)


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def port():
    """A port of 127.0.0.1 that is free for TCP and UDP."""
    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        tcp.bind(udp.getsockname())
        return udp.getsockname()[1]


@pytest.fixture(scope="session")
def model_file(boat_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "boat.kw"
    boat_model.save(path)
    return path


@pytest.fixture
def broker(port, tmp_path, until):
    """Starts Mosquitto on loopback, on the same port each time, and gives its process."""
    program = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
    if program is None:
        pytest.skip("the MQTT test needs a broker: install mosquitto")
    (tmp_path / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    started = []

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start():
        started.append(subprocess.Popen([program, "-c", tmp_path / "mosquitto.conf"], stderr=subprocess.DEVNULL))
        until(is_up)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
