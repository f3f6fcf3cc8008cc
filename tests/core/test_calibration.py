import numpy as np
import pytest

import keelwatch
from keelwatch.alarms.calibration import Budget, calibrate
from keelwatch.errors import UsageError
from keelwatch.methods.base import Fitted
from keelwatch.simulate import boat


def calibrated(scores, **budget):
    return calibrate({"method": Fitted(None, list(scores))}, list(map(str, range(len(scores)))), 1.0, Budget(**budget))


@pytest.mark.parametrize(("missions", "asked", "promised"), [(5, 0.05, 1 / 6), (40, 0.05, 0.05), (40, 0.3, 0.3)])
def test_the_promise_holds_for_heavy_tails_and_is_not_kept_by_deafness(missions, asked, promised):
    rng = np.random.default_rng(missions)
    draws = [calibrated(rng.lognormal(size=(missions, 50)), per_mission=asked) for _ in range(300)]
    peaks = rng.lognormal(size=(5000, 50)).max(axis=1)
    rate = np.mean([(peaks > draw.thresholds["method"]).mean() for draw in draws])
    assert draws[0].promised == pytest.approx(promised)
    assert 0.5 * promised < rate < 1.1 * promised


def test_a_budget_by_the_hour():
    rng = np.random.default_rng(0)
    limits = [calibrated(rng.exponential(size=(10, 3600)), per_hour=2).thresholds["method"] for _ in range(40)]
    assert np.mean(3600 * np.exp(-np.array(limits))) == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize("budget", [{"per_mission": 0.1, "per_hour": 1}, {"per_mission": 0}, {"per_hour": -1}])
def test_a_budget_must_make_sense(budget):
    with pytest.raises(UsageError):
        Budget(**budget)


def test_a_faulty_mission_among_the_healthy_is_named_and_does_not_hide_other_faults():
    model = keelwatch.fit([*(boat(seed=seed) for seed in range(9)), boat(seed=9, fault="entanglement", severity=0.6)])
    assert model.summary.suspects[0] == "boat-9"
    assert model.check(boat(seed=50, fault="speed-bias", severity=1)).verdict == "fault"


def test_one_log_promises_nothing_and_says_so():
    calibration = keelwatch.fit([boat(duration=900)]).summary.calibration
    assert calibration.promised == 1
    assert "no false-alarm rate is promised" in calibration.statement
