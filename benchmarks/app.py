"""How long the app's pages take to open in Chromium, for a book of 2,000 missions.

python benchmarks/app.py [--missions 2000] [--book BOOK]
"""

import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from common import parser, print_table
from playwright.sync_api import sync_playwright

from keelwatch.app import Server
from keelwatch.logbook import Logbook
from keelwatch.simulate import rov

DISTINCT, REPEATS = 20, 3
FAULTS = {11: "leak", 13: "weak-thruster", 15: "dead-thruster", 17: "battery-sag"}
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def build(path, missions):
    """Simulated ROV dives, whose rows are then copied until the book is large enough."""
    Logbook(path).add([rov(seed=seed, fault=FAULTS.get(seed)) for seed in range(DISTINCT)])
    with closing(sqlite3.connect(path)) as db, db:
        for table in ("missions", "findings"):
            db.execute(f"CREATE TEMP TABLE own_{table} AS SELECT * FROM {table}")
        for tag in map("{:04x}".format, range(missions // DISTINCT - 1)):
            db.execute("UPDATE own_missions SET id = ? || substr(id, 5), place = 'z' || place", (tag,))
            db.execute("UPDATE own_findings SET mission = ? || substr(mission, 5)", (tag,))
            for table in ("missions", "findings"):
                db.execute(f"INSERT INTO {table} SELECT * FROM own_{table}")


def processor_seconds():
    """Of the server, which is this process, and of all of the browser's processes."""
    browser = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    return np.array([time.process_time(), sum(sum(each.cpu_times()[:4]) for each in browser)])


def opening(page, url):
    """Seconds from following a link until the page is painted: by the clock, in the server and in the browser."""
    before = processor_seconds()
    page.goto(url)
    if "report" in url:
        page.wait_for_selector("html[data-drawn]", state="attached")
    return page.evaluate(PAINTED) / 1000, *(processor_seconds() - before)


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--missions", type=int, default=2000)
    arguments.add_argument("--book", type=Path, help="Measure a copy of this book instead.")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder, "book.db")
        shutil.copy(given.book, path) if given.book else build(path, given.missions)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        with Server(path, port=0) as server:
            book, rows = server.book, []
            key = book.rows()[DISTINCT - 1].id
            pages = {"Missions": "", "Trends": "trends", "Marks": "marks", "One mission": f"mission?id={key}"}
            page = browser.new_page()
            for name, address in (pages | {"Its report, with every plot drawn": f"report?id={key}"}).items():
                for is_changed in (False, True)[: 1 + ("report" not in address)]:
                    runs = []
                    for _ in range(REPEATS):
                        page.goto(f"{server.url}activity")  # a page with no script, which asks for nothing meanwhile
                        if is_changed:
                            path.touch()
                        runs.append(opening(page, server.url + address))
                    label = f"{name}, just after a change" if is_changed else name
                    rows.append((label, *(f"{seconds:.2f}" for seconds in np.min(runs, axis=0))))
            title = f"{len(book):,} missions, {len(book.indicators())} indicators"
            print_table(title, ("Page", "Until painted (s)", "Server's CPU (s)", "Browser's CPU (s)"), rows)


if __name__ == "__main__":
    main()
