import pytest
from contract import MethodContract, Setup

from keelwatch.simulate import boat


class TestResidual(MethodContract):
    @pytest.fixture(scope="class")
    @classmethod
    def setup(cls):
        healthy = [boat(seed=seed) for seed in range(12)]
        return Setup(healthy, boat(seed=102), boat(seed=101, fault="entanglement", severity=0.8), "surge")
