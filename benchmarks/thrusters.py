"""Naming the failing thruster, with no model and with one.

python benchmarks/thrusters.py DATA [--only ardusub,bluerov2] [--no-models]
"""

import csv
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from common import parser, print_table

import keelwatch
from keelwatch.simulate import rov
from keelwatch.vehicle.frames import ARDUSUB_FRAMES, FRAMES

FAILED = ("weak", "dead", "reversed")
USED = 0.2
"""The effort from which a dead thruster counts as being used."""
HEADERS = (
    "", "Right", "Of those at half or worse", "Wrong", "Healthy: alarmed", "Inconclusive", "Other faults blamed",
    "Error of share", "Interval holds", "Dead: seconds of use to alarm",
)  # fmt: skip


@dataclass
class Case:
    """A log, which thruster in it has what share from when, and the healthy log that a model must not have seen."""

    log: object
    thruster: int | None = None
    share: float | None = 1.0
    onset: float = 0.0
    twin: str = ""
    other_fault: bool = False


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def firmware(folder, suffix):
    cases = []
    for row in rows_of(folder / "cases.csv"):
        case = Case(folder / f"{row['dive']}.{suffix}", other_fault=row["fault"] != "healthy" and not row["thruster"])
        if row["thruster"]:
            case.thruster, case.share = int(row["thruster"]), float(row["remaining_share"])
            case.onset = float(row[f"onset_s_{suffix.lower()}"])
        cases.append(case)
    return cases


def bluerov2(folder):
    healthy = [Case(path, twin=path.name) for path in sorted((folder / "healthy").iterdir())]
    return healthy + [
        Case(folder / r["file"], int(r["thruster"]), float(r["remaining_share"]), float(r["onset_s"]), r["twin"][8:])
        for r in rows_of(folder / "cases.csv")
    ]


def blueboat(folder):
    def timed(path):
        frame = pl.read_csv(path, infer_schema_length=None) if path.suffix == ".csv" else pl.read_parquet(path)
        return frame.with_columns(time=pl.int_range(pl.len()) / 10)

    paths = sorted((folder / "healthy").iterdir())
    fold = {f"healthy/{path.name}": str(number % 4) for number, path in enumerate(paths)}
    cases = [Case(timed(path), twin=fold[f"healthy/{path.name}"]) for path in paths]
    for row in rows_of(folder / "cases.csv"):
        case = Case(timed(folder / row["file"]), twin=fold[row["twin"]], other_fault=row["kind"] != "thrust_loss")
        if not case.other_fault:
            case.thruster, case.share, case.onset = 1 + ("right" in row["file"]), None, int(row["onset_row"]) / 10
        cases.append(case)
    return cases


def simulated():
    """Every stock frame: four healthy dives, and each thruster that has a moment at half, dead and reversed."""
    cases = []
    for frame in ARDUSUB_FRAMES:
        cases += [Case(rov(seed=1000 + len(cases) + n, frame=frame)) for n in range(4)]
        for number in (n for n, each in enumerate(FRAMES[frame], 1) if any(each.factors[3:])):
            for kind, share in (("weak", 0.5), ("dead", 0.0), ("reversed", -1.0)):
                onset = 80.0 * (number % 2) * (kind != "reversed")
                log = rov(seed=1000 + len(cases), frame=frame, fault=f"{kind}-thruster", thruster=number, onset=onset)
                cases.append(Case(log, number, share, onset))
    return cases


def is_healthy(case):
    return not (case.thruster or case.other_fault)


def own_events(result):
    return [event for event in result.events if event.kind.endswith(("thruster", "propulsion"))]


def seconds_of_use(case, result):
    thruster = next(each for each in result.vehicle.thrusters if each.number == case.thruster)
    command, alarm = result.quantities[thruster.command], min(event.start for event in own_events(result))
    used = (command.time >= case.onset) & (command.time < alarm) & (np.abs(thruster.effort(command.values)) > USED)
    return float(np.diff(command.time, append=command.time[-1])[used].sum())


def score(cases, check):
    """The figures for one set. `check` takes a case, and gives its result."""
    figures = {
        name: [] for name in ("right", "grave", "wrong", "own", "any", "doubt", "blamed", "error", "holds", "use")
    }
    for case in cases:
        result = check(case)
        failed = [each.number for each in result.thrusters if each.state in FAILED]
        if is_healthy(case):
            figures["own"].append(bool(own_events(result)))
            figures["any"].append(result.verdict == "fault")
            figures["doubt"].append(result.verdict == "inconclusive")
        elif case.other_fault:
            figures["blamed"].append(bool(own_events(result)))
        else:
            right = result.verdict == "fault" and failed == [case.thruster]
            figures["right"].append(right)
            figures["wrong"].append(any(number != case.thruster for number in failed))
            figures["grave"] += [right] if case.share is not None and case.share <= 0.5 else []
            figures["use"] += [seconds_of_use(case, result)] if right and case.share == 0 else []
            found = next(each for each in result.thrusters if each.number == case.thruster)
            if found.share is not None and case.share is not None:
                figures["error"].append(abs(found.share - case.share))
                figures["holds"].append(found.interval[0] <= case.share <= found.interval[1])
    return figures


def row(title, figures):
    def tally(name):
        return f"{sum(figures[name])} of {len(figures[name])}" if figures[name] else ""

    others = sum(figures["any"]) - sum(figures["own"])
    return (
        title,
        tally("right"),
        tally("grave"),
        sum(figures["wrong"]),
        tally("own") + (f" (and {others} by other alarms)" if others else ""),
        sum(figures["doubt"]),
        tally("blamed"),
        f"{np.mean(figures['error']):.2f}" if figures["error"] else "",
        tally("holds"),
        f"median {np.median(figures['use']):.0f}, most {max(figures['use']):.0f}" if figures["use"] else "",
    )


def without_model(vehicle, case):
    return keelwatch.check(case.log, vehicle=vehicle)


def held_out(cases, vehicle):
    """Checks each case with a model of the healthy logs that are not its twin, nor in its twin's fold."""
    healthy = [case for case in cases if is_healthy(case)]
    models = {
        twin: keelwatch.fit([case.log for case in healthy if case.twin != twin], vehicle=vehicle)
        for twin in dict.fromkeys(case.twin for case in healthy)
    }
    return lambda case: models[case.twin].check(case.log)


def across_formats(folder):
    """A model of the first ten healthy BIN files, and the tlogs of all the other missions."""
    seen = [case.log for case in firmware(folder, "BIN") if is_healthy(case)][:10]
    model, cases = keelwatch.fit(seen), firmware(folder, "tlog")
    return [case for case in cases if case.log.with_suffix(".BIN") not in seen], lambda case: model.check(case.log)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="ardusub,ardurover,bluerov2,blueboat,frames")
    arguments.add_argument("--no-models", action="store_true")
    options = arguments.parse_args()
    alone, fitted = [], []
    for name in options.only.split(","):
        folder = options.data / name
        if name == "frames":
            alone.append(row("`simulate rov`, seven frames", score(simulated(), partial(without_model, None))))
        elif name.startswith("ardu"):
            for suffix in ("BIN", "tlog"):
                alone.append(row(f"`{name}`, {suffix}", score(firmware(folder, suffix), partial(without_model, None))))
            fitted += [] if options.no_models else [row(f"`{name}`, BIN to tlog", score(*across_formats(folder)))]
        else:
            cases, vehicle = {"bluerov2": bluerov2, "blueboat": blueboat}[name](folder), folder / "vehicle.toml"
            alone.append(row(f"`{name}`", score(cases, partial(without_model, vehicle))))
            fitted += [] if options.no_models else [row(f"`{name}`", score(cases, held_out(cases, vehicle)))]
    print_table("With no model", HEADERS, alone)
    if fitted:
        print_table("With a model", HEADERS, fitted)


if __name__ == "__main__":
    main()
