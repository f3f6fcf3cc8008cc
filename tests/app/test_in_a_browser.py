"""The app as its users meet it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from browser import PHONE, chromium, overflows, plots_drawn, visit  # noqa: F401
from served import connect, upload

from keelwatch import limits
from keelwatch.app import Server
from keelwatch.live import Watcher
from keelwatch.logbook import Logbook

MARKUP = "\"'><img src=x onerror=alert(1)>{{7*7}}&amp;"


@contextmanager
def proxied(url, prefix="/extensions/keelwatch"):
    """A proxy that strips its prefix, and has nothing outside it."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body, connection = self.rfile.read(int(self.headers.get("Content-Length", 0))), connect(url)
            connection.request(self.command, self.path.removeprefix(prefix), body, dict(self.headers))
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for header in reply.getheaders():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.read())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}{prefix}/"
        proxy.shutdown()


def drop(page, files):
    """As from a file manager."""
    page.evaluate(
        """(files) => {
          const dataTransfer = new DataTransfer();
          for (const [name, hex] of files) {
            dataTransfer.items.add(new File([Uint8Array.from(hex.match(/../g), (byte) => parseInt(byte, 16))], name));
          }
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        [[name, content.hex()] for name, content in files.items()],
    )


def test_from_an_empty_book_to_a_report_and_a_mark_behind_a_proxy(browser, dives, tmp_path):
    book = Logbook(tmp_path / "new.db")
    with Server(book, port=0) as server, proxied(server.url) as url, visit(browser, url) as page:
        assert page.inner_text("h1") == "Drop your logs here"
        drop(page, {dive.name: dive.read_bytes() for dive in dives[:3]} | {"broken.BIN": b"no log"})
        page.wait_for_selector("#activity :text('Working')")
        page.wait_for_selector("#activity :text('3 added, 1 failed')")
        assert "broken.BIN" in page.inner_text("#activity li.failed p")
        page.wait_for_selector("h2:text('3 missions')")
        assert page.inner_text("#verdict h2") == "Fault: leak"
        page.click("text=Dismiss")

        page.click("text=Open the report")
        page.wait_for_selector("html[data-drawn]", state="attached")
        assert plots_drawn(page) and page.inner_text("#verdict h2") == "Fault: leak"
        page.click("text=All missions")

        page.click("#verdict >> text=Mark it")
        page.click("text=It was a real fault")
        page.click("text=Make the mark")  # with no name
        page.wait_for_selector("input[name=fault]:invalid")
        page.fill("input[name=fault]", "loose penetrator")
        page.click("text=Make the mark")
        page.wait_for_selector(".marks li")
        assert book.marks()[0].cost in page.inner_text(".marks li")
        assert page.inner_text("#verdict h2") == "Fault: loose penetrator"
        page.click(".marks >> text=Undo")
        page.wait_for_selector(".marks li", state="detached")
        assert book.marks() == []

        page.click(".removal summary")
        page.click("text=Remove the mission")
        page.wait_for_selector("h2:text('2 missions')")
        with page.expect_download() as download:
            page.click("text=missions.csv")
        assert len(download.value.path().read_text().splitlines()) == 3


def test_a_dropped_folder_gives_the_logs_in_it(browser, server, dives):
    with visit(browser, server.url) as page:
        chrome = page.context.new_cdp_session(page)
        dragged = {"items": [], "files": [str(dives[0].parent)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            if step == "drop":
                page.wait_for_selector("#veil")
            chrome.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged})
        page.wait_for_selector("#activity :text('4 already there')")
        assert page.is_hidden("#veil")


def test_on_a_phone_every_page_fits_and_users_text_stays_text(browser, server, book, dives):
    book.remove("dive-4")
    name = f"{MARKUP}{'w' * 90}.BIN"
    key = upload(server.url, name, dives[3].read_bytes())["mission"]
    book.mark(key, "confirm", MARKUP, note=MARKUP)
    for path in ("", f"?search={quote(name)}", "trends", "marks", f"mission?id={key}", f"report?id={key}"):
        with visit(browser, server.url + path, width=PHONE, touch=True) as page:
            if path == "trends":
                page.tap(".chart", position={"x": 5, "y": 50})  # its name sorts first
                page.wait_for_selector(".cursor:visible")
            assert name in page.text_content("body") and not overflows(page), path
            assert page.locator("img").count() == 0


def test_the_charts_can_be_read_and_given_a_limit(browser, server, book):
    with visit(browser, server.url + "trends") as page:
        page.hover("#hours_1 .chart", position={"x": 5, "y": 50})
        assert page.inner_text("#hours_1 .readout").endswith("in 1. dive-1.BIN")
        page.press("#hours_1 .chart", "ArrowRight")
        assert page.inner_text("#hours_2 .readout").endswith("in 2. dive-2.BIN")
        for indicator, limit in (("thrust_1", "90"), ("hours_1", "2")):
            page.click(f"#{indicator} summary")
            page.fill(f"#{indicator} [name=limit]", limit)
            page.press(f"#{indicator} [name=limit]", "Enter")
            page.wait_for_selector(f"#{indicator} summary:text('Limit: {limit}')")
        assert (book.limits()["thrust_1"], book.limits()["hours_1"]) == (0.9, 2)
        assert "missions left" in page.inner_text("#hours_1 .left")


def test_the_page_keeps_up_with_the_book_but_spares_a_form(browser, server, book):
    with visit(browser, server.url + "marks") as page:
        book.mark("dive-4", "payload")
        page.wait_for_selector("h2:text('1 mark')")
        page.fill("[name=note]", "half a thought")
        book.undo()
        page.wait_for_selector("#outdated")
        assert page.input_value("[name=note]") == "half a thought"


def test_the_page_refuses_a_file_past_the_limit_without_sending_it(browser, server, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 10)
    with visit(browser, server.url) as page:  # a refusal by the server would be logged as an error
        drop(page, {"big.BIN": b"x" * 11})
        assert "the limit for an upload" in page.inner_text("#activity li.failed")


@pytest.mark.parametrize("is_in_address", [True, False])
def test_a_token_is_given_once(browser, book, dives, is_in_address):
    page = browser.new_page()
    with Server(book, port=0, token="secret") as server:
        page.goto(server.url + "?token=secret" * is_in_address)
        for attempt in range(2):
            page.set_input_files("#files", dives[0])
            if not (is_in_address or attempt):
                page.fill("dialog input", "secret ")
                page.click("text=Go on")
            page.wait_for_selector("#activity :text('1 already there')")
            page.reload()
        assert page.url == server.url
    page.wait_for_selector("#offline")
    page.close()


def test_a_live_alarm_shows_on_every_page(browser, book, dives):
    watcher = Watcher(None, dives[1], speed=20)
    with Server(book, port=0, link=watcher, prefix="rov") as server, visit(browser, server.url + "trends") as page:
        page.click("#alarm")
        page.frame_locator("#live").get_by_text("leak").first.wait_for()
