"""Missions and chunks in the forms in which a notebook holds them."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest

import keelwatch
from keelwatch import Example, Span
from keelwatch.errors import FitError, UsageError
from keelwatch.simulate import boat


def long_frame(seeds, **options):
    return pd.concat(boat(seed=seed, duration=60, **options).to_pandas().assign(mission=seed) for seed in seeds)


@pytest.fixture(scope="module")
def healthy():
    return long_frame(range(4))


@pytest.fixture(scope="module")
def model():
    return keelwatch.fit([boat(seed=seed, duration=60).to_pandas() for seed in range(4)])


FORMS = {
    "column": lambda frame: frame,
    "column, sorted by time": lambda frame: frame.sort_values(["time", "mission"]),
    "index level": lambda frame: frame.set_index(["mission", "time"]),
    "groupby": lambda frame: frame.rename(columns={"mission": "run"}).groupby("run"),
    "groupby of a list": lambda frame: frame.groupby(["mission"]),
    "dict": lambda frame: {key: rows.drop(columns="mission") for key, rows in frame.groupby("mission")},
    "dict of recordings": lambda frame: {k: keelwatch.read(rows, channels="*") for k, rows in frame.groupby("mission")},
    "pairs": lambda frame: list(frame.groupby("mission")),
    "list of long frames": lambda frame: [frame.query("mission < 2"), frame.query("mission >= 2")],
    "span": lambda frame: Span(frame),
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "group_by": lambda frame: pl.from_pandas(frame).rename({"mission": "run"}).group_by("run"),
    "partition_by": lambda frame: pl.from_pandas(frame).partition_by("mission", as_dict=True),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_model_of_a_list(form, healthy, model):
    fitted = keelwatch.fit(FORMS[form](healthy))
    assert fitted.summary.calibration.missions == [f"mission {number}" for number in range(4)]
    assert fitted.layout.names == model.layout.names
    assert fitted.summary.calibration.peaks == model.summary.calibration.peaks


def test_a_dict_may_hold_paths_and_text_may_name_missions(healthy, tmp_path):
    named = healthy.assign(mission=healthy["mission"].map("dive-{}".format))
    assert keelwatch.fit(named).summary.calibration.missions[0] == "dive-0"
    paths = {key: str(tmp_path / f"{key}.csv") for key in named["mission"].unique()}
    for key, rows in named.groupby("mission"):
        rows.to_csv(paths[key], index=False)
    assert keelwatch.fit(paths).summary.calibration.missions[-1] == "dive-3.csv"
    with pytest.raises(FitError, match="no healthy logs"):
        keelwatch.fit({})


def test_faults_and_evaluate_take_the_same_forms(healthy):
    leaks = long_frame((7, 8), fault="leak")
    labelled = leaks.assign(fault="leak")
    for faults in {"leak": leaks}, [Example(leaks, "leak")], labelled.groupby("fault"):
        assert keelwatch.fit(healthy, faults=faults).summary.faults == {"leak": 2}
    with pytest.raises(UsageError, match="need names"):
        keelwatch.fit(healthy, faults=leaks)
    found = keelwatch.evaluate(healthy.groupby("mission"), faults={"leak": leaks}, peers=False, folds=2)
    assert len(found.trials) == 6


def test_checking_several_missions_says_how(healthy, model):
    for check in model.check, keelwatch.check, model.stream().push:
        with pytest.raises(UsageError, match=r"holds 4 missions \(mission 0, .*frame.groupby\('mission'\)"):
            check(healthy)
    for several in healthy.groupby("mission"), dict(list(healthy.groupby("mission"))):
        with pytest.raises(UsageError, match="holds 4 logs"):
            model.check(several)
    assert model.check(long_frame([9])).log.name == "mission 9"


def test_rows_of_no_mission_are_not_dropped_in_silence(healthy):
    with pytest.raises(UsageError, match="empty in 600 rows"):
        keelwatch.fit(healthy.assign(mission=healthy["mission"].where(healthy["mission"] > 0)))


def dated(row):
    return row | {"time": datetime(2026, 5, 1, tzinfo=UTC) + timedelta(seconds=row["time"]), "mode": "auto"}


CHUNKS = {
    "rows": lambda frame: frame.to_dict("records"),
    "rows with dates and text": lambda frame: map(dated, frame.to_dict("records")),
    "lists": lambda frame: [{}, frame[:0].to_dict("list"), frame[:250].to_dict("list"), frame[250:].to_dict("list")],
    "series": lambda frame: [frame[:250].to_dict("series"), frame[250:].to_dict("series")],
    "arrays": lambda frame: [{name: column.to_numpy() for name, column in frame.items()}],
}


@pytest.mark.parametrize("form", CHUNKS)
def test_a_stream_takes_dicts(form, model):
    frame = boat(seed=9, duration=40, fault="leak", onset=20).to_pandas()
    stream = model.stream()
    seen = [event for chunk in CHUNKS[form](frame) for event in stream.push(chunk)] + stream.close()
    closed = sorted((event.start, event.end, event.kind) for event in seen if event.state == "closed")
    assert closed == sorted((event.start, event.end, event.kind) for event in model.check(frame).events) != []


def test_columns_of_unequal_length_are_named(model):
    with pytest.raises(UsageError, match="time has 2 values, surge has 1 value"):
        model.stream().push({"time": [0, 1], "surge": [1.0]})


def test_a_logbook_takes_a_long_frame(healthy, tmp_path):
    book = keelwatch.Logbook(tmp_path / "boat.db")
    assert [added.log for added in book.add(healthy)] == [f"mission {number}" for number in range(4)]
    assert {added.status for added in book.add(healthy.groupby("mission"))} == {"duplicate"}
