import numpy as np
import pytest

from keelwatch import Channel, Recording


@pytest.fixture(scope="session")
def stroke():
    """Makes a simulated 8 s test of an actuator, the same every time but for noise, load and the battery."""

    def make(seed, *, lag=0.0, sag=0.0, battery=None, rate=20):
        rng = np.random.default_rng(seed)
        time = np.arange(8 * rate) / rate

        def pulse(delay):
            return np.tanh(4 * (time - 2 - delay)) - np.tanh(4 * (time - 6))

        load = rng.normal(1, 0.02)
        channels = {
            "travel": 10 * pulse(lag) + rng.normal(0, 0.3, len(time)),
            "pressure": 50 + 8 * load * pulse(0) * (1 - sag) + rng.normal(0, 0.3, len(time)),
            "flow": 3 * load * pulse(0) + rng.normal(0, 0.2, len(time)),
            "battery": (battery or rng.normal(16, 0.05)) - 0.01 * time + rng.normal(0, 0.01, len(time)),
        }
        return Recording({name: Channel(time, values) for name, values in channels.items()}, name=f"stroke-{seed}")

    return make
