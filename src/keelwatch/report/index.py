"""The index of many missions: worst first, with each one's peak score over time."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from keelwatch.model.result import Result
from keelwatch.report.page import write_page
from keelwatch.report.panels import score_axis
from keelwatch.report.style import GREY, VERDICTS, VERMILION, Spec, label
from keelwatch.report.wording import mission_rank, score
from keelwatch.support.words import rounded, series

type Entry = dict[str, Any]

_SPARK_POINTS = 48
_SYMBOLS = {"fault": "triangle-up", "inconclusive": "diamond", "healthy": "circle"}
_BLANK: Entry = dict.fromkeys(
    ("href", "advice", "action", "title", "unchecked", "notes", "start", "duration", "peak", "median", "spark")
)


def index_entry(result: Result, href: str | os.PathLike[str] | None = None) -> Entry:
    """What the index shows of one mission, as plain values. `href` is its report's path, relative to the index."""
    scores = result.timeline.score
    judged = scores[~np.isnan(scores)]
    starts = np.unique(np.linspace(0, len(scores), _SPARK_POINTS, endpoint=False).astype(int))
    return {
        "log": result.log.name,
        "href": None if href is None else Path(href).as_posix(),
        "verdict": result.verdict,
        "reason": result.reason,
        "advice": result.advice,
        "action": result.action,
        "title": result.main_event and result.main_event.title,
        "rank": mission_rank(result.verdict, result.main_event),
        "unchecked": list(result.unchecked),
        "notes": list(result.log.notes),
        "start": result.log.start and result.log.start.isoformat(),
        "duration": rounded(result.log.duration),
        "peak": result.peak,
        "median": rounded(np.median(judged)) if len(judged) else None,
        "spark": [rounded(top) for top in np.nan_to_num(np.fmax.reduceat(scores, starts))] if len(judged) else None,
    }


def write_index(
    entries: Iterable[Entry], path: str | os.PathLike[str], *, script_url: str | None = None, model: str | None = None
) -> Path:
    """Write the index page. An unreadable log's entry is `{"log": name, "verdict": "error", "reason": text}`.

    `script_url` and `model` are as for `report_html`.
    """
    missions = [_row(entry, number) for number, entry in enumerate(entries, 1)]
    scored = [mission for mission in missions if mission["peak"] is not None]
    dated = all(mission["start"] for mission in scored)
    counts = Counter(mission["verdict"] for mission in missions)
    return write_page(
        "index.html",
        path,
        script_url=script_url,
        model=model,
        missions=sorted(missions, key=lambda mission: (mission["rank"], -(mission["peak"] or 0))),
        counts={verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]},
        trend=_trend(scored, dated=dated) if len(scored) > 1 else None,
        dated=dated,
    )


def _row(entry: Entry, number: int) -> Entry:
    """Dates that have a zone are turned to UTC, since a plot has one axis and ignores offsets."""
    row: Entry = _BLANK | {"rank": mission_rank(entry["verdict"], None), "zone": ""} | entry | {"number": number}
    if row["start"] and (start := datetime.fromisoformat(row["start"])).tzinfo:
        row |= {"start": start.astimezone(UTC).replace(tzinfo=None).isoformat(), "zone": "UTC"}
    return row | {"href": row["href"] and quote(os.fsencode(row["href"]))}


def _trend(missions: Sequence[Entry], *, dated: bool) -> Spec:
    """Peak and median scores, by date if every mission has one, and otherwise in the order given."""
    if dated:
        missions = sorted(missions, key=lambda mission: datetime.fromisoformat(mission["start"]))
    zones = series(sorted({mission["zone"] or "each log's own clock" for mission in missions}), "or")

    axis, lowest = score_axis(max(mission["peak"] for mission in missions))

    def trace(name: str, key: str, verdict: str | None = None) -> Spec:
        chosen = [mission for mission in missions if verdict in (None, mission["verdict"])]
        return {
            "name": name,
            "x": [mission["start" if dated else "number"] for mission in chosen],
            "y": [max(mission[key], lowest) for mission in chosen],
            "text": [f"{m['number']}. {label(m['log'])}<br>{key} {score(m[key])}" for m in chosen],
            "customdata": [mission["href"] for mission in chosen],
            "hovertemplate": "%{text}<extra></extra>",
        }

    data = [
        trace("Median score", "median")
        | {"mode": "lines+markers", "line": {"color": GREY, "width": 1}, "marker": {"size": 4}}
    ]
    for verdict, symbol in _SYMBOLS.items():
        marker = {"color": VERDICTS[verdict], "symbol": symbol, "size": 10 if len(missions) < 100 else 6}
        data.append(
            trace(f"Peak, {verdict}", "peak", verdict) | {"mode": "markers", "marker": marker, "cliponaxis": False}
        )
    threshold = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1}
    numbered = {"title": {"text": "Mission number"}, "dtick": 1 if len(missions) < 12 else None}
    layout = {
        "height": 320,
        "meta": {"links": True},
        "xaxis": {"showgrid": False} | ({"title": {"text": f"Start ({zones})"}} if dated else numbered),
        "yaxis": {"title": {"text": "Score"}} | axis,
        "shapes": [threshold | {"line": {"color": VERMILION, "width": 1.3, "dash": "5px,4px"}}],
    }
    return {"data": data, "layout": layout}
