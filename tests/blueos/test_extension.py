"""The extension, behind a real nginx that is set up as BlueOS sets up its own."""

import json

import pytest
from blueos_stand_in import DOCKERFILE, NGINX, BlueOS, get, labels
from browser import chromium  # noqa: F401
from telemetry import submarine
from waiting import TIMEOUT, wait_until

import keelwatch
from keelwatch.simulate import rov
from keelwatch.simulate.export import write_log

LEAK_AT_5 = "A leak was detected at 0:05"


@pytest.fixture
def blueos(tmp_path):
    if NGINX is None:
        pytest.skip("the BlueOS tests need its proxy: install nginx")
    stand_in = BlueOS(tmp_path)
    try:
        stand_in.start_extension()
        stand_in.metadata = stand_in.discover()
        yield stand_in
    finally:
        stand_in.close()


def widget_of(blueos):
    """As Cockpit finds it. It may run on another origin, and a browser takes exactly one header that allows that."""
    response = get(blueos.url + blueos.metadata["extras"]["cockpit"])
    assert response.headers.get_all("Access-Control-Allow-Origin") == ["*"]
    extras = json.load(response)
    (widget,) = extras["widgets"]
    assert (extras["targetSystem"], widget["iframeUrl"]) == ("Cockpit", widget["iframe_url"])
    assert get(blueos.url + widget["iconUrl"]).read().startswith(b"<svg")
    return blueos.url + widget["iframeUrl"]


def framed(page, blueos, url):
    """Open `url` in a frame, as BlueOS and Cockpit do."""
    page.set_default_timeout(1000 * TIMEOUT)
    page.goto(blueos.front)
    frame = {"src": url, "width": 900, "height": 700}
    page.evaluate("frame => document.body.append(Object.assign(document.createElement('iframe'), frame))", frame)
    return page.frame_locator("iframe")


def test_the_image_is_capped_and_can_write_only_its_own_folder():
    host = json.loads(labels()["permissions"])["HostConfig"]
    assert [bind for bind in host["Binds"] if not bind.endswith(":ro")] == ["/usr/blueos/extensions/keelwatch:/data:rw"]
    assert (host["ReadonlyRootfs"], host.get("Privileged")) == (True, None)
    assert host["CpuQuota"] < host["CpuPeriod"]
    assert 0 < host["Memory"] <= 2**29
    assert f"ARG VERSION={keelwatch.__version__}\n" in DOCKERFILE


def test_a_leak_outlasts_a_reboot_of_the_autopilot_and_then_of_the_computer(blueos, browser):
    blueos.router.send(submarine(100, 110, leak_at=105))
    wait_until(lambda: blueos.status()["advice"] == "return")
    blueos.router.send(submarine(0, 20))
    wait_until(lambda: (blueos.status()["time"] or 0) > 28)
    assert (blueos.status()["advice"], blueos.status()["cause"]["summary"][:27]) == ("return", LEAK_AT_5)

    blueos.cut_power()
    blueos.start_extension()
    blueos.router.send(submarine(0, 10))
    wait_until(lambda: blueos.status()["time"])
    with browser.new_page() as page:
        widget = framed(page, blueos, widget_of(blueos))
        widget.get_by_role("alert").get_by_text(LEAK_AT_5).wait_for()
        assert widget.locator("#advice").text_content() == "return"
        assert "before a restart" in widget.locator("#since").text_content()
        widget.locator("#clear").dblclick()
        widget.get_by_text("The advice was last cleared").wait_for()

    blueos.cut_power()
    blueos.start_extension()
    blueos.router.send(submarine(0, 10))
    wait_until(lambda: blueos.status()["time"])
    assert blueos.status()["cause"] is None
    assert blueos.router.received == b""


def test_a_widget_that_loads_before_keelwatch_is_up_waits_for_it(blueos, browser):
    url = widget_of(blueos)
    with browser.new_page() as page:
        framed(page, blueos, url).locator("#state").wait_for()
        blueos.cut_power()
        widget = framed(page, blueos, url)
        widget.get_by_text("Waiting for Keelwatch to start").wait_for()
        blueos.start_extension()
        blueos.router.send(submarine(100, 110, leak_at=105))
        widget.get_by_role("alert").get_by_text(LEAK_AT_5).wait_for()


def test_a_finished_log_reaches_the_logbook_and_the_autopilots_files_are_untouched(blueos, browser):
    def files():
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in blueos.folders["/logs"].iterdir()}

    write_log(rov(seed=1, duration=120, fault="dead-thruster"), blueos.folders["/logs"] / "00000012.BIN")
    (blueos.folders["/logs"] / "LASTLOG.TXT").write_text("12\r\n")
    before = files()
    with browser.new_page() as page:
        app = framed(page, blueos, f"{blueos.url}/")
        app.get_by_role("link", name="Open the report").click()
        app.locator("html[data-drawn]").wait_for(state="attached")
        assert "Thruster 5 (vertical, right) has given no thrust" in app.locator("body").inner_text()
    assert len(keelwatch.Logbook(blueos.folders["/data"] / "logbook.db")) == 1
    assert files() == before


def test_a_damaged_logbook_is_left_alone_and_the_watch_goes_on(blueos):
    blueos.cut_power()
    (book := blueos.folders["/data"] / "logbook.db").write_bytes(b"damaged" * 1000)
    blueos.start_extension()
    blueos.router.send(submarine(100, 110, leak_at=105))
    wait_until(lambda: blueos.status()["advice"] == "return")
    blueos.extension.terminate()
    assert (blueos.extension.wait(TIMEOUT), book.read_bytes()) == (0, b"damaged" * 1000)
