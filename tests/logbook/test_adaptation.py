"""A model carried over to a sister vehicle."""

from dataclasses import replace

import numpy as np
import pytest

import keelwatch
from keelwatch.errors import FitError
from keelwatch.simulate import boat


def sister(seed, **fault):
    """Heavier, with a payload, and with a current sensor that reads a quarter high."""
    log = boat(seed=seed, drag=1.25, payload_current=2, **fault)
    current = log.channels["current"]
    return replace(log, channels={**log.channels, "current": replace(current, values=1.25 * current.values)})


@pytest.fixture(scope="module")
def adapted(boat_model):
    return keelwatch.adapt(boat_model, [sister(seed) for seed in (20, 21, 22)])


def test_a_sisters_healthy_missions_stop_alarming(boat_model, adapted):
    logs = [sister(seed) for seed in range(30, 38)]
    assert [boat_model.check(log).verdict for log in logs] == ["fault"] * 8
    assert [adapted.check(log).verdict for log in logs].count("healthy") >= 7


@pytest.mark.parametrize("fault", ["thrust-loss", "entanglement", "frozen-gyro", "speed-bias"])
def test_its_faults_are_still_found(adapted, fault):
    assert adapted.check(sister(40, fault=fault, severity=0.6)).main_event.start >= 150


def test_it_expects_the_sisters_own_levels(adapted):
    traces = adapted.check(sister(41)).traces
    column = traces.channels.index("current")
    assert np.nanmean(traces.measured[:, column] - traces.expected[:, column]) == pytest.approx(0, abs=0.2)


def test_it_is_saved_and_promises_no_more_than_three_missions_can(adapted, tmp_path):
    adapted.save(tmp_path / "sister.kw")
    loaded = keelwatch.load(tmp_path / "sister.kw")
    assert loaded.check(sister(42)).peak == adapted.check(sister(42)).peak
    assert loaded.summary.calibration.promised == 0.25


def test_too_little_or_other_channels_are_refused(boat_model):
    with pytest.raises(FitError, match="Give two or three"):
        keelwatch.adapt(boat_model, sister(20))
    lacking = replace(sister(21), channels={n: c for n, c in sister(21).channels.items() if n != "throttle_left"})
    with pytest.raises(FitError, match="lacks 1 channel"):
        keelwatch.adapt(boat_model, [sister(20), lacking])
