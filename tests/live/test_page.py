import http.client
import json
import signal
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from browser import PHONE, chromium, overflows, visit  # noqa: F401

import keelwatch
from keelwatch.errors import UsageError
from keelwatch.live import Update
from keelwatch.live.page import LivePage
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

MARKUP = "<img src=x onerror=alert(1)>"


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
        assert "leak read 1" in page.inner_text("#blame")
        assert "since 0:30.0" in page.inner_text("#events")
        assert not overflows(page)
        # A process that hangs gives no error, and must not leave its last state standing.
        watch.process.send_signal(signal.SIGSTOP)
        shows(page, "stale")
        assert [page.text_content(part) for part in ("#reason", "#advice")] == ["Keelwatch is not answering.", "return"]


def test_the_page_can_be_embedded_and_keeps_text_as_text(browser, boat_model, tmp_path):
    (event,) = boat_model.check(boat(seed=1, duration=60, fault="leak")).events
    event = replace(event, state="open", evidence=(replace(event.evidence[0], channel=MARKUP),))
    event = replace(event, diagnosis=keelwatch.Finding(MARKUP, ""))
    with LivePage(MARKUP, "0") as live, browser.new_page() as page:
        live.show(Update("fault", MARKUP, event=event))
        (tmp_path / "station.html").write_text(f'<iframe src="{live.url}"></iframe>')
        page.goto((tmp_path / "station.html").as_uri())
        frame = page.frame_locator("iframe")
        for part in ("#blame", "#events", "#source"):
            frame.locator(part).get_by_text(MARKUP).wait_for(timeout=90_000)
        assert frame.locator("img").count() == 0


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
