import json
import resource
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_files import edited

import keelwatch
from keelwatch.errors import LimitError, ModelFileError
from keelwatch.model.storage import load_state, save_state


@pytest.fixture(scope="module")
def saved(boat_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "boat.kw"
    boat_model.save(path)
    return path


def test_nested_arrays_and_text_come_back(tmp_path):
    state = {"=1+1": [np.array([[1.5, np.nan]]), {"flags": np.array([True]), "none": np.empty((0, 3))}], "n": None}
    save_state(state, tmp_path / "state.kw")
    np.testing.assert_equal(load_state(tmp_path / "state.kw")[0], state)


def test_a_newer_format_says_to_upgrade(saved, tmp_path):
    with pytest.raises(ModelFileError, match=r"new\.kw is in model format 99.*Upgrade"):
        keelwatch.load(edited(saved, tmp_path / "new.kw", lambda document: document.update(version=99)))


@pytest.mark.parametrize("claim", [{"shape": [10**6, 10**6]}, {"dtype": "O"}, {"index": 9999}, {"shape": [-1]}])
def test_an_array_that_is_not_what_it_declares_is_damage(saved, tmp_path, claim):
    path = edited(saved, tmp_path / "odd.kw", lambda document: document["model"]["sensors"]["low"][1].update(claim))
    with pytest.raises(ModelFileError, match="damaged"):
        keelwatch.load(path)


def test_an_edited_number_is_refused(saved, tmp_path):
    def blind(document):
        document["model"]["summary"]["calibration"]["thresholds"]["method"] = 1e9

    keelwatch.load(edited(saved, tmp_path / "same.kw", lambda document: None, keep_checksum=True))
    with pytest.raises(ModelFileError, match="damaged"):
        keelwatch.load(edited(saved, tmp_path / "blind.kw", blind, keep_checksum=True))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e9])
def test_an_edited_array_is_refused(saved, tmp_path, value):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "blind.kw", "w") as new:
        band = json.loads(old.read("model.json"))["model"]["detector"]["scales"]["band"][1]
        for name in old.namelist():
            is_band = name == f"arrays/{band['index']}"
            new.writestr(name, np.full(band["shape"], value, band["dtype"]).tobytes() if is_band else old.read(name))
    with pytest.raises(ModelFileError, match="damaged"):
        keelwatch.load(tmp_path / "blind.kw")


def test_a_file_past_the_size_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr("keelwatch.model.storage.MAX_MODEL_BYTES", 1000)
    with pytest.raises(LimitError, match="declares more than"):
        keelwatch.load(saved)


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_corrupt_file_never_gives_another_model(saved, where, cut):
    content, path = bytearray(saved.read_bytes()), saved.with_name("hurt.kw")
    content[int(where * len(content))] ^= 0x55
    path.write_bytes(content[: int(where * len(content))] if cut else content)
    try:
        state = load_state(path)
    except ModelFileError, LimitError:
        return
    np.testing.assert_equal(state, load_state(saved))


def test_a_full_disk_leaves_the_old_file_whole(saved, tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (old := tmp_path / "old.kw").write_text("precious")
    code = f"import keelwatch; keelwatch.load({str(saved)!r}).save({str(old)!r})"
    done = subprocess.run([sys.executable, "-B", "-c", code], preexec_fn=little_room, capture_output=True, check=False)
    assert b"WriteError" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_kill_while_writing_leaves_the_old_file_whole(tmp_path):
    (old := tmp_path / "old.kw").write_text("precious")
    code = (
        f"import os\nfrom keelwatch.support.files import MODEL, replacing\n"
        f"with replacing({str(old)!r}, MODEL) as file:\n"
        "    file.write(b'half'); file.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    assert old.read_text() == "precious"
