"""The size and speed of reports, and how well the sensitivity table holds. All the data is simulated."""

import sys
import tempfile
import time
from bisect import bisect_left
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from common import best_time, parser, print_table, run, run_keelwatch
from plotly.subplots import make_subplots

import keelwatch
from keelwatch.fleet import Fleet
from keelwatch.sensitivity import measure_sensitivity
from keelwatch.simulate import boat, inject, rov
from keelwatch.simulate.export import as_table, write_log
from keelwatch.simulate.submersible import dive

PEER = """
import sys, pandas, plotly.express
pandas.read_parquet(sys.argv[1]).plot(backend="plotly", x="time", y=sys.argv[3:]).write_html(sys.argv[2])
"""


def plot_every_channel(log, path, points=None):
    """The notebook's way: a panel per channel, with every sample or with every nth."""
    figure = make_subplots(len(log.channels), shared_xaxes=True, vertical_spacing=0)
    rows = slice(None, None, points and -(-len(as_table(log)) // points))
    traces = [go.Scattergl(x=c.time[rows].astype("f4"), y=c.values[rows].astype("f4")) for c in log.channels.values()]
    figure.add_traces(traces, rows=list(range(1, len(traces) + 1)), cols=1).write_html(path)


def spiky_boat():
    log = boat(seed=40, duration=12_000)
    log.channels["surge"].values[200::236] += 6
    return log


def pages(folder):
    boats, dives = keelwatch.fit([boat(seed=s) for s in range(20)]), keelwatch.fit([dive(seed=s) for s in range(4)])
    cases = {
        "Boat, 5 min": (boats, boat(seed=41, fault="entanglement")),
        "Boat, 3.3 h, 500 spikes": (boats, spiky_boat()),
        "Dive, 11.6 h": (dives, dive(seed=9, fault="valve-box", severity=6)),
    }
    page, saved, table = folder / "page.html", folder / "model.kw", folder / "log.parquet"
    library, commands = [], []

    def measured(work, repeats=3):
        page.unlink(missing_ok=True)  # Keelwatch would not write over the peer's page
        return f"{best_time(work, repeats):.2f} s, {page.stat().st_size / 1e6:.1f} MB"

    for name, (model, log) in cases.items():
        result = model.check(log)
        row = name, len(log.channels), len(result.events)
        library.append(
            (
                *row,
                measured(lambda result=result: result.report(page)),
                measured(lambda log=log: plot_every_channel(log, page)),
                measured(lambda log=log: plot_every_channel(log, page, 4000)),
            )
        )
        model.save(saved)
        as_table(log).write_parquet(table)
        ours = measured(lambda: run_keelwatch("check", saved, table, "--report", page))
        commands.append(
            (name, ours, measured(lambda log=log: run(sys.executable, "-c", PEER, table, page, *log.channels), 2))
        )
    headers = ("Log", "Channels", "Events", "`result.report`", "Plotly, every sample", "Plotly, 4,000 a channel")
    print_table("In Python", headers, library)
    print_table("As a command", ("Log", "`keelwatch check --report`", "pandas and Plotly Express"), commands)
    return boats, dives


def fleet(folder):
    """Sixty ROV dives, of which every other has a fault, checked with a model."""
    faults = "weak-thruster", None, "flooding", None, "leak", None
    for seed in range(66):
        part = "dives" if seed < 60 else "healthy"
        write_log(rov(seed=seed, fault=faults[seed % 6] if seed < 60 else None), folder / part / f"{seed}.BIN")
    list(Fleet([folder / "dives"], report=folder / "fleet").check(keelwatch.fit(folder / "healthy"), jobs=1))
    size = sum(path.stat().st_size for path in (folder / "fleet").rglob("*.*"))
    print_table("A fleet", ("Logs", "Index, pages and Plotly"), [("60 ROV dives of 3 min", f"{size / 1e6:.1f} MB")])


def found(model, log, name, kind, size, start, within):
    """Whether `check` alarms within the time allowed."""
    faulty = inject(log, name, kind, size=size, start=start, end=start + within).between(0, start + within)
    timeline = model.check(faulty).timeline
    return bool(timeline.alarm[timeline.time >= start].any())


def sensitivity(boats, dives):
    rows, tables = [], []
    for name, model, logs in (
        ("3 boat logs", boats, [boat(seed=seed) for seed in range(50, 53)]),
        ("2 dives", dives, [dive(seed=seed) for seed in range(50, 52)]),
    ):
        began = time.perf_counter()
        tables.append(table := measure_sensitivity(model, logs))
        seconds = time.perf_counter() - began
        # The plain way bisects each trial through `check`. One trial is timed, half way through a log.
        channel, row = next(iter(table["channels"].items()))
        sizes, log = row["spread"] * np.logspace(-4, 3, 70), logs[0]

        def alarms(size, case=(model, log, channel), within=table["within"]):
            return found(*case, "bias", size, case[1].duration / 2, within)

        one = best_time(lambda sizes=sizes, alarms=alarms: bisect_left(sizes, True, key=alarms), 1)
        trials = sum(table["trials"] * (2.5 if "gain" in row else 2) for row in table["channels"].values())
        rows.append((name, len(table["channels"]), f"{seconds:.1f} s", f"about {one * trials:,.0f} s"))
    print_table("Measuring sensitivity", ("Logs", "Channels", "Keelwatch", "Bisecting through `check`"), rows)

    table, fresh, rng = tables[0], [boat(seed=seed) for seed in range(200, 220)], np.random.default_rng(0)
    rows = []
    for kind in ("bias", "drift"):
        cases = [
            (log, name, row[kind] * rng.choice([-1, 1]), rng.uniform(20, 260))
            for name, row in table["channels"].items()
            if row[kind]
            for log in fresh
        ]
        shares = [
            np.mean([found(boats, log, name, kind, part * size, at, table["within"]) for log, name, size, at in cases])
            for part in (1, 0.5, 0.25)
        ]
        rows.append((kind, len(cases), *(f"{share:.0%}" for share in shares)))
    print_table("Found on 20 new boat logs", ("Fault", "Trials", "At the stated size", "At half", "At a quarter"), rows)


if __name__ == "__main__":
    parser(__doc__, data=False).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        fleet(Path(scratch))
        sensitivity(*pages(Path(scratch)))
