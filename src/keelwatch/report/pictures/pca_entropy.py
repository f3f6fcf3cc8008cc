"""The thruster paper's pictures (its Figures 6, 7 and 9 to 12), the order spectrum, and entropy over time."""

from itertools import cycle

import numpy as np
import plotly.graph_objects as go

from keelwatch.methods.pca_entropy import steps
from keelwatch.methods.pca_entropy.detector import PcaEntropy
from keelwatch.methods.pca_entropy.profile import Profile
from keelwatch.methods.pca_entropy.training import gallery_of
from keelwatch.model.result import Result
from keelwatch.report.pictures import Picture
from keelwatch.report.spectrum import spectrum_figure
from keelwatch.report.style import BLUE, GREY, INK, SERIES, VERMILION, label, tint
from keelwatch.report.thinning import thin
from keelwatch.signals.align import align
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Floats, State
from keelwatch.support.words import duration, listing

_POINTS = 2500
_THIS = "this log"


def pictures(result: Result) -> list[Picture]:
    """The pictures of a log that pca-entropy has checked. A log that it could not judge has only the model's."""
    detector: PcaEntropy = result.detector
    frames = align(result.log, result.layout)
    profile = detector.profile(frames)
    if profile is None:
        return [_traces(detector, []), _means(detector, [])]
    event = result.main_event
    shown = frames.between(event.start, event.end) if event else frames
    own = gallery_of([(_THIS, shown)], detector.channels)
    colour = VERMILION if event else BLUE
    return [
        *_orders(detector, shown, result),
        _entropy(detector, frames),
        _plane(detector, profile, colour),
        _components(detector, profile, colour),
        _traces(detector, own),
        _means(detector, own),
    ]


def _orders(detector: PcaEntropy, frames: Frames, result: Result) -> list[Picture]:
    """The spectrum of the vibration axis that came nearest to its limits, if any was judged by order."""
    if not len(frames) or result.summary is None:
        return []
    monitor, threshold = detector.monitor, result.summary.calibration.thresholds["method"]
    comparisons = monitor.compare(frames, monitor.baseline.apply(frames), detector.layout.step)
    judged = [
        (one, spectrum.column) for one, spectrum in zip(comparisons, monitor.spectra, strict=True) if len(one.ends)
    ]
    if not judged:
        return []
    comparison, column = max(judged, key=lambda pair: pair[0].score.max())
    spectrum = comparison.mean_spectrum(detector.layout.columns[column], threshold)
    limits = np.median(comparison.limits(threshold), axis=0)
    measured = np.flatnonzero(~np.isnan(comparison.orders.amplitudes).any(axis=0))
    figure = spectrum_figure(spectrum, {float(i + 1): float(limits[i]) for i in measured}, height=320)
    caption = "Order 1 is once a revolution, where unbalance shows. A bearing's tones lie between the whole orders."
    return [(f"The spectrum of {spectrum.channel}", caption, figure)]


def _entropy(detector: PcaEntropy, frames: Frames) -> Picture:
    rows = detector.monitor.baseline.apply(frames)
    bits = np.where(rows.valid, detector.monitor.measure(rows)[0], np.nan)
    shown = thin(_POINTS, bits)
    line = go.Scatter(x=frames.time[shown], y=bits[shown].astype(np.float32), name="entropy", line_color=INK)
    figure = go.Figure(line.update(mode="lines"))
    for level, name, dash in zip(detector.thresholds, ("fault", "large change"), ("dash", "dot"), strict=True):
        style = {"color": VERMILION, "dash": dash, "width": 1}
        figure.add_scatter(x=frames.time[[0, -1]], y=[level] * 2, name=f"{name}: {level:.3g}", mode="lines", line=style)
    figure.update_layout(
        height=300,
        meta={"clock": True},
        xaxis_range=frames.time[[0, -1]].tolist(),
        yaxis={"title": "bits", "rangemode": "tozero"},
    )
    window = duration(detector.monitor.baseline.window * detector.layout.step)
    plane = " and ".join(detector.names[:2])
    return "Entropy over time", f"The Shannon entropy of {plane} over the last {window}.", figure


def _plane(detector: PcaEntropy, profile: Profile, colour: str) -> Picture:
    x, y = _some(profile.record)[:2]
    figure = go.Figure(go.Scatter(x=x, y=y, mode="markers", marker={"size": 3, "color": tint(colour, 0.45)}))
    half, line = detector.monitor.widths / 2, {"color": GREY, "dash": "dot", "width": 1}
    for side in (-1, 1):
        figure.add_vline(side * half[0], line=line).add_hline(side * half[1], line=line)
    reach = 1.1 * np.maximum(np.quantile(np.abs([x, y]), 0.999, axis=1), half)
    for axis, name, limit in zip(("xaxis", "yaxis"), detector.names, reach, strict=False):
        figure.layout[axis].update(title=f"{label(name)} (healthy deviations)", range=[-limit, limit])
    # Equal spreads take equal lengths, so that a circle looks like one.
    figure.update_xaxes(constrain="domain")
    figure.update_yaxes(scaleanchor="x", scaleratio=profile.spread[0] / profile.spread[1], constrain="domain")
    caption = (
        f"Entropy counts the samples in the nine dotted cells, and is {profile.entropy:.2f} bits here. "
        f"By its four-fold symmetry, {detector.symptoms(profile).shape}."
    )
    return f"The plane of {' and '.join(detector.names[:2])}", caption, figure.update_layout(height=380)


def _components(detector: PcaEntropy, profile: Profile, colour: str) -> Picture:
    record = detector.normalised(profile)
    found = steps.principal_components(record)
    # With only two channels, the third component is flat.
    lacking = ((0, max(0, 3 - len(record))), (0, 0))
    scores, loadings = (np.pad(array[:3], lacking) for array in (_some(found.scores(record)), found.loadings))
    marker = {"size": 1.6, "color": colour, "opacity": 0.35}
    cloud = go.Scatter3d(dict(zip("xyz", scores, strict=True)), mode="markers", marker=marker, hoverinfo="skip")
    figure, reach = go.Figure(cloud), float(np.abs(scores).max())
    for name, vector in zip(detector.names, reach * loadings.T, strict=True):
        figure.add_scatter3d(
            **{axis: [0, tip] for axis, tip in zip("xyz", vector, strict=True)},
            mode="lines+text",
            text=["", label(name)],
            textfont={"color": INK, "size": 13},
            line={"color": INK, "width": 4},
            hoverinfo="skip",
        )
    axes = {
        f"{axis}axis": {"title": f"PC{number}", "range": [-1.1 * reach, 1.1 * reach], "showticklabels": False}
        for number, axis in enumerate("xyz", 1)
    }
    figure.update_layout(
        height=420,
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        scene={**axes, "aspectmode": "cube", "camera": {"eye": {"x": 1.6, "y": -1.3, "z": 0.9}}},
    )
    leaders = steps.dominant_channels(found.loadings)
    facts = (f"{detector.names[i]} leads PC{n + 1} ({found.shares[n]:.0%})" for n, i in enumerate(leaders))
    caption = f"Each line is a channel's loading vector. With its share of the variance: {listing(facts)}."
    return "Principal components", caption, figure


def _traces(detector: PcaEntropy, own: list[State]) -> Picture:
    figure, entries = go.Figure(), _coloured(detector, own)
    for place, (entry, colour) in enumerate(entries):
        trace = entry["trace"]
        span = np.linspace(place - 0.45, place + 0.45, len(trace), dtype=np.float32)
        figure.add_scatter(x=span, y=trace, mode="lines", line={"color": colour, "width": 1}, hoverinfo="y")
    ticks = {"tickvals": list(range(len(entries))), "ticktext": [label(entry["label"]) for entry, _ in entries]}
    figure.update_layout(height=300, showlegend=False, xaxis=ticks | {"tickangle": -40}, yaxis_title=_axis(detector, 0))
    caption = "A short stretch of the raw signal from each condition that the model has seen."
    return f"Raw {detector.names[0]}, by condition", caption, figure


def _means(detector: PcaEntropy, own: list[State]) -> Picture:
    parts = detector.channels.chain_parts
    x, y = (parts.index("rpm"), parts.index("current")) if {"rpm", "current"} <= {*parts} else (0, 1)
    figure = go.Figure()
    for place, (entry, colour) in enumerate(_coloured(detector, own)):
        means = np.array(entry["means"])
        marker = {"color": colour, "size": 8, "opacity": 0.8, "symbol": place // (len(SERIES) - 1)}
        if place == len(detector.gallery):
            marker |= {"symbol": "x", "size": 12, "opacity": 1}
        figure.add_scatter(x=means[:, x], y=means[:, y], name=label(entry["label"]), mode="markers", marker=marker)
    figure.update_layout(height=380, showlegend=True, xaxis_title=_axis(detector, x), yaxis_title=_axis(detector, y))
    caption = "Each mark is the mean of one run, before any correction for voltage or throttle."
    return f"Mean {detector.names[y]} against {detector.names[x]}", caption, figure


def _coloured(detector: PcaEntropy, own: list[State]) -> list[tuple[State, str]]:
    """The training conditions in the series' hues, and the checked log in ink."""
    hues = cycle([hue for hue in SERIES if hue != INK])
    return [(entry, next(hues)) for entry in detector.gallery] + [(entry, INK) for entry in own]


def _axis(detector: PcaEntropy, place: int) -> str:
    column = detector.layout.columns[detector.channels.chain[place]]
    return label(f"{column.name} ({column.unit})" if column.unit else column.name)


def _some(record: Floats) -> Floats:
    """A random choice of samples: an even stride could lock onto the rotation."""
    chosen = np.random.default_rng(0).permutation(record.shape[1])[:_POINTS]
    return record[:, chosen].astype(np.float32)
