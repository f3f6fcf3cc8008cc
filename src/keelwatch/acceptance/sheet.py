"""The printed sheets: the batch's table, and a page for each unit."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from keelwatch.acceptance.limits import LABELS, Limit
from keelwatch.acceptance.unit import ERROR, FAIL, INCONCLUSIVE, PASS, Unit
from keelwatch.model.summary import Summary
from keelwatch.report.page import write_page
from keelwatch.report.spectrum import spectrum_figure
from keelwatch.report.style import Spec

_LOOKS = {PASS: "healthy", FAIL: "fault", INCONCLUSIVE: "inconclusive", ERROR: "error"}
"""Each verdict takes the sign and the colour of a mission's."""
_HEADINGS = {
    "current": "Current",
    "rpm": "RPM",
    "vibration": "Vibration",
    "other_tone": "Other tone",
    "new_tone": "Other tone",
}
_MOST_ORDERS = 3
"""Columns of the batch's table, which must fit the width of a page."""


def write_sheets(
    units: Sequence[Unit],
    counts: Mapping[str, int],
    limits: Mapping[str, Limit],
    summary: Summary | None,
    path: str | os.PathLike[str],
) -> Path:
    """Write the page. `summary` is that of the good units' model."""
    return write_page(
        "acceptance.html",
        path,
        units=units,
        counts=counts,
        limits=limits,
        summary=summary,
        looks=_LOOKS,
        columns=_columns(units),
        figures=[_figure(unit) for unit in units],
    )


def _columns(units: Sequence[Unit]) -> dict[str, tuple[str, str]]:
    """By quantity, a heading and a unit. Of the orders, it has those that failed most, and then the largest."""
    lines = [line for unit in units for line in unit.lines if not np.isnan(line.value)]
    measured = {line.quantity: line.unit for line in lines}

    def interest(name: str) -> tuple[float, float]:
        own = [line for line in lines if line.quantity == name]
        return sum(line.verdict == FAIL for line in own), float(np.median([line.value for line in own]))

    orders = sorted((name for name in measured if name.startswith("order")), key=interest)[-_MOST_ORDERS:]
    shown = {*_HEADINGS, *orders} - ({"other_tone"} if "new_tone" in measured else set())
    return {
        name: (_HEADINGS.get(name, label), measured[name])
        for name, label in LABELS.items()
        if name in shown & measured.keys()
    }


def _figure(unit: Unit) -> Spec | None:
    if (spectrum := unit.spectrum) is None:
        return None
    harmonics = {
        line.order: line.limit.high
        for line in unit.lines
        if line.quantity.startswith("order") and line.channel == spectrum.channel and line.limit
    }
    return spectrum_figure(spectrum, harmonics, height=200)
