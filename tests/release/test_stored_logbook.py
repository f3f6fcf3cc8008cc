"""A logbook that a release wrote opens in every later one, says the same, and takes more missions."""

import json
import shutil

import pytest
from release.stored_logbook import STORED, answers

import keelwatch
from keelwatch.logbook.database import SCHEMA_VERSION
from keelwatch.simulate import boat

FOLDERS = sorted(STORED.glob("logbook-*"))


def test_the_present_format_is_stored():
    assert STORED / f"logbook-{SCHEMA_VERSION}" in FOLDERS


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_logbook_goes_on(folder, tmp_path):
    book = keelwatch.Logbook(shutil.copy(folder / "boat.db", tmp_path))
    assert answers(book) == json.loads((folder / "answers.json").read_text())
    assert book.result("last").main_event.kind == "leak"
    again, new = book.add([book.result(1).log, boat(seed=17, duration=60, fault="entanglement")])
    assert (again.status, new.mission.verdict, new.mission.model) == ("duplicate", "fault", book.mission(10).model)
    book.remove(1)  # which refits from the channels that the book holds
    assert book.model().summary.calibration.missions[0] == "boat-1"
