"""The checks that need no history, other than that of the thrusters: what they find, and what they cost."""

import csv
import time
from dataclasses import replace

import numpy as np
from common import parser, print_table

import keelwatch
from keelwatch.checks import CHECKS
from keelwatch.checks.autopilot import AutopilotCheck
from keelwatch.checks.periodic import PeriodicCheck
from keelwatch.checks.signals import sample
from keelwatch.simulate import rov
from keelwatch.vehicle.frames import ARDUSUB_FRAMES
from keelwatch.vehicle.translation import translate

KINDS = {
    "flooding", "hull pressure", "frozen sensor", "silent sensor", "impossible reading", "depth error",
    "compass error", "lost control", "saturation", "low battery", "battery sag", "overheating", "autopilot error",
}  # fmt: skip
FIRMWARE_FAULTS = {
    "buoyancy_loss": "flooding",
    "compass_interference": "compass error",
    "depth_frozen": "frozen sensor",
    "depth_drift": "depth error",
}
SIMULATED_FAULTS = {
    "flooding": {"flooding"},
    "frozen-depth": {"frozen sensor"},
    "depth-drift": {"depth error"},
    "compass-interference": {"compass error"},
    "battery-sag": {"battery sag", "low battery"},
    "low-battery": {"battery sag", "low battery"},
    "overheating": {"overheating"},
}


def cases(folder):
    with (folder / "cases.csv").open() as file:
        return list(csv.DictReader(file))


def delay(result, kinds, onset):
    """Seconds from the onset to the alarm, if the main event is of the right kind."""
    event = result.main_event
    return event.start - onset if event and event.kind in kinds and event.start >= onset else None


def in_words(seconds):
    return "missed" if seconds is None else f"{seconds:.0f} s"


def firmware_faults(data):
    rows = []
    for case in cases(data / "ardusub"):
        if kind := FIRMWARE_FAULTS.get(case["fault"]):
            delays = [
                delay(
                    keelwatch.check(data / f"ardusub/{case['dive']}.{s}"), {kind}, float(case[f"onset_s_{s.lower()}"])
                )
                for s in ("BIN", "tlog")
            ]
            rows.append([case["dive"], f"{case['fault']} {case['detail']}".strip(), kind, *map(in_words, delays)])
    print_table("Time to alarm under the real firmware", ["Dive", "Fault", "Right kind", "BIN", "tlog"], rows)


def alarms(data):
    def logs(name, healthy):
        chosen = [case["dive"] for case in cases(data / name) if (case["fault"] == "healthy") == healthy]
        return [data / name / f"{dive}.{suffix}" for dive in chosen for suffix in ("BIN", "tlog")]

    def described(name, pattern, **options):
        return sorted((data / name).glob(pattern)), {"vehicle": data / name / "vehicle.toml", **options}

    sets = {
        "ardusub, healthy, BIN and tlog (simulated)": (logs("ardusub", healthy=True), {}),
        "ardurover, healthy, BIN and tlog (simulated)": (logs("ardurover", healthy=True), {}),
        "season (simulated)": described("season", "*/*.parquet"),
        "bluerov2, healthy": described("bluerov2", "healthy/*"),
        "bluerov2, with a weak thruster added": described("bluerov2", "injected/*"),
        "blueboat, healthy": described("blueboat", "healthy/*", time_unit="ms"),
        "blueboat, with the gyro frozen": described("blueboat", "injected/*frozen*", time_unit="ms"),
        "qgc": (sorted(data.glob("qgc/*.csv")), {}),
        "seaexplorer": (sorted(data.glob("seaexplorer/*")), {}),
        "formats: ArduSub and PX4": (
            [p for f in ("dataflash", "tlog", "ulog") for p in data.glob(f"formats/{f}/*")],
            {},
        ),
    }
    rows = []
    for name, (paths, options) in sets.items():
        found = [{event.kind for event in keelwatch.check(path, **options).events} & KINDS for path in paths]
        rows.append([name, len(paths), sum(map(bool, found)), ", ".join(sorted(set().union(*found)))])
    print_table("Logs in which these checks alarm", ["Data", "Logs", "Alarmed", "Kinds"], rows)


def simulated_faults(dives):
    def results(fault):
        frames = (ARDUSUB_FRAMES[seed % len(ARDUSUB_FRAMES)] for seed in range(dives))
        return [keelwatch.check(rov(seed=100 + seed, frame=frame, fault=fault)) for seed, frame in enumerate(frames)]

    rows = [["none", f"{sum(any(e.kind in KINDS for e in r.events) for r in results(None))} of {dives} alarmed", ""]]
    for fault, kinds in SIMULATED_FAULTS.items():
        delays = [seconds for result in results(fault) if (seconds := delay(result, kinds, 90)) is not None]
        rows.append([fault, f"{len(delays)} of {dives}", in_words(np.median(delays)) if delays else ""])
    print_table("Keelwatch's own simulated ROV, in every stock frame", ["Fault", "Right", "Median time to alarm"], rows)


def speed():
    hour = sample(translate(rov(duration=3600, esc=True)))
    ours = [check for check in CHECKS if issubclass(check, PeriodicCheck | AutopilotCheck)]

    def seconds(rows, total):
        pieces = [replace(hour, frames=frames) for frames in hour.frames[:total].pieces(rows)]
        checks, began = [check() for check in ours], time.process_time()
        for piece in pieces:
            for check in checks:
                check.push(piece)
        return time.process_time() - began

    whole, live = min(seconds(8192, 36_000) for _ in range(3)), min(seconds(1, 1000) for _ in range(3))
    print_table(
        "CPU time", ["An hour's log", "One live row, on average"], [[f"{whole * 1e3:.0f} ms", f"{live:.2f} ms"]]
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--dives", type=int, default=14, help="Simulated dives for each fault.")
    options = arguments.parse_args()
    firmware_faults(options.data)
    alarms(options.data)
    simulated_faults(options.dives)
    speed()
