"""The figure of each thruster's share of its thrust through a mission."""

import numpy as np

from keelwatch.model.result import Result
from keelwatch.report.panels import Panel, band, line, stack, with_legend
from keelwatch.report.style import GREY, STATES, Spec
from keelwatch.report.thinning import thin

_POINTS = 400
"""In each line. A share changes slowly."""
_LIMITS = -1.5, 1.5
"""Early intervals can be far wider than any share, and would flatten the lines."""


def shares_figure(result: Result) -> Spec | None:
    """A panel for each thruster that was ever judged, the faulty ones first and tallest. None if none was."""
    history = result.thruster_history
    if history is None or len(history.time) < 2:
        return None
    faulty, others = list[Panel](), list[Panel]()
    for column, thruster in enumerate(result.thrusters):
        share, low, high = (part[:, column].clip(*_LIMITS) for part in (history.share, history.low, history.high))
        if np.isnan(share).all():
            continue
        kept, colour = thin(_POINTS, share), STATES[thruster.state]
        time = history.time[kept]
        traces = [
            line(
                "Sound",
                history.time[[0, -1]],
                np.full(2, 100.0),
                GREY,
                line={"dash": "3px,3px", "width": 1},
                hoverinfo="skip",
            ),
            band("90% interval", time, 100 * low[kept], 100 * high[kept], colour),
            line("Share", time, 100 * share[kept], colour, line={"width": 1.8}),
        ]
        lowest = -100 if np.nanmin(share) < -0.25 else 0
        ticks = {"range": [lowest - 30, 145], "tickvals": list(range(lowest, 101, 100)), "ticksuffix": "%"}
        is_faulty = thruster.state not in ("ok", "unknown")
        panel = Panel(
            f"Thruster {thruster.number}",
            thruster.name,
            traces,
            96 if is_faulty else 44,
            ticks | {"hoverformat": ".0f"},
            thruster.since,
        )
        (faulty if is_faulty else others).append(panel)
    if not (panels := faulty + others):
        return None
    with_legend(panels[:1])
    return stack(panels, (0.0, max(result.log.duration, float(history.time[-1]))))
