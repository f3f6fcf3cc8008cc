"""The figures in docs/benchmarks/diagnosis.md, less a case or two of noise, so that no setting changes unnoticed."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def bench(monkeypatch):
    """Loaded by its path, since this folder has the same name."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    spec = spec_from_file_location("diagnosis_benchmark", BENCHMARKS / "diagnosis.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_new_faults_are_unknown_and_known_ones_are_not(data, bench):
    cases = bench.left_out(data)["All"]
    assert np.mean([label == "unknown" for is_new, _, label in cases if is_new]) >= 0.7
    assert np.mean([label == "unknown" for is_new, _, label in cases if not is_new]) <= 0.11
    assert not any(label == "healthy" for _, truth, label in cases if truth != "healthy")


@pytest.mark.parametrize(
    ("task", "least"), [("Haizhe, 10 runs per class", 0.93), ("ITSC", 0.9), ("Hydraulic pump", 0.96)]
)
def test_faults_are_named(data, bench, task, least):
    splits = next(splits for name, splits in bench.tasks(data, task.lower()) if name == task)
    (_, accuracy), _ = bench.naming(task, [(train, test[:: len(test) // 100 + 1]) for train, test in splits], {})
    assert float(accuracy) >= least


def test_the_length_of_a_cut_is_estimated(data, bench):
    errors, _, covered = bench.cut_errors(data)
    assert np.mean(errors) <= 0.65
    assert np.mean(covered) >= 0.8
