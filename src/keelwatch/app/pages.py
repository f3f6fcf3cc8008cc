"""The pages. Each takes the query of its address, and gives HTML."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from keelwatch import limits
from keelwatch.alarms.events import Event, worst_first
from keelwatch.app import charts
from keelwatch.app.season import Season, Seasons
from keelwatch.app.uploads import too_large
from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.logbook import Mission
from keelwatch.report.page import environment

Query = Mapping[str, str]
ROWS = 50
"""Missions on one page of the list."""
_SPANS = (30, 100, 500)
"""The numbers of latest missions that the trends can be narrowed to."""


@dataclass(frozen=True)
class Findings:
    """What the book stored of one mission's result, in the shape that the report's templates take."""

    events: list[Event]
    thrusters: list[ThrusterHealth]
    checked: list[str]
    unchecked: list[str]
    notes: list[str]
    peak: float | None


class Pages:
    """Fills the templates from the latest view of the book."""

    def __init__(self, seasons: Seasons, *, has_live: bool) -> None:
        self._seasons, self._has_live = seasons, has_live

    def missions(self, query: Query) -> bytes:
        """The worst news, and the list of missions."""
        season = self._seasons.latest()
        order = "date" if query.get("order") == "date" else "worst"
        search = query.get("search", "").strip()
        listed = season.trends.missions[::-1] if order == "date" else season.worst_first
        if search:
            listed = [
                each for each in listed if all(word in _searched(each, season) for word in search.casefold().split())
            ]
        last = max(math.ceil(len(listed) / ROWS), 1)
        page = min(max(_number(query, "page"), 1), last)
        rows = [(mission, self._findings(mission)) for mission in listed[(page - 1) * ROWS : page * ROWS]]
        found = season.headline and self._findings(season.headline)
        return self._fill(
            "missions", season=season, found=found, rows=rows, order=order, search=search, page=page, last=last
        )

    def mission(self, query: Query) -> bytes:
        """One mission, and the form that marks it."""
        season = self._seasons.latest()
        mission = season.find(query.get("id", ""))
        return self._fill("one_mission", season=season, mission=mission, result=self._findings(mission))

    def trends(self, query: Query) -> bytes:
        """A chart for each indicator, those that changed for the worse first."""
        season = self._seasons.latest()
        total = len(season.trends.missions)
        spans = [span for span in _SPANS if span < total]
        span = _number(query, "last") if _number(query, "last") in spans else total
        ranks = list(dict.fromkeys(change.indicator for change in [*season.concerns, *season.trends.changes]))
        ranked = sorted(season.trends.indicators, key=lambda each: [*ranks, each.name].index(each.name))
        drawn = [charts.chart(each, season.trends, total - span) for each in ranked]
        shown = [[each.id, each.number, each.log] for each in season.trends.missions[total - span :]]
        return self._fill("trends", season=season, charts=drawn, shown=shown, spans=spans, span=span)

    def marks(self, query: Query) -> bytes:
        """The marks with their costs, and the form that records work."""
        return self._fill("marks", season=self._seasons.latest())

    def watch(self, query: Query) -> bytes:
        """The live page, under the app's tabs."""
        return self._fill("watch", season=None)

    def problem(self, message: str) -> bytes:
        """What stands in for a page that cannot be given. It needs nothing from the book."""
        return self._fill("problem", season=None, message=message)

    def _findings(self, mission: Mission) -> Findings:
        held = self._seasons.book.findings(mission)
        events = worst_first(map(Event.from_dict, held["events"]))
        thrusters = [ThrusterHealth(**each) for each in held["thrusters"]]
        return Findings(events, thrusters, held["checked"], held["unchecked"], held["notes"], held["peak"])

    def _fill(self, name: str, **values: Any) -> bytes:
        upload = {"most": limits.MAX_UPLOAD_BYTES, "refusal": too_large("It")}
        common = {"tab": name, "book": self._seasons.book.path.stem, "has_live": self._has_live, "upload": upload}
        return _environment().get_template(f"{name}.html").render(common | values).encode(errors="replace")


def _searched(mission: Mission, season: Season) -> str:
    title = (event := season.main_events.get(mission.id)) and event.title
    return f"{mission.log} {_when(mission)} {mission.verdict} {title or ''} {mission.reason}".casefold()


def _number(query: Query, name: str) -> int:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _when(mission: Mission) -> str:
    return mission.start.strftime("%Y-%m-%d %H:%M %Z").strip() if mission.start else ""


@cache
def _environment() -> Environment:
    """The report's, with the app's own templates added."""
    shared = environment().overlay(
        loader=ChoiceLoader([PackageLoader("keelwatch.app"), PackageLoader("keelwatch.report")])
    )
    shared.globals = shared.globals | {"when": _when, "reading": charts.reading}
    return shared
