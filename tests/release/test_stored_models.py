"""A model that a release saved opens in every later one, with the same answers."""

import json

import pytest
from release.stored_models import STORED, answers

import keelwatch
from keelwatch.alarms.events import ADVICE
from keelwatch.methods import METHODS
from keelwatch.model.storage import FORMAT_VERSION

FOLDERS = sorted(STORED.glob("format-*"))


def test_every_method_is_stored_in_the_present_format():
    assert {f"format-{FORMAT_VERSION}-{method}" for method in METHODS} <= {folder.name for folder in FOLDERS}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_gives_its_stored_answers(folder, tmp_path):
    model, expected = keelwatch.load(folder / "model.kw"), json.loads((folder / "answers.json").read_text())
    found = answers(model, folder / "simulated.parquet")
    for key in "scores", "probabilities", "severities":
        assert found.pop(key) == pytest.approx(expected.pop(key), rel=1e-3, abs=1e-4)
    # Advice may have become more urgent, as the changelog says, but never less.
    for now, then in zip(found["events"], expected["events"], strict=True):
        assert ADVICE.index(now.pop()) >= ADVICE.index(then.pop())
    assert found == expected
    assert model.check(folder / "simulated.parquet").report(tmp_path / "report.html").stat().st_size
