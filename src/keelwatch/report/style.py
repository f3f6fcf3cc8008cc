"""One look for every page and figure. The hues are Okabe and Ito's, which colour-blind readers can tell apart."""

import html
from typing import Any

type Spec = dict[str, Any]
"""A Plotly figure, or a part of one, as plain values and arrays."""

INK = "#14232f"
MUTED = "#566573"
RULE = "#dde3e8"
GREY = "#8796a3"
BLUE = "#0072b2"
SKY = "#56b4e9"
GREEN = "#009e73"
ORANGE = "#e69f00"
VERMILION = "#d55e00"
PURPLE = "#cc79a7"

SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, INK, GREY)
"""For categories, in order."""
SCALE = [[0.0, "#f4f8fb"], [0.5, SKY], [1.0, "#003a5d"]]
"""For amounts, from none to most."""
VERDICTS = {"fault": VERMILION, "error": INK, "inconclusive": ORANGE, "healthy": BLUE}
"""Worst first."""
STATES = {"ok": BLUE, "weak": ORANGE, "suspect": ORANGE, "dead": VERMILION, "reversed": VERMILION, "unknown": GREY}
"""Of a thruster."""
FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif'

_AXIS = {
    "automargin": True,
    "gridcolor": "#edf0f3",
    "linecolor": RULE,
    "zeroline": False,
    "title": {"standoff": 8, "font": {"size": 12}},
}
TEMPLATE: Spec = {
    "layout": {
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "colorway": SERIES,
        "colorscale": {"sequential": SCALE},
        "margin": {"l": 48, "r": 12, "t": 32, "b": 40},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": RULE, "font": {"family": FONT, "color": INK}},
    }
}


def label(text: str) -> str:
    """Users' text for a figure. Plotly would read tags in it as HTML, `%{` as a template and `$` as TeX."""
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def tint(colour: str, opacity: float) -> str:
    """A `#rrggbb` colour, seen through."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
