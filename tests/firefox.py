"""Headless Firefox, as a distribution ships it. Playwright drives only its own build, so this speaks Marionette."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

_PATIENCE = 120
_PREFERENCES = {"marionette.port": 0, "network.proxy.type": 0, "network.dns.disabled": True}
"""It picks a free port, and asks nothing of the network."""


class Window:
    """Each Marionette message is its length, a colon and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("WebDriver:NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def run(self, script):
        return self.call("WebDriver:ExecuteScript", script=script, args=[])

    def open(self, path):
        """Show a page, and wait until its plots are drawn."""
        self.call("WebDriver:Navigate", url=path.resolve().as_uri())
        _wait_for(lambda: self.run("return 'drawn' in document.documentElement.dataset"))


def _wait_for(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "Firefox took too long"
        time.sleep(0.1)
    return value


@contextmanager
def firefox(profile):
    """A `Window`, with a new profile in the folder `profile`."""
    program = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
    if program is None:
        pytest.skip("this test needs Firefox: install firefox-esr")
    profile.mkdir()
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command, announced = [program, "--headless", "--marionette", "--profile", profile], profile / "MarionetteActivePort"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = int(_wait_for(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), _PATIENCE) as link, link.makefile("rwb") as stream:
                yield Window(stream)
        finally:
            process.terminate()
