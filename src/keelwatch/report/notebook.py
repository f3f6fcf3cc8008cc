"""For notebooks: short summaries that need no script to show, and the report's figures as objects."""

from typing import Any

from keelwatch.model.result import Result
from keelwatch.model.summary import Summary
from keelwatch.report.closeups import closest_call, event_figures, featured
from keelwatch.report.page import render
from keelwatch.report.pictures import method_pictures
from keelwatch.report.shares import shares_figure
from keelwatch.report.style import TEMPLATE, VERDICTS
from keelwatch.report.timeline import timeline_figure


def result_html(result: Result) -> str:
    """The verdict, the advice and the main events."""
    return render("result_cell.html", result=result, events=featured(result.events), colour=VERDICTS[result.verdict])


def model_html(summary: Summary) -> str:
    """The channels by role, the known faults and what backs the threshold."""
    roles = {role.word: names for role, names in summary.by_role().items()}
    return render("model_cell.html", summary=summary, roles=roles, colour=VERDICTS["healthy"])


def figures(result: Result) -> dict[str, Any]:
    """The report's figures as Plotly objects, by title."""
    from plotly.graph_objects import Figure

    closest = closest_call(result)
    specs = {"Timeline": timeline_figure(result), "Thrusters": shares_figure(result)}
    specs |= {f"Event {event.id}": spec for event, spec in event_figures(result)}
    specs["Closest call"] = closest and closest[1]
    made = {title: Figure(spec) for title, spec in specs.items() if spec}
    made |= {title: figure for title, _, figure in method_pictures(result)}
    for figure in made.values():
        figure.layout.template = TEMPLATE
    return made
