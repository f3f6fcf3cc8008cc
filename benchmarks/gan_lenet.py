"""The submersible paper's method on four tasks: its claims, its comparisons, and ablations of both presets.

python benchmarks/gan_lenet.py DATA [--parts default,scarcity] [--only tep,skab] [--seeds 3]

Each fit is kept in benchmarks/out/gan_lenet, so a stopped run goes on where it was; --fresh starts again.
"""

import json
import shutil
import time
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from common import OUT, parser, print_table
from gan_lenet_peers import DETECTORS, SELECTIONS, classic
from gan_lenet_tasks import TASKS, checked

import keelwatch
from keelwatch.report.pictures.gan_lenet import model_pictures
from keelwatch.report.style import TEMPLATE

FOLDER = OUT / "gan_lenet"
TITLES = {"dive": "Dive (simulated)", "tep": "TEP 11 (simulated)", "skab": "SKAB valve1", "pump": "Hydraulic pump"}
MEASURES = ("accuracy", "recall", "precision", "F1", "balanced")
FAULT_ROWS = (8, 32, 128, 512)
SOURCES = {
    "real windows": {"source": "real", "anchor": False, "swap": 0},
    "real windows, varied": {"source": "real"},
    "with the GAN": {},
}
ABLATIONS = {
    "the default": {},
    "`source=real`": {"source": "real"},
    "`source=rough`": {"source": "rough"},
    "`anchor=false`": {"anchor": False},
    "`residuals=false`": {"residuals": False},
    "`real_share=0 swap=0`": {"real_share": 0, "swap": 0},
    "`smoothing=0`": {"smoothing": 0},
}
READINGS = {
    "`preset=paper`": {},
    "`gan_optimizer=sgd`": {"gan_optimizer": "sgd"},
    "`scale=image-z`": {"scale": "image-z"},
    "`source=real`": {"source": "real"},
}


def fitted(task, seed, options, save_as):
    """One fit's figures, with and without the guard, and its cost."""
    began = time.process_time()
    model = keelwatch.fit(task.healthy, faults={"fault": task.faulty}, method="gan-lenet", seed=seed, **options)
    cpu = time.process_time() - began
    figures = {"alone": checked(replace(model, detector=replace(model.detector, guard_weight=0.0)), task)}
    if save_as:
        model.save(save_as)
        figures["guarded"] = checked(model, task)
    return figures | {"chosen": model.detector.record["selection"]["channels"], "cpu": cpu}


@dataclass
class Runs:
    data: Path
    names: list
    seeds: range

    def fits(self, name, rows=None, **options):
        """Each seed's result. `rows` is the number of real fault rows, if not the task's own."""

        def fit(seed):
            task = TASKS[name](self.data, seed, *([rows] if rows else []))
            return fitted(task, seed, options, None if rows or options else FOLDER / f"{name}-{seed}.kw")

        label = "-".join([name, f"rows={rows}", *(f"{key}={value}" for key, value in sorted(options.items()))])
        return self.kept(label, fit)

    def peers(self, name):
        return self.kept(f"{name}-peers", lambda seed: classic(TASKS[name](self.data, seed), seed))

    def kept(self, label, work):
        paths = [FOLDER / f"{label}-{seed}.json" for seed in self.seeds]
        for seed, path in zip(self.seeds, paths, strict=True):
            if not path.exists():
                path.write_text(json.dumps(work(seed)))
        return [json.loads(path.read_text()) for path in paths]

    def table(self, title, header, rows):
        """Print and draw `rows`: by name, a function from a task's name to each seed's figures."""
        found = {key: [[f["balanced"] for f in row(name)] for name in self.names] for key, row in rows.items()}
        titles = [TITLES[name] for name in self.names]
        print_table(title, [header, *titles], [[key, *map(with_range, row)] for key, row in found.items()])
        means = np.mean(list(found.values()), axis=2)
        bars = [go.Bar(name=task, x=list(found), y=y) for task, y in zip(titles, means.T, strict=True)]
        return [(title, f"Balanced accuracy, as the mean of {len(self.seeds)} seeds.", go.Figure(bars))]

    def alone(self, rows=None, **options):
        """A row of a table: the network's figures with the guard off."""
        return lambda name: [fit["alone"] for fit in self.fits(name, rows, **options)]


def with_range(values):
    return f"{np.mean(values):.3f} ({min(values):.2f}-{max(values):.2f})"


def means(figures):
    return [f"{np.mean([each[measure] for each in figures]):.3f}" for measure in MEASURES]


def default(runs):
    rows, pictures = [], []
    for name in runs.names:
        fits = runs.fits(name)
        alone = with_range([fit["alone"]["balanced"] for fit in fits])
        rows.append([TITLES[name], *means([fit["guarded"] for fit in fits]), alone, ", ".join(fits[0]["chosen"])])
        drawn = model_pictures(keelwatch.load(FOLDER / f"{name}-0.kw").detector)
        pictures += [(f"{TITLES[name]}: {title}", caption, figure) for title, caption, figure in drawn]
    print_table("The default preset", ["Task", *MEASURES, "balanced, guard off", "Signals, first seed"], rows)
    return pictures


def scarcity(runs):
    rows = {f"{n}, {source}": runs.alone(n, **SOURCES[source]) for n, source in product(FAULT_ROWS, SOURCES)}
    return runs.table("Real fault rows", "Rows, training images", rows)


def ablation(runs):
    return runs.table("Ablation", "Options", {key: runs.alone(**options) for key, options in ABLATIONS.items()})


def samples(runs):
    rows = {count: runs.alone(samples=count) for count in (1000, 1400, 2000)} | {2448: runs.alone()}
    return runs.table("Number of training images", "Images", rows)


def paper(runs):
    rows = []
    for key, options in READINGS.items():
        fits = runs.fits("dive", preset="paper", **options)
        by_seed = ", ".join(f"{fit['alone']['accuracy']:.3f}" for fit in fits)
        rows.append([key, by_seed, *means([fit["alone"] for fit in fits]), f"{np.mean([f['cpu'] for f in fits]):.0f}"])
    print_table("The paper preset on the simulated dive", ["Options", "Accuracy by seed", *MEASURES, "CPU, s"], rows)
    return []


def peers(runs):
    def row(key):
        return lambda name: [result[key] for result in runs.peers(name)]

    rows = [[TITLES[name], d, *means(row(f"{d}, no selection")(name))] for name, d in product(runs.names, DETECTORS)]
    print_table("The peers of the paper's Table 6", ["Task", "Method", *MEASURES], rows)
    keys = [*(f"{d}, {s}" for d, s in product(DETECTORS, SELECTIONS)), "logistic regression", "the default method"]
    return runs.table("Selection methods", "Detector, selection", {key: row(key) for key in keys})


PARTS = {part.__name__: part for part in (default, scarcity, ablation, samples, paper, peers)}


def write_page(pictures):
    sections = [
        f"<h2>{title}</h2><p>{caption}</p>"
        + figure.update_layout(template=TEMPLATE).to_html(full_html=False, include_plotlyjs=not index)
        for index, (title, caption, figure) in enumerate(pictures)
    ]
    page = FOLDER / "figures.html"
    body = '<body style="font-family: sans-serif; max-width: 900px; margin: auto">'
    page.write_text(f'<!doctype html><meta charset="utf-8">{body}{"".join(sections)}', encoding="utf-8")
    print(f"\nFigures: {page}")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", default=",".join(PARTS))
    arguments.add_argument("--only", default=",".join(TASKS))
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--fresh", action="store_true")
    options = arguments.parse_args()
    if options.fresh:
        shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    runs = Runs(options.data, options.only.split(","), range(options.seeds))
    write_page([picture for part in options.parts.split(",") for picture in PARTS[part](runs)])


if __name__ == "__main__":
    main()
