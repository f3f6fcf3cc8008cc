import pytest
from contract import MethodContract, Setup

from keelwatch import Example
from keelwatch.simulate import boat


class TestNamingByWindows(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls):
        examples = [
            Example(boat(seed=seed, duration=100, fault=fault, onset=30, severity=size), fault, severity=size, start=30)
            for fault, first in (("entanglement", 20), ("speed-bias", 30))
            for seed, size in enumerate((0.4, 0.8), first)
        ]
        healthy = [boat(seed=seed, duration=200) for seed in range(8)]
        faulty = boat(seed=101, duration=150, fault="entanglement", severity=0.7)
        return Setup(healthy, boat(seed=100, duration=150), faulty, "surge", {"faults": examples})

    def test_the_event_is_named(self, result):
        assert {event.diagnosis.label for event in result.events} == {"entanglement"}
