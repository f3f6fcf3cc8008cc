"""The report of one mission. It leads with the answer, and then shows the evidence and its limits."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keelwatch.alarms.events import worst_first
from keelwatch.logs.recording import name_key
from keelwatch.model.result import Result
from keelwatch.report import misses
from keelwatch.report.closeups import BAND, closest_call, event_figures
from keelwatch.report.page import page_parts, write_page
from keelwatch.report.pictures import method_pictures
from keelwatch.report.quantities import title_of
from keelwatch.report.shares import shares_figure
from keelwatch.report.timeline import timeline_figure
from keelwatch.support.files import PAGE, protect_inputs
from keelwatch.vehicle.roles import JUDGED, USED, Role


@dataclass(frozen=True)
class Unwatched:
    """Channels in which a fault could not have been seen, for one reason."""

    status: str
    reason: str
    names: list[str]


def write_report(result: Result, path: str | os.PathLike[str], **surroundings: str | None) -> Path:
    """Write the report: by default one HTML file that needs no network. The keywords are those of `report_html`."""
    protect_inputs(path, result.log.paths, PAGE)
    return write_page("mission.html", path, **_contents(result, **surroundings))


def report_html(
    result: Result, *, script_url: str | None = None, back: str | None = None, model: str | None = None
) -> str:
    """The report as text, for a server.

    Args:
        result: What to report on.
        script_url: Where the page loads `plotly_script()` from, on its own server or beside its file. Without it,
            the page holds a copy.
        back: The address of the list of missions, to link to.
        model: What to call the model that judged it, such as its file's name and date.
    """
    contents = _contents(result, script_url=script_url, back=back, model=model)
    return b"".join(page_parts("mission.html", **contents)).decode()


def write_failure(name: str, reason: str, path: str | os.PathLike[str], *, back: str | None = None) -> Path:
    """Write the page of a log that could not be checked, so that no earlier verdict stands in its place."""
    return write_page("failure.html", path, name=name, reason=reason, back=back)


def _contents(result: Result, **surroundings: str | None) -> dict[str, Any]:
    leaders = Counter(event.channels[0] for event in result.events if event.channels)
    unwatched, main = _unwatched(result), result.main_event
    absent = {name for group in unwatched for name in group.names}
    columns = result.layout.columns if result.summary else ()
    return {"back": None, "model": None, **surroundings} | {
        "result": result,
        "timeline": timeline_figure(result),
        "shares": shares_figure(result),
        "thrusters_lead": main is None or main.part.startswith("thruster"),
        "events": worst_first(result.events),
        "featured": event_figures(result),
        "leaders": [f"{name} ({number:,})" for name, number in leaders.most_common()],
        "closest": closest_call(result),
        "band": BAND,
        "title_of": title_of,
        "peaks": [peak for peak in result.summary.calibration.peaks if peak is not None] if result.summary else [],
        "watched": [c.name for c in columns if c.role in (*JUDGED, Role.FLAG) and c.name not in absent],
        "unwatched": unwatched,
        "misses": misses,
        "pictures": method_pictures(result),
    }


def _unwatched(result: Result) -> list[Unwatched]:
    """What this log lacked, what the model leaves out, and what is new to the model."""
    summary, layout, channels = result.summary, result.layout, list(result.log.channels)
    if not summary:
        return []
    located = layout.locate(channels)
    present = {layout.names[column] for column in located.values()}
    groups = {
        ("missing", "not in this log"): [name for name in layout.names if name not in present],
        ("missing", "too little data in this log"): [name for name in result.missing if name in present],
    }
    for name, role in summary.roles.items():
        if role not in USED:
            groups.setdefault((role, summary.reasons[name]), []).append(name)
    known = {name_key(name) for name in summary.roles}
    groups["new", "not in the healthy logs"] = [name for name in channels if name_key(name) not in known]
    return [Unwatched(status, reason, names) for (status, reason), names in groups.items() if names]
