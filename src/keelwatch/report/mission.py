"""The report of one mission. It leads with the answer, and then shows the evidence and its limits."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from keelwatch.alarms.events import worst_first
from keelwatch.logs.recording import name_key
from keelwatch.model.result import Result
from keelwatch.report import misses
from keelwatch.report.closeups import BAND, closest_call, event_figures
from keelwatch.report.page import write_page
from keelwatch.report.pictures import method_pictures
from keelwatch.report.timeline import timeline_figure
from keelwatch.support.files import protect_inputs
from keelwatch.vehicle.roles import JUDGED, USED, Role


@dataclass(frozen=True)
class Unwatched:
    """Channels in which a fault could not have been seen, for one reason."""

    status: str
    reason: str
    names: list[str]


def write_report(result: Result, path: str | os.PathLike[str]) -> Path:
    """Write the report as one HTML file that needs no network."""
    protect_inputs(path, result.log.paths)
    faults = [event.title for event in worst_first(result.events) if event.title]
    leaders = Counter(event.channels[0] for event in result.events)
    unwatched = _unwatched(result)
    absent = {name for group in unwatched for name in group.names}
    return write_page(
        "mission.html",
        path,
        result=result,
        faults=list(dict.fromkeys(faults)),
        timeline=timeline_figure(result),
        featured=event_figures(result),
        leaders=[f"{name} ({number:,})" for name, number in leaders.most_common()],
        closest=closest_call(result) if result.verdict == "healthy" and result.detectors else None,
        band=BAND,
        peaks=[peak for peak in result.summary.calibration.peaks if peak is not None] if result.summary else [],
        watched=[c.name for c in result.layout.columns if c.role in (*JUDGED, Role.FLAG) and c.name not in absent],
        unwatched=unwatched,
        misses=misses,
        pictures=method_pictures(result),
    )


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
