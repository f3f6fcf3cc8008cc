"""A run's lines: its means, and its vibration by order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from keelwatch.acceptance.limits import LABELS, ORDERS, Limit
from keelwatch.acceptance.run import Run
from keelwatch.acceptance.unit import FAIL, Line
from keelwatch.methods.pca_entropy.channels import tachometer_factor
from keelwatch.methods.pca_entropy.training import WINDOW
from keelwatch.methods.pca_entropy.windows import Vibration
from keelwatch.signals.orders import FEWEST_SAMPLES, OrderSpectra, Shaft

_PARTS = {
    "throttle": "throttle",
    "input_voltage": "voltage",
    "battery_voltage": "voltage",
    "current": "current",
    "rpm": "rpm",
}


def level_lines(run: Run, axes: Sequence[int]) -> Iterator[Line]:
    """The mean of each channel that is logged, and the RMS of each vibration axis."""
    columns = {name: run.parts[part] for part, name in reversed(_PARTS.items()) if part in run.parts}
    for name, column in columns.items():
        yield line_of(run, column, name, run.mean(column))
    for axis in axes:
        yield line_of(run, axis, "vibration", run.rms(axis))


def own_orders(run: Run, axis: int) -> OrderSpectra | None:
    """The steady stretch's spectra, by its logged RPM. None if the speed is never steady for a window."""
    steady, step = run.steady, run.layout.step
    rows, ones = min(round(WINDOW / step), len(steady)), np.ones(len(steady))
    if rows * steady.waves[axis].shape[1] < 2 * FEWEST_SAMPLES:
        return None
    reading = np.abs(steady.values[:, run.parts["rpm"]]) if "rpm" in run.parts else ones
    windows = Vibration(steady.waves[axis], steady.time, step, ones > 0, reading, ones).windows(rows)
    if not len(windows.ends):
        return None
    # One unit's tones cannot show which of them is the shaft's, so orders need a tachometer.
    nominal = tachometer_factor(run.layout, run.parts)
    return windows.by_order(Shaft.fit(windows.spectra, windows.reading, nominal) if nominal else None)


def order_lines(run: Run, axis: int, orders: OrderSpectra) -> Iterator[Line]:
    """Each harmonic that is below the Nyquist frequency, and the largest other tone. Each is its windows' median."""
    speed = float(np.median(orders.speed))
    for order, (name, value) in enumerate(zip(ORDERS, np.median(orders.amplitudes, axis=0), strict=True), 1):
        if not np.isnan(value):
            yield replace(line_of(run, axis, name, value), frequency=order * speed, order=order)
    spectra = orders.spectra
    tones = np.where(orders.other_peaks, spectra.levels, 0.0)
    window = int(np.argsort(tones.max(axis=1))[len(tones) // 2])
    line = line_of(run, axis, "other_tone", tones[window].max())
    if line.value:
        frequency = spectra.centroid(window, int(tones[window].argmax()))
        line = replace(line, frequency=frequency, order=float(frequency / orders.speed[window]))
    yield line


def line_of(run: Run, column: int, name: str, value: float) -> Line:
    """A measurement of one column, as yet without a limit."""
    return Line(name, float(value), run.layout.columns[column].unit, run.layout.names[column])


def limited(line: Line, limit: Limit | None) -> Line:
    """The line, held to this limit as well as to its own."""
    return line if limit is None else replace(line, limit=limit & (line.limit or Limit()))


def sheet_lines(lines: Sequence[Line], limits: Mapping[str, Limit]) -> tuple[Line, ...]:
    """One line a quantity, under the user's limits, in the order of a sheet. Of several axes, the worst is kept."""
    lines = [*lines, *(Line(name, np.nan) for name in limits if all(line.quantity != name for line in lines))]
    lines = [limited(line, limits.get(line.quantity)) for line in lines]

    def concern(line: Line) -> tuple[float, ...]:
        return line.verdict == FAIL, line.verdict is not None, *np.nan_to_num([line.position, line.value], nan=np.inf)

    groups = ([line for line in lines if line.quantity == name] for name in LABELS)
    return tuple(max(group, key=concern) for group in groups if group)
