"""Every command, and the Python call behind it, for each method on small and large simulated logs.

python benchmarks/commands.py [--only residual,pca-entropy,gan-lenet]
"""

import math
import tempfile
from functools import partial
from pathlib import Path

from common import best_time, parser, print_table, run_keelwatch

import keelwatch
from keelwatch.fitting import prepare
from keelwatch.live import Watcher
from keelwatch.sensitivity import measure_sensitivity
from keelwatch.simulate import boat, dive, thruster
from keelwatch.simulate.export import as_table

METHODS = {
    "residual": (boat, "entanglement", {"6 x 2 min": 120, "6 x 1 h": 3600}),
    "pca-entropy": (thruster, "net", {"6 x 10 s": 10, "6 x 5 min": 300}),
    "gan-lenet": (dive, "valve-box", {"6 x 10 min": 600, "6 x 11.6 h": 41_928}),
}


def stage(healthy, faults, *, augment):
    from keelwatch.methods.gan_lenet import residuals, selection, synthesis, trainer, windows

    data, run = prepare(healthy, faults), trainer.Trainer()
    real = residuals.with_residuals(windows.gather(data.layout, data.healthy, data.cases))
    chosen = selection.select(real, run)
    return augment and synthesis.synthesise(real.only(chosen.indices), run).table()


def tasks(method, folder, seconds):
    """By command: its arguments, and the Python call behind it."""
    simulate, fault, _ = METHODS[method]

    def log(name, seed, **options):
        (path := folder / f"{name}-{seed}.csv").parent.mkdir(parents=True, exist_ok=True)
        as_table(simulate(seed=seed, duration=seconds, **options)).write_csv(path)
        return path

    healthy = [log("healthy/run", seed) for seed in range(700, 706)]
    faults = {fault: [log("faulty/run", seed, fault=fault, onset=0.0) for seed in (710, 711)]}
    new, spare = log("new", 720, fault=fault, onset=seconds / 2), [log("spare/run", seed) for seed in (730, 731)]
    given, saved, page = (
        [*healthy, "--fault", f"{fault}={folder / 'faulty'}"],
        folder / "model.kw",
        folder / "page.html",
    )
    load = partial(keelwatch.load, saved)
    found = {
        "simulate": (
            [simulate.__name__, "--duration", seconds, "-o", folder / "made.csv"],
            lambda: simulate(duration=seconds),
        ),
        "inspect": ([new], lambda: keelwatch.inspect(new)),
        "fit": (
            [*given, "--method", method, "-o", saved],
            lambda: keelwatch.fit(healthy, faults=faults, method=method).save(saved),
        ),
        "check": ([saved, new], lambda: load().check(new)),
        "check --report": ([page, saved, new], lambda: load().check(new).report(page)),
        "watch --speed inf": ([saved, new], lambda: list(Watcher(load(), new, speed=math.inf))),
        "sensitivity": ([saved, *spare], lambda: measure_sensitivity(load(), spare)),
        "evaluate --folds 2": (
            [*given, "--method", method],
            lambda: keelwatch.evaluate(healthy, faults=faults, method=method, folds=2),
        ),
    }
    if method == "gan-lenet":
        found["select"] = given, partial(stage, healthy, faults, augment=False)
        found["augment"] = [*given, "-o", folder / "synthetic.csv"], partial(stage, healthy, faults, augment=True)
    return found


def seconds_of(work):
    """Quick work is timed again, once its imports are done."""
    return f"{first if (first := best_time(work, 1)) > 5 else min(first, best_time(work, 2)):.2f}"


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--only", default=",".join(METHODS))
    for method in arguments.parse_args().only.split(","):
        rows, sizes = {}, METHODS[method][2]
        for seconds in sizes.values():
            with tempfile.TemporaryDirectory() as folder:
                for name, (words, call) in tasks(method, Path(folder), seconds).items():
                    times = seconds_of(partial(run_keelwatch, *name.split(), *words)), seconds_of(call)
                    rows.setdefault(name, [f"`{name}`"]).extend(times)
        headers = [text for size in sizes for text in (f"{size}: command", "Python")]
        print_table(f"{method}, in seconds", ["", *headers], rows.values())
    with tempfile.TemporaryDirectory() as folder:
        print(f"\n`demo` takes {seconds_of(partial(run_keelwatch, 'demo', '--out', folder))} s.")


if __name__ == "__main__":
    main()
