"""The published detection figures, less a case or two of noise, so that no setting can be changed unnoticed."""

import re
from importlib import import_module
from pathlib import Path

import pytest

# Each protocol's figures in the benchmark's order, as (least, most).
BOUNDS = {
    "blueboat": [(0, 1), (10, 15), (16, 16), (14, 16), (13, 16)],
    "blueboat-neighbours": [(0, 2), (10, 15), (16, 16), (13, 16), (13, 16)],
    "alfa": [(0, 1), (7, 16)],
    "haizhe": [(0, 3), (0, 54)],
    "skab": [(0.83, 1), (0, 16)],
    "tep": [(0, 17), (0, 0.5)],
    "smd": [(0.51, 1), (0.78, 1)],
    "seaexplorer": [(0, 3), (0, 2), (3, 3)],
    "qgc": [(0, 1), (0, 0)],
}


@pytest.mark.parametrize("protocol", BOUNDS)
def test_the_figures_hold(data, protocol, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    detection = import_module("detection")
    figures = detection.PROTOCOLS[protocol](data, detection.keelwatch_detector)
    for (name, text), (least, most) in zip(figures.items(), BOUNDS[protocol], strict=True):
        assert least <= float(re.match(r"[\d.]+", text)[0]) <= most, f"{name}: {text}"
