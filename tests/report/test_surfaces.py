"""The terminal, the report, the notebook cell, the summary and the index must all tell the same news."""

import contextlib
import html
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import keelwatch
from keelwatch.alarms.verdict import conclude
from keelwatch.cli.display import show_result
from keelwatch.diagnosis.advice import advised
from keelwatch.fleet import Fleet, Outcome
from keelwatch.fleet.tables import summary_table
from keelwatch.report import index_entry, report_html, write_index
from keelwatch.report.drawing import vehicle_svg
from keelwatch.simulate import boat, inject, rov
from keelwatch.simulate.export import as_table


def words(page):
    """What a reader sees."""
    bare = re.sub(r"<(script|style|title)\b.*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(bare).split())


def outcome(result):
    return Outcome(Path(result.log.name), json.loads(json.dumps(result.to_dict())))


@pytest.fixture(params=["terminal", "report", "cell", "summary", "index"])
def shown(request, tmp_path):
    """The text of a result on each surface."""

    def terminal(result):
        with contextlib.redirect_stdout(io.StringIO()) as text:
            show_result(outcome(result).result)
        return " ".join(text.getvalue().split())

    return {
        "terminal": terminal,
        "report": lambda result: words(report_html(result, script_url="plotly.js")),
        "cell": lambda result: words(result._repr_html_()),
        "summary": lambda result: " ".join(
            str(cell) for cell in summary_table([outcome(result)]).drop("advice").row(0)
        ),
        "index": lambda result: words(write_index([index_entry(result)], tmp_path / "index.html").read_text()),
    }[request.param]


def with_events(result, events):
    return replace(result, events=tuple(events), **vars(conclude(events, doubt=None, cleared="")))


@pytest.fixture(scope="module")
def buried_leak(boat_model):
    """A leak after 30 events that are earlier, higher, surely named and as urgent."""
    result = boat_model.check(inject(boat(seed=50, fault="leak", onset=270), "surge", "bias", size=3, start=20))
    loud = next(event for event in result.events if event.kind == "anomaly")
    loud = replace(loud, peak=900, advice="return", diagnosis=keelwatch.Finding("rope", "", {"rope": 0.99}))
    events = [replace(loud, id=n, start=5.0 * n, end=5.0 * n + 2) for n in range(1, 31)]
    return with_events(result, [*events, replace(result.main_event, id=31)])


def test_a_leak_leads(shown, buried_leak):
    text = shown(buried_leak).casefold()
    assert "a leak was detected at 4:30" in text
    assert "rope" not in text[: text.index("leak")]
    assert "dry the hull" in text


def test_a_leak_heads_the_list_of_events_and_the_ranking(buried_leak, results, tmp_path, capsys):
    assert buried_leak.to_dict()["main_event"] == 31
    show_result(buried_leak.to_dict())
    assert re.search(r"─\n *4:30.* leak ", capsys.readouterr().out)
    assert re.search(r'<section id="event-(\d+)"', report_html(buried_leak))[1] == "31"

    rope = with_events(replace(buried_leak, log=replace(buried_leak.log, name="rope")), buried_leak.events[:30])
    rope = replace(rope, timeline=replace(rope.timeline, score=100 * rope.timeline.score))
    fleet = [results["healthy"], rope, results["inconclusive"], buried_leak]
    table = summary_table(list(map(outcome, fleet)))
    assert table["rank"].to_list() == [4, 2, 3, 1]
    assert table.select("diagnosis", "onset").row(3) == ("leak", pytest.approx(270, abs=0.5))
    page = write_index(map(index_entry, fleet), tmp_path / "index.html").read_text()
    assert re.findall(r'<span class="muted">(\d)\.</span>', page) == ["4", "2", "3", "1"]


def test_a_guess_is_worded_as_one(shown, results):
    anomaly = next(event for event in results["fault"].events if event.kind == "anomaly")
    event = advised(replace(anomaly, diagnosis=keelwatch.Finding("rope", "", {"rope": 0.39})), {})
    text = shown(with_events(results["fault"], [event]))
    assert len(re.findall(r"\brope", text.casefold())) == text.count("perhaps rope") > 0


def test_an_alarm_never_stands_beside_a_bare_continue(shown, results):
    event = replace(results["fault"].main_event, advice="continue", action="There is no need to surface.")
    text = shown(with_events(results["fault"], [event]))
    assert "There is no need to surface." in text
    assert "continue" not in text.casefold()


@pytest.mark.parametrize("verdict", ["healthy", "fault", "inconclusive"])
def test_every_verdict_says_what_it_leaves_open(shown, results, verdict):
    log = replace(results[verdict].log, notes=("Several vehicles were heard.",))
    text = shown(replace(results[verdict], log=log, unchecked=("thrusters (too little use)",)))
    assert "thrusters (too little use)" in text
    assert "Several vehicles were heard." in text
    assert results[verdict].reason in text


def test_a_near_miss_is_no_all_clear(results):
    result = results["healthy"]
    score = result.timeline.score / result.peak

    def advice(peak):
        page = report_html(replace(result, timeline=replace(result.timeline, score=peak * score)))
        return words(re.search(r'<dl class="advice">.*?</dl>', page, re.DOTALL)[0])

    assert "close to an alarm" in advice(0.997)
    assert "Nothing" not in advice(0.997)
    assert "Nothing was found in what could be checked" in advice(0.5)


def test_a_healthy_page_names_what_it_watched(results):
    scope = words(re.search(r'<section id="scope">.*?</section>', report_html(results["healthy"]), re.DOTALL)[0])
    watched, _, open_questions = scope.partition("Not ruled out")
    assert all(name in watched for name in ("surge", "current", "Leaks"))
    assert "thruster" in scope.casefold()
    assert "no trace in the log" in open_questions


def test_the_sensitivity_table_claims_nothing_for_an_absent_channel(boat_model):
    row = {"unit": "m/s", "spread": 1.0, "bias": 0.1, "drift": 0.2, "gain": 0.3}
    table = {"logs": ["a"], "seconds": 300, "within": 30, "trials": 20, "found": 19}
    model = replace(boat_model, sensitivity=table | {"channels": {"surge": row, "sway": row}})
    log = boat(seed=50)
    page = report_html(model.check(replace(log, channels={n: c for n, c in log.channels.items() if n != "sway"})))
    section = page[page.index('<section id="sensitivity">') :].partition("</section>")[0]
    assert "surge" in section
    assert "sway" not in section


def test_the_terminal_gives_the_thrusters_in_a_line(flooding_rov, capsys):
    show_result(flooding_rov.to_dict())
    line = capsys.readouterr().out.splitlines()[2]
    assert line.startswith("  Thrusters: 3 reversed, -90% (-98 to -82);")
    assert line.endswith("5 weak, 48% (40 to 56); 6 dead, 0% (-8 to 8); 1 ok; 2 unknown.")


def test_the_drawing_puts_each_thruster_where_it_is(flooding_rov):
    thrusters = [replace(each, name=f'{each.name}"<b>') for each in flooding_rov.thrusters]
    groups = ElementTree.fromstring(vehicle_svg(thrusters)).findall("*[@data-thruster]")
    for thruster, group in zip(thrusters, groups, strict=True):
        x, y = map(float, re.findall(r"-?\d+", group.get("transform")))
        assert (x > 0) == ("right" in thruster.name)
        assert (y < 0) == ("front" in thruster.name)
        assert (group.find("*/{*}circle") is not None) == ("vertical" in thruster.name)
        assert thruster.state in [text.text for text in group.findall("{*}text")]
    assert vehicle_svg([]) == ""


def test_the_drawing_needs_no_heavy_library():
    code = "import sys, keelwatch.report.drawing; print(*{'plotly', 'polars', 'jinja2', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_shares_are_plotted_in_percent_with_their_intervals(flooding_rov):
    figure = flooding_rov.figures()["Thrusters"]
    titles = [re.search(r"Thruster (\d)", note.text)[1] for note in figure.layout.annotations]
    assert titles == ["3", "4", "5", "6", "1"]
    weak = {trace.name: trace for trace in figure.data if trace.yaxis == "y3"}
    assert np.isnan(weak["Share"].y[:20]).all()
    assert weak["Share"].y[-1] == pytest.approx(48)
    assert (np.nanmin(weak["90% interval"].y), np.nanmax(weak["90% interval"].y)) == pytest.approx((40, 56))


def test_a_check_s_evidence_is_plotted_in_everyday_units(flooding_rov):
    event = flooding_rov.main_event
    event = replace(event, channels=("roll",), evidence=(replace(event.evidence[0], channel="roll"),))
    figure = replace(flooding_rov, events=(event,)).figures()[f"Event {event.id}"]
    assert re.fullmatch("<b>Roll</b>.*>deg</span>", figure.layout.annotations[0].text)
    logged, roll = next(trace for trace in figure.data if trace.name == "Logged"), flooding_rov.quantities["roll"]
    np.testing.assert_allclose(logged.y, np.degrees(np.interp(logged.x, roll.time, roll.values)), atol=0.01)


def test_no_line_crosses_a_gap_in_the_log():
    log = rov(seed=1, duration=60)
    kept = {name: (c.time < 20) | (c.time > 40) for name, c in log.channels.items()}
    channels = {
        name: replace(c, time=c.time[kept[name]], values=c.values[kept[name]]) for name, c in log.channels.items()
    }
    depth = next(
        t for t in keelwatch.check(replace(log, channels=channels)).figures()["Timeline"].data if t.name == "Depth"
    )
    drawn = ~np.isnan(depth.y[1:] + depth.y[:-1])
    assert np.diff(depth.x)[drawn].max() < 1
    assert drawn.mean() > 0.9


def test_the_index_gives_dates_in_one_named_zone(results, tmp_path):
    entry = index_entry(results["healthy"])
    entries = [entry | {"start": start} for start in ("2024-03-01T23:30:00-08:00", "2024-03-02T01:00:00+00:00")]
    page = write_index(entries, tmp_path / "index.html", script_url="plotly.js").read_text()
    assert "2024-03-02 07:30 UTC" in words(page)
    assert '"x":["2024-03-02T01:00:00","2024-03-02T07:30:00"]' in page
    assert "Start (UTC)" in page


def test_a_fleet_s_pages_share_plotly_and_name_their_model(boat_model, tmp_path):
    boat_model.save(model := tmp_path / "boat.kw")
    as_table(boat(seed=51, fault="entanglement")).write_csv(log := tmp_path / "log.csv")
    fleet = Fleet([log] * 2, report=tmp_path / "out", model_file=model)
    assert not any(each.error for each in fleet.check(boat_model))
    day = datetime.fromtimestamp(model.stat().st_mtime).date()
    assert all(f"model boat.kw of {day}" in words(page.read_text()) for page in fleet.pages)
    (script,) = (tmp_path / "out").rglob("*.js")
    assert script.stat().st_size + 60 * max(page.stat().st_size for page in fleet.pages) < 30e6


def test_events_that_overlap_are_shaded_as_one(results):
    event = results["fault"].main_event
    events = [
        replace(event, id=n, start=a, end=b) for n, (a, b) in enumerate([(10, 90), (20, 30), (80, 120), (150, 160)])
    ]
    path = replace(results["fault"], events=tuple(events)).figures()["Timeline"].layout.shapes[0].path
    assert re.findall(r"M(\d+)\.00,.*?H(\d+)", path) == [("10", "120"), ("150", "160")]
