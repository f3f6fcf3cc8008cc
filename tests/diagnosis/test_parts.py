import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import keelwatch
from keelwatch import Channel
from keelwatch.diagnosis.classifier import _distances
from keelwatch.diagnosis.features import _quantiles
from keelwatch.model.model import Model
from keelwatch.signals.moments import moments
from keelwatch.simulate import boat


@given(st.integers(0, 1000), st.integers(1, 12), st.floats(0, 1))
def test_window_statistics_skip_missing_values_as_numpy_does(seed, rows, missing):
    rng = np.random.default_rng(seed)
    windows = np.where(rng.random((3, rows, 4)) < missing, np.nan, rng.normal(size=(3, rows, 4)))
    with warnings.catch_warnings(action="ignore"):
        expected = np.nanquantile(windows, [0.1, 0.5], axis=1), np.nanmean(windows, axis=1), np.nanstd(windows, axis=1)
    np.testing.assert_allclose(_quantiles(windows, 0.1, 0.5), expected[0].swapaxes(0, 1), atol=1e-12)
    np.testing.assert_allclose(moments(windows, axis=1), expected[1:], atol=1e-12)


def test_distances_are_scipys():
    points = np.random.default_rng(0).normal(size=(90, 200))
    np.testing.assert_allclose(_distances(points, points, same=True), cdist(points, points, "cityblock"))
    np.testing.assert_allclose(_distances(points[:40], points), cdist(points[:40], points, "cityblock"))


def test_a_long_event_is_not_diagnosed_at_every_push(boat_model, monkeypatch):
    lengths, explain = [], Model._explain

    def counted(model, event, recent, from_start):
        lengths.append(len(recent))
        return explain(model, event, recent, from_start)

    monkeypatch.setattr(Model, "_explain", counted)
    log, stream = boat(seed=50, fault="frozen-gyro", onset=10), boat_model.stream()
    for tenth in range(0, 3000, 5):
        stream.push(log.between(tenth / 10, tenth / 10 + 0.5))
    assert stream.status.event.end > 299
    assert 5 < len(lengths) < 50
    assert max(lengths) < 800


def test_a_stream_on_the_time_of_day_runs_past_midnight():
    def table(seed, first):
        seconds = (first + np.arange(200)) % 86400
        values = np.random.default_rng(seed).normal(size=(2, 200)) + 30 * (seed == 9) * (np.arange(200) >= 150)
        return pl.DataFrame(
            {"time": seconds // 3600 * 10000 + seconds // 60 % 60 * 100 + seconds % 60, "a": values[0], "b": values[1]}
        )

    stream = keelwatch.fit([table(seed, 40000) for seed in range(6)]).stream()
    events = [event for chunk in table(9, 86300).iter_slices(25) for event in stream.push(chunk)] + stream.close()
    assert (events[-1].start, events[-1].end) == (150, 199)


@pytest.mark.parametrize(("armed", "noted"), [((1, 1, 1, 0), "Left out"), ((0, 0, 0, 0), "at rest")])
def test_logs_that_were_never_armed_do_not_stop_a_fit(armed, noted):
    def switched(seed, state):
        log = boat(seed=seed, duration=40)
        return replace(log, channels={**log.channels, "on": Channel(log.channels["surge"].time, np.full(400, state))})

    model = keelwatch.fit([switched(*pair) for pair in enumerate(armed)], roles={"on": "armed"})
    assert any(noted in note for note in model.summary.notes)
    assert len(model.summary.calibration.missions) == (sum(armed) or 4)
