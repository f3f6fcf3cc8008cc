"""The logbook: indicators and changes over a season, marks, sister vehicles, real logs, and what it costs.

python benchmarks/logbook.py DATA [--only season,others,sister,real,cost]
"""

import csv
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import datasets
import numpy as np
from common import parser, print_table

import keelwatch
from keelwatch.simulate import boat

PARTS = ("season", "others", "sister", "real", "cost")


def book_of(folder, logs, **options):
    book = keelwatch.Logbook(Path(tempfile.mkdtemp(dir=folder), "book.db"), **options)
    book.add(logs)
    return book


def series(book, name, field="values"):
    return np.array(getattr(next(each for each in book.indicators() if each.name == name), field), dtype=float)


def steps(book):
    numbers = {mission.id: mission.number for mission in book.rows()}
    return sorted({numbers[change.mission] for change in book.changes() if change.kind == "step"})


def trends(book):
    return sorted({change.indicator for change in book.changes() if change.kind == "trend" and change.worse})


def alarms(book, first, last):
    return [mission.number for mission in book.rows()[first - 1 : last] if mission.verdict == "fault"]


def against(book, name, truth):
    """The mean error, and how often the interval holds the truth."""
    values, low, high = (series(book, name, field) for field in ("values", "low", "high"))
    return f"{np.nanmean(abs(values - truth)):.3f}", f"{np.mean((low <= truth) & (truth <= high)):.0%}"


def season(data, folder):
    logs, number = sorted((data / "season/alpha").iterdir()), np.arange(1, 61)
    wear = 0.006 * (number - 12).clip(0)
    book, first = book_of(folder, logs[:8], vehicle=data / "season/vehicle.toml"), {}
    for count, log in enumerate(logs[8:], 9):
        book.add(log)
        for told in [*trends(book), *steps(book)]:
            first.setdefault(told, count)
    rows = [
        ("Drag: mean error, interval holds", against(book, "drag", (1 + wear) * np.where(number >= 25, 1.1, 1))),
        ("Left thrust: the same", against(book, "thrust_1", np.where(number < 40, 1 - wear, 1))),
        ("Steps, at missions", steps(book)),
        ("First told, with this many missions in the book", first),
        ("Alarms in 1 to 12", alarms(book, 1, 12)),
        ("Alarms in 25 to 60, unmarked", len(alarms(book, 25, 60))),
    ]
    book.mark(25, "payload")
    leading = {each: book.result(each).main_event for each in alarms(book, 25, 60)}
    rows += [
        ("The same, payload marked", {each: event.part or event.channels[0] for each, event in leading.items()}),
        ("Trends, payload marked", trends(book)),
    ]
    print_table("season/alpha", ("Measure", "Result"), [(name, str(value)) for name, value in rows])


def others(data, folder):
    """Seasons from the project's own boat, which has another thrust law, free manoeuvres and a current."""
    rows, number = [], np.arange(1, 51)
    for seed, (wears, payload, repair) in enumerate([(10, 32, 42), (14, 22, 38), (12, 28, 44), (None, 20, None)] * 2):
        worn = (number - (wears or 99)).clip(0)
        drag = (1 + 0.005 * worn) * np.where(number >= payload, 1.1, 1)
        right = np.where(number < (repair or 99), 1 - 0.007 * worn, 1)
        missions = [
            boat(seed=100 * seed + n, autopilot=True, drag=d, shares=(1, r), payload_current=0.8 * (n >= payload))
            for n, d, r in zip(number.tolist(), drag, right, strict=True)
        ]
        book = book_of(folder, missions)
        row = [wears, [payload, *filter(None, [repair])], steps(book), [t for t in trends(book) if "power" not in t]]
        row += [*against(book, "drag", drag), against(book, "thrust_2", right)[0], len(alarms(book, payload, 50))]
        book.mark(payload, "payload")
        row.append(len(alarms(book, payload, 50)))
        if not wears:  # the same missions with no payload, for the false alarms that it has no part in
            plain = book_of(folder, [boat(seed=100 * seed + n, autopilot=True) for n in number.tolist()])
            row[-1] = f"{row[-1]} ({len(alarms(plain, payload, 50))} with no payload)"
        rows.append(row)
    headers = "Wear from", "True steps", "Found", "Trends", "Drag error", "In interval", "Thrust error"
    print_table("Other seasons", (*headers, "Alarms after the payload", "Marked"), rows)


def sister(data, folder):
    def tally(model, logs):
        verdicts = [model.check(log).verdict for log in logs]
        return np.array([verdicts.count("fault"), verdicts.count("inconclusive"), len(verdicts)])

    def row(title, model, healthy, faulty=()):
        """Runs of three adapt in turn, and the others are checked."""
        turns = [healthy[i:] + healthy[:i] for i in range(0, len(healthy), 3 if len(healthy) > 9 else 2)]
        blocks = [(turn[:3], turn[3:]) for turn in turns]
        cells = [title]
        for make in lambda runs: model, lambda runs: keelwatch.adapt(model, runs), keelwatch.fit:
            options = {"vehicle": model.vehicle} if make is keelwatch.fit else {}
            models = [(make(runs, **options), rest) for runs, rest in blocks]
            false = [tally(each, rest) for each, rest in models]
            found = sum(tally(each, faulty) for each, _ in models)
            text = f"{', '.join(str(each[0]) for each in false)} of {false[0][2]} ({sum(false)[1]} inconclusive)"
            cells.append(text + (f"; finds {found[0] / found[2]:.0%}" if faulty else ""))
        return cells

    alpha, bravo = (
        list(map(keelwatch.read, sorted((data / "season" / name).iterdir()))) for name in ("alpha", "bravo")
    )
    rows = [row("season/bravo", keelwatch.fit(alpha[:12], vehicle=data / "season/vehicle.toml"), bravo)]
    flights = datasets.crazypad(data)
    for own, other in (names := sorted({flight.group for flight in flights})), names[::-1]:
        healthy = {name: [f.log for f in flights if f.group == name and f.label == "healthy"] for name in names}
        faulty = [keelwatch.read(f.log) for f in flights if f.group == other and f.label != "healthy"][::3]
        rows.append(row(f"CrazyPAD {own} to {other}", keelwatch.fit(healthy[own]), healthy[other], faulty))
    print_table("Healthy missions that alarm", ("Sister", "Not adapted", "Adapted on 3", "Fitted on 3"), rows)


def real(data, folder):
    with (data / "ardusub/cases.csv").open() as file:
        dives = [row for row in csv.DictReader(file) if row["fault"] == "healthy"]
    books = {
        "blueboat": book_of(folder, data / "blueboat/healthy", vehicle=data / "blueboat/vehicle.toml", rate=10),
        "bluerov2": book_of(folder, data / "bluerov2/healthy", vehicle=data / "bluerov2/vehicle.toml"),
        "qgc": book_of(folder, data / "qgc"),
        "ardusub": book_of(folder, [data / f"ardusub/{row['dive']}.BIN" for row in dives]),
    }
    rows = []
    for name, book in books.items():
        given = {
            each.name: np.array(each.values, dtype=float) for each in book.indicators() if each.baseline is not None
        }
        spreads = ", ".join(f"{key} {np.nanstd(v):.2g} ({np.isfinite(v).sum()})" for key, v in given.items())
        rows.append((name, len(book), len(alarms(book, 1, len(book))), len(book.changes()), spreads))
    print_table("Healthy logs", ("Set", "Missions", "Alarms", "Changes", "Standard deviation (missions)"), rows)
    truth = {f"{row['dive']}.BIN": float(row["buoyancy_N"]) for row in dives}
    pairs = series(books["ardusub"], "buoyancy"), [truth[mission.log] for mission in books["ardusub"].rows()]
    print(f"ardusub: buoyancy correlates with the truth at {np.corrcoef(*pairs)[0, 1]:.2f}\n")


def timed(work):
    began = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - began[0], time.perf_counter() - began[1]


def cost(data, folder):
    paths, rows = sorted((data / "season/alpha").iterdir()), []
    logs = list(map(keelwatch.read, paths))
    for size in 10, 2000:
        # The season over and over, in earlier years, so that the real files are the latest missions.
        copies = (replace(logs[i % 60], start=logs[0].start - timedelta(days=size - i)) for i in range(size))
        book = book_of(folder, copies, vehicle=data / "season/vehicle.toml")
        model, megabytes = book.model(), book.path.stat().st_size / 1e6
        opening = min(timed(lambda book=book: keelwatch.Logbook(book.path).trends())[0] for _ in range(3))
        times = [(timed(lambda p=p, b=book: b.add(p)), timed(lambda p=p, m=model: m.check(p))) for p in paths[:20]]
        add, check = np.median(times, axis=0)
        ratios = np.median([np.divide(*pair) for pair in times], axis=0)
        rows.append((size, f"{1e3 * add[0]:.0f} ms", f"{1e3 * check[0]:.0f} ms", *(f"{ratio:.2f}" for ratio in ratios),
                     f"{opening:.2f} s", f"{megabytes:.1f} MB"))  # fmt: skip
    print_table("Cost", ("Missions", "add", "check", "Ratio, CPU", "Ratio, clock", "trends()", "File"), rows)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", default=",".join(PARTS))
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.only.split(","):
            globals()[part](given.data, scratch)
