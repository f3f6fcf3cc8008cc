"""What the pages say, read without a browser."""

import csv
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from served import ask, change, upload

from keelwatch.app import charts, pages
from keelwatch.logbook import Indicator, Logbook
from keelwatch.logbook.trends import Trends


def listed(server, query=""):
    return re.findall(r'aria-label="Report of dive-(\d)', ask(server.url, query).text)


def headline(server):
    return re.search(r'class="about"><a[^>]*>dive-(\d)', ask(server.url).text)[1]


def test_missions_are_listed_worst_first_or_as_asked(server, monkeypatch):
    assert listed(server) == list("2341")
    assert listed(server, "?order=date&page=banana") == list("4321")
    assert listed(server, "?search=LEAK+fault") == list("2")
    monkeypatch.setattr(pages, "ROWS", 3)
    assert listed(server, "?page=2") == listed(server, "?page=99") == list("1")


def test_the_worst_alarm_heads_the_page_until_it_is_dealt_with(server, book):
    assert headline(server) == "2"
    book.mark("dive-2", "confirm", "flooded tube")
    assert headline(server) == "3"
    book.mark("dive-3", "repair", "thruster 5")  # before the fault
    book.mark("dive-4", "repair", "battery")
    assert headline(server) == "3"
    book.mark("dive-4", "repair", "thruster 5")
    assert headline(server) == "4"


def test_an_export_is_the_books_own_with_text_kept_as_text(server, book):
    change(server.url, "mark", mission=book.rows()[0].id, kind="payload", note="=1+1")
    (row,) = csv.DictReader(ask(server.url, "export?file=marks.csv").text.splitlines())
    assert (row["kind"], row["note"]) == ("payload", "'=1+1")
    assert ask(server.url, "export?file=missions.parquet").text.startswith("PAR1")


@pytest.mark.parametrize("path", ["mission?id=0", "report", "export?file=../rov.db", "rov.db", "assets/..", "live/"])
def test_what_is_not_there_says_so(server, path):
    answer = ask(server.url, path)
    assert answer.status == 404 and re.search("no such|exports are", answer.text)


def test_a_chart_puts_each_value_where_its_axis_says(book):
    values = [1.0, None, 0.9, 0.8]
    low, high = ([value and value + shift for value in values] for shift in (-0.05, 0.05))
    indicator = Indicator("thrust_1", "thrust", "", "thruster 1", 1.0, values, low, high, values, limit=0.8)
    trends = Trends(book.rows(), [indicator], [], [])
    chart = charts.chart(indicator, trends, 0)
    heights = {text: place for place, text in chart.ticks}
    points = [100 * int(number) / charts.SIZE for number in re.findall(r"[M ](\d+)", chart.points)]
    assert points == pytest.approx([12.5, heights["100"], 62.5, heights["90"], 87.5, heights["80"]], abs=0.02)
    assert (chart.baseline, chart.limit) == (heights["100"], heights["80"]) and heights["100"] < heights["80"]
    assert chart.readings == ["100% (95 to 105)", "", "90% (85 to 95)", "80% (75 to 85)"]
    long = [1.0] * 1233 + [0.8] + [1.0] * 766  # in a long season, one odd mission still shows
    crowded = charts.chart(replace(indicator, values=long, low=long, high=long, fitted=long), trends, 0)
    assert crowded.points.count("M") == 200 and f"M6175 {int(100 * crowded.limit)}V" in crowded.points
    blank = [1.0, None, None, None]
    assert charts.chart(replace(indicator, values=blank, low=blank, high=blank, fitted=blank), trends, 1).points == ""


def test_the_command_serves_the_book_that_is_there_with_no_heavy_library(book, dives, tmp_path, monkeypatch):
    """As on a 32-bit Raspberry Pi. The stand-ins reach the child process too."""
    (absent := tmp_path / "absent").mkdir()
    for name in ("polars", "scipy", "sklearn", "torch"):
        (absent / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    monkeypatch.setenv("PYTHONPATH", str(absent), prepend=os.pathsep)
    monkeypatch.setenv("KEELWATCH_TOKEN", "secret")
    book.remove("dive-4")
    command = [sys.executable, "-m", "keelwatch", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.fullmatch(r"Serving rov.db \(3 missions\) at (\S+)\n", process.stderr.readline())[1]
            assert ask(url, "permission", "").status == 401
            job = upload(url, "dive-4.BIN", dives[3].read_bytes(), Authorization="Bearer secret")
            assert job["state"] == "done", job
            for path in ("", "trends", "marks", f"mission?id={job['mission']}", f"report?id={job['mission']}"):
                assert ask(url, path).status == 200, path
        finally:
            process.terminate()
        assert (process.wait(), process.stderr.read()) == (0, "Press Ctrl-C to stop.\n")


def test_the_command_does_not_guess_between_books(cli, book, tmp_path):
    Logbook(tmp_path / "boat.db")
    done = cli("serve", "--listen", "127.0.0.1:0", cwd=tmp_path)
    assert done.returncode == 2 and "boat.db, rov.db" in done.stderr
