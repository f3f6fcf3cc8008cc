"""Judging one unit: against the user's limits alone, or against a model of good units as well."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from keelwatch.acceptance import measuring
from keelwatch.acceptance.limits import ORDERS, Limit, figures
from keelwatch.acceptance.run import SHORTEST, Run
from keelwatch.acceptance.unit import FAIL, INCONCLUSIVE, Line, Unit, conclude
from keelwatch.fitting import prepare
from keelwatch.logs.recording import Recording
from keelwatch.methods.base import Training
from keelwatch.methods.pca_entropy import hints
from keelwatch.methods.pca_entropy.baseline import Residuals
from keelwatch.methods.pca_entropy.channels import PARTS, find_parts, vibration_axes
from keelwatch.methods.pca_entropy.detector import PcaEntropy
from keelwatch.methods.pca_entropy.tones import BROADBAND, HARMONIC, NON_SYNCHRONOUS, TONE, UNBALANCE, Comparison, Tone
from keelwatch.model.model import Model
from keelwatch.signals.align import align
from keelwatch.signals.orders import Spectrum
from keelwatch.support.words import duration

_UNSTEADY = f"It has no steady running at one throttle for {duration(SHORTEST)} or more."


@dataclass
class _Findings:
    """What was measured on a run, before the user's limits are applied."""

    lines: list[Line]
    spectra: list[Spectrum] = field(default_factory=list)
    notes: Sequence[str] = ()
    alarm: str | None = None
    doubt: str | None = None
    hint: str | None = None


def by_limits(
    log: Recording, limits: Mapping[str, Limit], roles: Mapping[str, Any], options: Mapping[str, Any]
) -> Unit:
    """Judge a unit with nothing learned. `roles` are `prepare`'s arguments, and `options` name the channels."""
    data = prepare([log], **roles)
    training = Training(data.layout, data.healthy, options=options)
    training.only_options("acceptance", *PARTS)
    parts, notes = find_parts(training)
    run, axes = (
        Run(data.healthy[0], data.layout, parts, limits.get("throttle")),
        vibration_axes(data.layout, parts, options),
    )
    found = _Findings(list(measuring.level_lines(run, axes)), notes=notes)
    for axis in axes:
        _add_own_orders(found, run, axis)
    if axes and "rpm" not in parts:
        found.notes = [*notes, "Vibration cannot be given by order, since no channel of RPM was found."]
    return _unit(log, run, found, limits)


def by_model(log: Recording, limits: Mapping[str, Limit], model: Model) -> Unit:
    """Judge a unit against good ones. Each limit is the value at which their model would alarm."""
    detector = model.detector
    assert isinstance(detector, PcaEntropy)
    result, monitor, threshold = model.check(log), detector.monitor, model.summary.calibration.thresholds["method"]
    run = Run(align(result.log, model.layout), model.layout, detector.channels.parts, limits.get("throttle"))
    axes = [spectrum.column for spectrum in monitor.spectra] or vibration_axes(model.layout, run.parts, {})
    rows = monitor.baseline.apply(run.steady) if len(run.steady) else None
    comparable = rows is not None and 2 * np.count_nonzero(rows.valid) > len(run.steady)
    learned = dict(_level_limits(detector, rows, threshold)) if rows and comparable else {}
    found = _Findings([measuring.limited(one, learned.get(one.channel)) for one in measuring.level_lines(run, axes)])
    comparisons = monitor.compare(run.steady, rows, model.layout.step) if rows and comparable else []
    for axis, comparison in zip(axes, [*comparisons, *[None] * len(axes)], strict=False):
        if comparison and len(comparison.ends):
            _add_orders(found, run, axis, comparison, threshold, with_other="other_tone" in limits)
        else:
            _add_own_orders(found, run, axis)
    if unseen := [one for one in monitor.baseline.throttles if one.is_unseen(run.steady.values).any()]:
        setting, covered = figures(run.mean(unseen[0].column)), unseen[0].describe(model.layout)
        found.doubt = f"It was run at {setting}, and the good units only where {covered}. Run it again as they were."
    elif result.verdict == "inconclusive":
        found.doubt = result.reason
    elif not comparable:
        found.doubt = "Its steady running is at a throttle or a voltage that no good unit was run at."
    elif monitor.spectra and not any(len(comparison.ends) for comparison in comparisons):
        found.doubt = "Its speed was never steady for long enough to judge its vibration by order."
    if event := result.main_event:
        found.alarm = result.reason
        found.hint = f"It looks like {event.fault}." if event.fault else event.diagnosis.hint if event.diagnosis else ""
    if model.was_fitted_on(result.log) is not None:
        found.notes = ["This run is one of the good units that set the limits, so it is no fair test."]
    return _unit(log, run, found, limits)


def _level_limits(detector: PcaEntropy, rows: Residuals, threshold: float) -> Iterator[tuple[str, Limit]]:
    """By channel: the limits of mean current and RPM, and of the overall vibration."""
    monitor, count = detector.monitor, len(detector.names)
    for place, (name, part) in enumerate(zip(detector.names, detector.channels.chain_parts, strict=True)):
        measure = 1 + place + count * (part != "vibration")
        if not monitor.sensitivity[measure]:
            continue
        rise, fall = threshold / monitor.sensitivity[measure], threshold / monitor.fall_sensitivity[measure]
        change = monitor.usual[measure] + np.array([-fall, rise])
        if part == "vibration":
            ends = rows.deviation[place, rows.valid].mean() * np.exp(change)
        elif monitor.baseline.relative[place]:
            change += np.array([-1, 1]) * rows.tolerance[place, rows.valid].mean()
            ends = rows.expected[place, rows.valid].mean() * (1 + change)
        else:
            continue
        yield name, Limit(float(ends.min()), float(ends.max()))


def _add_own_orders(found: _Findings, run: Run, axis: int) -> None:
    if orders := measuring.own_orders(run, axis):
        found.lines += measuring.order_lines(run, axis, orders)
        found.spectra.append(orders.mean_spectrum(run.layout.columns[axis]))


def _add_orders(
    found: _Findings, run: Run, axis: int, comparison: Comparison, threshold: float, *, with_other: bool
) -> None:
    highs = comparison.limits(threshold)
    learned = {name: Limit(high=float(high)) for name, high in zip(ORDERS, np.median(highs, axis=0), strict=False)}
    for line in measuring.order_lines(run, axis, comparison.orders):
        if with_other or line.quantity != "other_tone":
            found.lines.append(measuring.limited(line, learned.get(line.quantity)))
    spectrum = comparison.mean_spectrum(run.layout.columns[axis], threshold)
    window = comparison.median_windows(np.arange(len(highs)))[TONE]
    tone = comparison.tone(window, TONE)
    line = replace(measuring.line_of(run, axis, "new_tone", 0.0), limit=Limit(high=float(spectrum.limit.min())))
    if tone.kind != BROADBAND:
        limit = Limit(high=float(highs[window, TONE]))
        line = replace(line, value=tone.amplitude, limit=limit, frequency=tone.frequency, order=tone.order)
    found.lines.append(line)
    found.spectra.append(spectrum)


def _unit(log: Recording, run: Run, found: _Findings, limits: Mapping[str, Limit]) -> Unit:
    lines, time = measuring.sheet_lines(found.lines, limits), run.steady.time
    if len(time) or found.alarm:
        verdict, reason = conclude(lines, found.alarm, found.doubt)
    else:
        verdict, reason = INCONCLUSIVE, _UNSTEADY
    worst = max((line for line in lines if line.place), key=lambda line: np.nan_to_num(line.position), default=None)
    spectrum = next((one for one in found.spectra if worst is None or one.channel == worst.channel), None)
    if spectrum and "other_tone" in limits and np.isfinite(high := limits["other_tone"].high):
        spectrum = replace(spectrum, limit=np.fmin(spectrum.limit, high))
    return Unit(
        log.name,
        verdict,
        reason,
        hint=(found.hint or _hint(lines)) if verdict == FAIL else "",
        lines=lines,
        start=log.start,
        span=(float(time[0]), float(time[-1])) if len(time) else None,
        notes=(*log.notes, *found.notes),
        spectrum=spectrum,
    )


def _hint(lines: Sequence[Line]) -> str:
    """What the lines that failed suggest. A mean counts as up or down from the middle of its limits."""
    failed = [line for line in lines if line.verdict == FAIL]
    shifts = {
        line.quantity: 2 * line.value / (line.limit.low + line.limit.high) - 1
        for line in lines
        if line.quantity in ("current", "rpm") and line.limit and line.limit.low > 0 and not np.isnan(line.position)
    }
    found = hints.load_hints(shifts) if any(line.quantity in shifts for line in failed) else []
    tones = [
        Tone(_kind(line), line.frequency, line.order, line.value, line.limit.high, line.position)
        for line in failed
        if line.place and line.limit and line.value > line.limit.high
    ]
    return " ".join([*found, *hints.vibration_hints(tones, blade_order=0, shaft_lost=False)])


def _kind(line: Line) -> str:
    if not abs(line.order - np.rint(line.order)) < 0.05:
        return NON_SYNCHRONOUS
    return UNBALANCE if line.quantity == ORDERS[0] else HARMONIC
