from dataclasses import replace

import numpy as np
import pytest

from keelwatch.simulate import boat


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
