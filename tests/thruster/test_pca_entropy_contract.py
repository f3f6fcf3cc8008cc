import pytest
from contract import MethodContract, Setup

from keelwatch.simulate.tank import thruster


class TestDefault(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls):
        def run(seed, **options):
            return thruster(seed=seed, duration=12, vary_throttle=True, **options)

        faults = {fault: [run(seed, fault=fault) for seed in (50, 51)] for fault in ("net", "breakage-2cm")}
        options = {"method": "pca-entropy", "faults": faults}
        return Setup([run(seed) for seed in range(8)], run(100), run(101, fault="net", onset=5), "current", options)


class TestPaper(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls):
        healthy = [thruster(seed=seed, duration=10) for seed in range(4)]
        quiet, faulty = thruster(seed=100, duration=10), thruster(seed=101, duration=10, fault="net", onset=4)
        return Setup(healthy, quiet, faulty, "vibration", {"method": "pca-entropy", "preset": "paper"})
