import pytest
from contract import MethodContract, Setup

from keelwatch import Example
from keelwatch.simulate import boat


class TestNamingByWindows(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls):
        examples = [
            Example(boat(seed=seed, duration=80, fault=fault, onset=30, severity=size), fault, severity=size, start=30)
            for fault, first in (("entanglement", 20), ("speed-bias", 30))
            for seed, size in enumerate((0.4, 0.8), first)
        ]
        healthy = [boat(seed=seed, duration=120) for seed in range(8)]
        faulty = boat(seed=101, duration=100, fault="entanglement", severity=0.7)
        return Setup(healthy, boat(seed=100, duration=100), faulty, "surge", {"faults": examples})

    def test_the_event_is_named(self, result):
        assert {event.diagnosis.label for event in result.events if event.kind == "anomaly"} == {"entanglement"}


class TestNamingByOpening(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls, stroke):
        faults = {
            "slow": [stroke(20 + i, lag=0.4) for i in range(5)],
            "weak": [stroke(30 + i, sag=0.3) for i in range(5)],
        }
        return Setup(
            [stroke(seed) for seed in range(10)], stroke(100), stroke(101, lag=0.4), "flow", {"faults": faults}
        )

    def test_the_event_is_named(self, model, result):
        assert "opening" in model.summary.calibration.thresholds
        assert {event.diagnosis.label for event in result.events} == {"slow"}
