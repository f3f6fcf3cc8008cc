"""A vibration spectrum by shaft order, with its limits."""

from collections.abc import Mapping

import numpy as np

from keelwatch.report.style import INK, VERMILION, Spec, label
from keelwatch.report.thinning import thin
from keelwatch.signals.orders import HARMONICS, Spectrum

_POINTS = 1500
_MOST_ORDERS = 20
"""A plot opens on at most this many, so that the low orders stay apart, unless a higher tone is over its limit."""


def spectrum_figure(spectrum: Spectrum, harmonics: Mapping[float, float], height: int) -> Spec:
    """`harmonics` gives the limit of each order that has one."""
    by_order = not np.isnan(spectrum.speed)
    x = spectrum.frequencies / (spectrum.speed if by_order else 1.0)
    shown = np.arange(len(x))[thin(_POINTS, spectrum.levels)][1:]
    trace = {"x": x[shown].astype(np.float32), "mode": "lines", "hoverinfo": "skip"}
    measured = {
        "name": "Measured",
        "y": spectrum.levels[shown].astype(np.float32),
        "customdata": spectrum.frequencies[shown].astype(np.float32),
        "hoverinfo": None,
        "hovertemplate": "%{y:.2g} at %{customdata:.1f} Hz<extra></extra>",
        "line": {"color": INK, "width": 1},
    }
    data = [trace | measured]
    if not np.isnan(spectrum.limit).all():
        at_harmonic = by_order & (np.abs(x - np.rint(x).clip(1, HARMONICS)) < 0.2)
        limit = np.where(at_harmonic, np.nan, spectrum.limit)
        line = {"color": VERMILION, "width": 1, "dash": "3px,2px"}
        data.append(trace | {"name": "Limit for other tones", "y": limit[shown].astype(np.float32), "line": line})
    if bounded := {order: high for order, high in harmonics.items() if np.isfinite(high)}:
        marker = {"symbol": "line-ew", "size": 14, "line": {"color": VERMILION, "width": 2.5}}
        data.append(
            {
                "name": "Limit of an order",
                "x": [*bounded],
                "y": [*bounded.values()],
                "mode": "markers",
                "marker": marker,
            }
        )
    end = float(x[-1])
    if by_order:
        end = min(end, max(_MOST_ORDERS, 1.05 * float(x[spectrum.levels > spectrum.limit].max(initial=0))))
    title = f"Shaft order (1 is {spectrum.speed:.1f} Hz)" if by_order else "Hz"
    unit = f", {spectrum.unit}" if spectrum.unit else ""
    layout = {
        "height": height,
        "showlegend": len(data) > 1,
        "margin": {"t": 24 if len(data) > 1 else 8},
        "xaxis": {
            "title": {"text": title},
            "range": [0, end],
            "dtick": (1 + end // 20) if by_order and end < 50 else None,
        },
        "yaxis": {
            "title": {"text": label(f"{spectrum.channel}{unit} RMS")},
            "type": "log",
            "dtick": "D2" if spectrum.levels.max() < 100 * np.median(spectrum.levels) else 1,
            "tickformat": "~g",
        },
    }
    return {"data": data, "layout": layout}
