import shutil

import pytest
from served import write_dive

from keelwatch.logbook import Logbook


@pytest.fixture(scope="session")
def dives(tmp_path_factory):
    """Simulated dives, of which the second leaks and the third has a dead thruster."""
    folder = tmp_path_factory.mktemp("dives")
    faults = (None, "leak", "dead-thruster", None)
    return [write_dive(folder / f"dive-{n}.BIN", seed=n, fault=fault, onset=20) for n, fault in enumerate(faults, 1)]


@pytest.fixture(scope="session")
def _filled(dives, tmp_path_factory):
    book = Logbook(tmp_path_factory.mktemp("book") / "rov.db")
    book.add(dives)
    return book.path


@pytest.fixture
def book(_filled, tmp_path):
    """A test's own book of those dives."""
    return Logbook(shutil.copy(_filled, tmp_path))


@pytest.fixture
def server(book):
    from keelwatch.app import Server

    with Server(book, port=0) as serving:
        yield serving
