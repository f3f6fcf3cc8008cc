"""What reports, figures and notebook cells hold, without a browser."""

import base64
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keelwatch
from keelwatch.errors import WriteError
from keelwatch.report import index_entry, write_index
from keelwatch.report.notebook import model_html
from keelwatch.report.thinning import thin
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table
from keelwatch.simulate.submersible import AFFECTED, dive


def embedded(path):
    """The figures in a page."""
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', read(path))]


def read(path):
    return path.read_text(encoding="utf-8")


def unpacked(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


@given(st.integers(1, 5000), st.integers(12, 400), st.sampled_from([0, 0.001, 0.5]), st.integers(0, 99))
def test_thinning_keeps_every_peak_and_gap(rows, points, gaps, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(rows) < gaps, np.nan, rng.standard_cauchy(rows))
    kept = thin(points, values)
    assert len(kept) <= points + 5
    assert (kept[0], kept[-1]) == (0, rows - 1)
    assert (np.diff(kept) > 0).all()
    reach = 3 * rows / points + 1
    for row in rng.integers(rows, size=30):
        near = values[kept[np.abs(kept - row) <= reach]]
        assert np.isnan(near).any() if np.isnan(values[row]) else np.nanmin(near) <= values[row] <= np.nanmax(near)


def test_a_whole_dive_is_small_and_shows_a_one_sample_spike(tmp_path):
    model = keelwatch.fit([dive(seed=seed, duration=3000) for seed in range(3)])
    log = dive(seed=7, fault="valve-box", severity=30)
    log.channels["position_depth"].values[12_345] = 9000
    result = model.check(log)
    # The worst case for size: every figure that a report may have, each long and with all its panels.
    evidence = tuple(replace(result.events[0].evidence[0], channel=name) for name in AFFECTED)
    long = replace(result.events[0], start=5000, end=40_000, channels=AFFECTED, evidence=evidence)
    path = replace(result, events=tuple(replace(long, id=n) for n in range(1, 20))).report(tmp_path / "dive.html")
    assert path.stat().st_size < 8e6
    lines = {trace["name"]: trace for trace in embedded(path)[0]["data"]}
    assert np.nanmax(unpacked(lines["Score"]["y"])) == pytest.approx(result.peak, rel=1e-5)
    depth = unpacked(lines["position_depth"]["y"])
    assert (depth.max(), unpacked(lines["position_depth"]["x"])[depth.argmax()]) == (9000, 12_345 / 2)


def test_an_event_figure_shows_real_values_in_the_order_of_departure(results):
    result = results["fault"]
    event = result.events[0]
    figure = result.figures()[f"Event {event.id}"]
    titles = [re.match("<b>(.*)</b>", note.text)[1] for note in figure.layout.annotations]
    onsets = {item.channel: item.onset for item in event.evidence}
    shown = [title for title in titles if title in onsets]
    assert len(shown) > 1
    assert [onsets[name] for name in shown] == sorted(onsets[name] for name in shown)
    assert titles[-1] == "Commands"
    measured = next(trace for trace in figure.data if trace.name == "Measured")
    channel = result.log.channels[shown[0]]
    np.testing.assert_allclose(measured.y, channel.values[np.rint(measured.x * 10).astype(int)], rtol=1e-6)


def test_excerpts_are_parts_of_the_traces(boat_model):
    result = boat_model.check(boat(seed=50, duration=1200))  # long enough to be scored in several blocks
    wanted = [(slice(4000, 11_000), ["surge", "current"]), (slice(5, 9), ["sway"])]
    for (rows, names), excerpt in zip(wanted, result.excerpts(wanted), strict=True):
        columns = [result.traces.channels.index(name) for name in names]
        np.testing.assert_array_equal(excerpt.expected, result.traces.expected[rows, columns])
        np.testing.assert_allclose(excerpt.measured[:, 0], result.log.channels[names[0]].values[rows], rtol=1e-6)


def test_unjudged_time_is_shaded_and_never_drawn_across(results):
    figure = results["inconclusive"].figures()["Timeline"]
    score = figure.data[0]
    assert np.isnan(score.y[score.x > 185]).all()
    spans = [tuple(map(float, span)) for span in re.findall(r"M([\d.]+),.*?H([\d.]+)", figure.layout.shapes[0].path)]
    assert any(179 < start < 185 and end > 299 for start, end in spans)


def test_the_report_names_what_was_not_watched(boat_model, tmp_path):
    channels = dict(boat(seed=50).channels)
    channels["sonar"] = channels.pop("sway")
    text = read(boat_model.check(keelwatch.Recording(channels)).report(tmp_path / "report.html"))
    rows = dict(re.findall(r'<td class="name">\s*(.*?)\s*<td class="reason.*?">(\w+):', text))
    assert rows["sway"] == "Missing"
    assert rows["sonar"] == "New"
    assert rows["east, north"] == "Position"


@pytest.mark.parametrize("seconds", [0.05, 0.15, 1])
def test_a_log_too_short_to_judge_still_gets_its_pages(boat_model, tmp_path, seconds):
    result = boat_model.check(boat(seed=50).between(0, seconds))
    assert "Inconclusive" in read(result.report(tmp_path / "report.html"))
    assert "inconclusive" in read(write_index([index_entry(result)] * 2, tmp_path / "index.html"))


def test_a_report_never_replaces_its_log(boat_model, tmp_path):
    as_table(boat(seed=50, duration=20)).write_csv(path := tmp_path / "log.csv")
    before = path.read_bytes()
    with pytest.raises(WriteError, match="is an input"):
        boat_model.check(path).report(path)
    assert path.read_bytes() == before


def test_the_index_plots_peaks_by_date(results, tmp_path):
    entry = index_entry(results["healthy"])
    assert json.loads(json.dumps(entry, allow_nan=False)) == entry
    entries = [entry | {"start": datetime(2024, m, 1, tzinfo=UTC).isoformat(), "peak": m / 10} for m in (3, 1, 2)]
    (trend,) = embedded(write_index(entries, tmp_path / "index.html"))
    peaks = next(trace for trace in trend["data"] if trace["name"] == "Peak, healthy")
    assert peaks["y"] == [0.1, 0.2, 0.3]
    assert peaks["x"][0].startswith("2024-01-01")


def test_notebook_cells_are_short_and_keep_names_as_text(results, boat_model):
    result = results["fault"]
    cell = replace(result, log=replace(result.log, name="<i>dive"))._repr_html_()
    assert "Fault" in cell
    assert "&lt;i&gt;dive" in cell
    assert len(cell) < 5000
    assert "&lt;i&gt;net" in model_html(replace(boat_model.summary, faults={"<i>net": 2}))
