from dataclasses import replace

import numpy as np
import pytest

import keelwatch
from keelwatch.checks.thrusters import ThrusterHealth, ThrusterHistory
from keelwatch.simulate import boat, rov


@pytest.fixture(scope="session")
def results(boat_model):
    """A result of each verdict. The inconclusive log has no data after 180 s."""
    log = boat(seed=52)
    gappy = {
        name: replace(channel, values=np.where(channel.time > 180, np.nan, channel.values))
        for name, channel in log.channels.items()
    }
    logs = boat(seed=50), boat(seed=51, fault="entanglement", severity=0.6), replace(log, channels=gappy)
    results = {result.verdict: result for result in map(boat_model.check, logs)}
    assert list(results) == ["healthy", "fault", "inconclusive"]
    return results


@pytest.fixture(scope="session")
def flooding_rov():
    """A leak, checked with no model. Its thrusters' states are made up, to have one of each."""
    result = keelwatch.check(rov(seed=1, duration=120, fault="leak", onset=80))
    shares = {"ok": 0.97, "unknown": None, "reversed": -0.9, "suspect": 0.7, "weak": 0.48, "dead": 0.0}
    thrusters = tuple(
        ThrusterHealth(
            each.number,
            each.name,
            state,
            share,
            None if share is None else (share - 0.08, share + 0.08),
            70.0 if state == "weak" else None,
            each.position,
            tuple(each.factors[:3]),
        )
        for each, (state, share) in zip(result.vehicle.thrusters, shares.items(), strict=True)
    )
    time = np.arange(120.0)
    history = np.where(time[:, None] < 20, np.nan, np.array(list(shares.values()), dtype=float))
    return replace(
        result, thrusters=thrusters, thruster_history=ThrusterHistory(time, history, history - 0.08, history + 0.08)
    )
