import shutil

import pytest
from logbook.seasons import missions

import keelwatch


@pytest.fixture(scope="session")
def baseline_file(tmp_path_factory):
    book = keelwatch.Logbook(tmp_path_factory.mktemp("baseline") / "boat.db")
    book.add(missions(1, 10))
    return book.path


@pytest.fixture
def book(baseline_file, tmp_path):
    """Ten healthy missions of a boat, in a file of the test's own."""
    return keelwatch.Logbook(shutil.copy(baseline_file, tmp_path))
