import http.client
import json
import re
import signal
from dataclasses import replace
from urllib.parse import urlsplit

import polars as pl
import pytest
from browser import PHONE, chromium, overflows, visit  # noqa: F401
from waiting import wait_until

from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.errors import UsageError
from keelwatch.live import Update
from keelwatch.live.memory import Remembered
from keelwatch.live.page import LivePage
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

MARKUP = "<img src=x onerror=alert(1)>"
LEAK_AT_30 = "A leak was detected at 0:30.0."
THRUSTERS = tuple(
    ThrusterHealth(n + 1, "", "ok", 1, (0.9, 1.1), position=(n // 2 - 1, n % 2 * 2 - 1)) for n in range(6)
)


@pytest.fixture(scope="module")
def leak(boat_model):
    return boat_model.check(boat(seed=1, duration=60, fault="leak")).main_event


def fault(event, **more):
    history = (Remembered(event, 250),)
    return Update("fault", event.summary, advice="return", action=event.action, event=event, history=history, **more)


def shows(page, state):
    page.wait_for_selector(f"body[data-state={state}]")


def test_the_page_follows_a_watch_from_start_to_finish(browser, command, model_file):
    header, *rows = as_table(boat(seed=1, duration=60, fault="leak")).write_csv().splitlines(keepends=True)
    watch = command(model_file, "-", "--listen", "0", "--stale-after", "600")
    url = watch.line(watch.err, "The live page is at").split()[-1]
    assert urlsplit(url).hostname == "127.0.0.1"
    with visit(browser, url, width=PHONE) as page:
        page.get_by_text("Waiting for data from standard input").wait_for()
        watch.write(header + "".join(rows[:290]))
        shows(page, "healthy")
        assert 0 <= float(page.inner_text("#score")) < 1
        watch.write("".join(rows[290:]))
        shows(page, "fault")
        assert page.text_content("#advice") == "return"
        assert LEAK_AT_30 in page.inner_text("#cause")
        assert "since 0:30.0" in page.inner_text("#events")
        assert not overflows(page)
        # A process that hangs gives no error, and must not leave its last state standing.
        watch.process.send_signal(signal.SIGSTOP)
        shows(page, "stale")
        assert [page.text_content(part) for part in ("#reason", "#advice")] == ["Keelwatch is not answering.", "return"]


def test_the_page_can_be_embedded_and_keeps_text_as_text(browser, leak, tmp_path):
    event = replace(leak, state="open", summary=MARKUP, evidence=(replace(leak.evidence[0], text=MARKUP),))
    with LivePage(MARKUP, "0") as live, browser.new_page() as page:
        live.show(fault(event, thrusters=(ThrusterHealth(1, MARKUP, "unknown"),)))
        (tmp_path / "station.html").write_text(f'<iframe src="{live.url}"></iframe>')
        page.goto((tmp_path / "station.html").as_uri())
        frame = page.frame_locator("iframe")
        for part in ("#cause", "#blame", "#events", "#source"):
            frame.locator(part).get_by_text(MARKUP).wait_for()
        assert frame.locator("img").count() == 0


def test_a_widget_shows_the_advice_its_cause_and_its_age_whatever_the_names(browser, leak):
    long = "starboard_aft_electronics_enclosure_" * 12
    event = replace(leak, summary=f"A leak was detected at 0:30.0 ({long}).", action=long)
    with LivePage(long, "0") as live, visit(browser, live.url) as page:
        page.set_viewport_size({"width": 400, "height": 300})
        update = replace(fault(event, thrusters=THRUSTERS), state="stale", reason=f"No fresh data from {long}.")
        wait_until(lambda: live.show(update) or page.inner_text("#since") == "4 min ago")
        for part in ("#advice", "#cause", "#since", "#state", "#reason", "#vehicle svg"):
            box = page.locator(part).bounding_box()
            assert 0 < box["y"] + box["height"] <= 300, part
        assert not overflows(page)


def test_the_vehicle_and_each_share_over_time_are_drawn(browser):
    with LivePage("a link", "0") as live, visit(browser, live.url) as page:
        for second in range(100):
            weak = replace(THRUSTERS[4], state="weak", share=1 - second / 200, interval=(0.4, 0.6))
            live.show(Update("healthy", "", second, thrusters=(*THRUSTERS[:4], weak, THRUSTERS[5])))
        page.wait_for_selector("#vehicle g[data-thruster='5'][data-state=weak]")
        wait_until(lambda: "1:39.0" in page.text_content("#shares"))
        heights = re.findall(r",([\d.]+)", page.get_attribute("#shares path[data-thruster='5']", "d"))
        assert len(heights) == 20
        assert heights == sorted(heights, key=float)


def test_a_leak_is_still_there_later_until_it_is_cleared_and_an_end_is_no_crash(browser, command, model_file):
    table = as_table(boat(seed=1, duration=200)).with_columns(leak=pl.col("time").is_between(30, 40).cast(float))
    header, *rows = table.write_csv().splitlines(keepends=True)
    watch = command(model_file, "-", "--listen", "0", "--stale-after", "600")
    watch.write(header + "".join(rows[:1700]))
    with visit(browser, watch.line(watch.err, "The live page is at").split()[-1]) as page:
        page.get_by_text("2 min ago", exact=True).wait_for()
        assert [page.text_content(part) for part in ("#advice", "#cause")] == ["return", LEAK_AT_30]
        page.dblclick("#clear")
        page.get_by_text("The advice was last cleared").wait_for()
        assert not page.is_visible("#alert")
        watch.write(table[1700:].with_columns(leak=1.0).write_csv(include_header=False))
        shows(page, "fault")
        watch.process.stdin.close()
        shows(page, "ended")
        assert page.text_content("#advice") == "return"
        assert "going on" not in page.inner_text("body")


def test_an_open_page_keeps_the_advice_that_a_restarted_watch_has_lost(browser, leak, port):
    with browser.new_page() as page:
        with LivePage("a link", str(port)) as live:
            live.show(fault(leak))
            page.goto(live.url)
            page.get_by_role("alert").get_by_text(LEAK_AT_30).wait_for()
        with LivePage("a link", str(port)) as live:
            well = Update("healthy", "All is well.", advice="continue")
            wait_until(lambda: live.show(well) or page.text_content("#reason") == well.reason)
            assert [page.inner_text(part) for part in ("#advice", "#since")] == ["RETURN", "before a restart"]


def test_the_server_is_read_only_and_private():
    def ask(method, path, **headers):
        connection = http.client.HTTPConnection(address, timeout=90)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    with LivePage("a link", "0") as live:
        address = urlsplit(live.url).netloc
        assert json.loads(ask("GET", "/status.json")[1])["state"] == "stale"
        assert ask("POST", "/status.json")[0] == 501
        assert ask("GET", "/page.py")[0] == 404
        assert ask("GET", "/status.json", Host="elsewhere.example")[0] == 403
        with pytest.raises(UsageError, match="--listen"), LivePage("a link", address):
            pass


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_only_the_page_itself_may_clear_and_on_a_network_only_with_the_token(host):
    def post(**headers):
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(live.url).port, timeout=90)
        connection.request("POST", "/clear", headers=headers)
        with connection.getresponse() as response:
            return response.status

    calls = []
    with LivePage("a link", f"{host}:0", lambda: calls.append(1)) as live:
        assert (post(), calls) == (403, [])
        assert post(Authorization="Bearer guess") == (403 if host == "0.0.0.0" else 204)
        assert post(Authorization=f"Bearer {live.token or 'none'}") == 204
    assert len(calls) == (1 if host == "0.0.0.0" else 2)
