"""The pages, in a real browser."""

import re
from dataclasses import replace

import pytest
from browser import PHONE, chromium, overflows, plots_drawn, visit  # noqa: F401
from firefox import firefox

import keelwatch
from keelwatch.fleet import Fleet
from keelwatch.model.checker import Checker
from keelwatch.report import index_entry, write_index
from keelwatch.simulate import boat, inject, rov
from keelwatch.simulate.export import write_log

HOSTILE = '</script><b id="injected">%{x}&amp;<a href="x">=1+1'


@pytest.mark.parametrize("verdict", ["healthy", "inconclusive"])
def test_a_report_leads_with_its_verdict_on_a_phone(browser, results, tmp_path, verdict):
    result = results[verdict]
    with visit(browser, result.report(tmp_path / "report.html"), width=PHONE) as page:
        assert plots_drawn(page) == {"healthy": 3, "inconclusive": 2}[verdict]
        assert page.inner_text("#verdict h2").strip() == verdict.capitalize()
        assert page.inner_text("#verdict .reason-given") == result.reason
        assert page.locator("#verdict").bounding_box()["y"] < 200
        assert not overflows(page)


def test_an_event_zooms_on_one_clock_and_prints(browser, results, tmp_path):
    with visit(browser, results["fault"].report(tmp_path / "report.html")) as page:
        assert plots_drawn(page) >= 2
        sections = page.eval_on_selector_all("section", "all => all.map(section => section.id.split(/s?-|s$/)[0])")
        order = ["verdict", "thruster", "timeline", "event", "scope", "trust", "sensitivity"]
        assert list(dict.fromkeys(sections)) == order
        plot = page.locator("#timeline .plot")
        plot.scroll_into_view_if_needed()
        ticks, box = plot.locator(".xtick text"), plot.bounding_box()
        assert {"0:00", "1:00", "4:00"} <= set(ticks.all_text_contents())

        page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 120)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 120, steps=3)
        page.mouse.up()
        ticks.get_by_text("2:35").wait_for()
        assert "0:00" not in ticks.all_text_contents()

        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert plot.locator(".main-svg").first.bounding_box()["width"] < 700


def test_names_stay_text_and_the_index_leads_to_them(browser, results, tmp_path):
    def renamed(log):
        names = {"surge": f"surge{HOSTILE}", "throttle_left": f"throttle {HOSTILE}"}
        return replace(log, name=HOSTILE, channels={names.get(name, name): c for name, c in log.channels.items()})

    model = keelwatch.fit([renamed(boat(seed=seed, duration=120)) for seed in range(4)], commands=["throttle*"])
    result = model.check(renamed(inject(boat(seed=9, duration=120), "surge", "bias", size=5, start=60)))
    named = keelwatch.Finding(HOSTILE, HOSTILE, {HOSTILE: 0.83}, 0.4, (0.3, 0.5), HOSTILE)
    result = replace(result, events=tuple(replace(event, diagnosis=named) for event in result.events))
    entries = [
        index_entry(results["healthy"]),
        index_entry(results["inconclusive"]),
        {"log": "=1+1", "verdict": "error", "reason": HOSTILE},
        index_entry(result, result.report(tmp_path / "javascript:a #1?.html").name),
    ]
    with visit(browser, write_index(entries, tmp_path / "index.html"), width=PHONE) as page:
        assert plots_drawn(page) == 1
        assert page.locator(".missions .badge").all_inner_texts() == ["Fault", "Unreadable", "Inconclusive", "Healthy"]
        assert page.locator("#injected").count() == 0
        assert not overflows(page)

        page.get_by_role("link", name=HOSTILE).click()
        page.wait_for_selector("html[data-drawn] #verdict")
        assert plots_drawn(page) >= 2
        assert page.inner_text("h1") == HOSTILE
        assert page.inner_text("#verdict h2").strip() == f"Fault: {HOSTILE}"
        assert "confidence 83%" in page.inner_text("#event-1")
        assert "0.3 to 0.5" in page.inner_text("#event-1")
        assert f"surge{HOSTILE}" in page.locator("#event-1 .annotation-text").all_text_contents()[0]
        assert f"throttle {HOSTILE}" in page.locator("#event-1 .legend2text").all_text_contents()
        assert page.locator("#injected, .plot .annotation a").count() == 0
        assert not overflows(page)


def test_500_events_make_a_short_page(browser, results, tmp_path):
    result = results["fault"]
    first = result.events[0]
    first = replace(first, channels=first.channels[:1], evidence=first.evidence[:1], advice="repair")
    events = [replace(first, id=n + 1, start=20 + n / 2, end=20.1 + n / 2, peak=1 + n % 7) for n in range(500)]
    events[321] = replace(events[321], advice="return")
    with visit(browser, replace(result, events=tuple(events)).report(tmp_path / "report.html")) as page:
        assert plots_drawn(page) <= 10
        assert page.locator("#event-1, #event-322").count() == 2
        assert page.locator("#events tbody tr:visible").count() < 10
        page.get_by_text("List all 500 events").click()
        assert page.locator("#events details tbody tr:visible").count() == 500


def test_hover_gives_the_time_as_the_axis_does(browser, flooding_rov, tmp_path):
    with visit(browser, flooding_rov.report(tmp_path / "report.html")) as page:
        plot = page.locator("#timeline .plot")
        plot.hover(position={"x": 0.8 * plot.bounding_box()["width"], "y": 120})
        assert re.search(r" at 1:3\d\.\d$", plot.locator(".hovertext .nums").first.text_content())
        assert not plot.locator(".axistext").first.is_visible()


def test_a_finger_zooms_with_buttons_and_never_loses_the_scroll(browser, flooding_rov, tmp_path):
    with visit(browser, flooding_rov.report(tmp_path / "report.html"), width=PHONE, touch=True) as page:
        assert page.locator("#thrusters [data-thruster]").count() == 6
        assert "buttons to zoom" in page.inner_text("#timeline .lead")
        plot, buttons = page.locator("#timeline .plot"), page.locator("#timeline .zoom")
        assert buttons.bounding_box()["y"] + buttons.bounding_box()["height"] <= plot.bounding_box()["y"]
        for name in "Zoom in", "Later":
            buttons.get_by_label(name).tap()
        assert plot.evaluate("plot => plot.layout.xaxis.range") == pytest.approx([60, 120], abs=0.5)
        assert plot.evaluate("plot => plot.layout.dragmode") is False
        assert page.locator(".modebar-btn:visible").count() == 0
        assert not overflows(page)


def test_the_wheel_scrolls_past_a_plot_in_three_dimensions(browser, flooding_rov, tmp_path, monkeypatch):
    cloud = {"data": [{"type": "scatter3d", "x": [0, 1], "y": [0, 1], "z": [0, 1]}], "layout": {"scene": {}}}
    monkeypatch.setattr("keelwatch.report.mission.timeline_figure", lambda result: cloud)
    with visit(browser, flooding_rov.report(tmp_path / "report.html")) as page:
        page.locator("#timeline .plot").hover()
        before = page.evaluate("scrollY")
        page.mouse.wheel(0, 200)
        page.wait_for_function(f"scrollY > {before}", timeout=20_000)


def test_on_paper_plots_fit_a_page_and_lists_are_open(browser, results, tmp_path):
    result = results["fault"]
    channels = {**result.log.channels, **{f"sonar_{n}": result.log.channels["surge"] for n in range(20)}}
    names = [name for name in result.layout.names if name != "leak"][::-1]
    evidence = tuple(replace(result.events[0].evidence[0], channel=name) for name in names)
    event = replace(result.events[0], channels=tuple(names), evidence=evidence)
    result = replace(result, log=replace(result.log, channels=channels), events=(event,))
    heights = "all => Math.max(...all.map(plot => plot.querySelector('.main-svg').getBoundingClientRect().height))"
    with visit(browser, result.report(tmp_path / "report.html")) as page:
        on_screen = page.eval_on_selector_all(".plot", heights)
        assert "sonar_19" not in page.inner_text("#scope")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.eval_on_selector_all(".plot", heights) <= 880 < on_screen
        assert "sonar_19" in page.inner_text("#scope")
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        assert page.eval_on_selector_all(".plot", heights) == on_screen


@pytest.fixture(scope="module")
def fleet_index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet #1")
    logs = [folder / f"{fault}.BIN" for fault in ("leak", None)]
    for log, fault in zip(logs, ("leak", None), strict=True):
        write_log(rov(seed=2, duration=60, fault=fault), log)
    list(Fleet(logs, report=folder / "all #1.html").check(Checker()))
    return folder / "all #1.html"


def test_a_fleet_s_pages_load_the_shared_script_and_lead_back(browser, fleet_index):
    with visit(browser, fleet_index) as page:
        assert plots_drawn(page) == 1
        page.get_by_role("link", name="leak.BIN").click()
        page.wait_for_selector("html[data-drawn] #verdict")
        assert plots_drawn(page) >= 2
        page.get_by_role("link", name="All missions").click()
        page.wait_for_selector("html[data-drawn] #missions")


def test_the_pages_draw_in_firefox(flooding_rov, fleet_index, tmp_path):
    drawn = "return [...document.querySelectorAll('.plot')].map(plot => !!plot.querySelector('.trace path'))"
    pages = [flooding_rov.report(tmp_path / "report.html"), fleet_index, *fleet_index.parent.glob("*/leak*.html")]
    with firefox(tmp_path / "profile") as window:
        for page in pages:
            window.open(page)
            assert set(window.run(drawn)) == {True}
            assert not window.run("return document.documentElement.scrollWidth > innerWidth")
        assert window.run("return document.querySelector('#verdict h2').innerText").strip() == "Fault: leak"
