"""The submersible paper's three comparisons, an ablation, and its figures, on four tasks.

python benchmarks/gan_lenet.py DATA [--only tep,skab] [--seeds 3] [--jobs 2] [--presets]

Each fit is kept in benchmarks/out/gan_lenet, so a stopped run goes on where it was; --fresh starts again.
"""

import json
import multiprocessing
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
from common import OUT, parser, print_table
from gan_lenet_tasks import TASKS, checked, figures

import keelwatch

FOLDER = OUT / "gan_lenet"
TITLES = {"dive": "Dive (simulated)", "tep": "TEP 11 (simulated)", "skab": "SKAB valve1", "pump": "Hydraulic pump"}
FITS = {
    "default": {},
    "real windows only": {"source": "real", "anchor": False},
    "rough only": {"source": "rough", "anchor": False},
    "refined, not anchored": {"anchor": False},
    "rough, anchored": {"source": "rough"},
    **{f"{samples} samples": {"samples": samples} for samples in (1000, 1400, 2000)},
    "paper": {"preset": "paper"},
}
SELECTIONS = ("no selection", "PCA", "RFE", "this selection")
DETECTORS = ("LOF", "isolation forest", "one-class SVM")
MEASURES = ("accuracy", "recall", "precision", "F1", "balanced")


def fitted(task, seed, options, save_as):
    """One fit's figures, with and without the guard, and its cost."""
    began = time.perf_counter(), time.process_time()
    model = keelwatch.fit(task.healthy, faults={"fault": [task.faulty]}, method="gan-lenet", seed=seed, **options)
    cost = {"wall": time.perf_counter() - began[0], "cpu": time.process_time() - began[1]}
    if save_as:
        model.save(save_as)
    alone = replace(model, detector=replace(model.detector, guard_weight=0.0))
    chosen = model.detector.record["selection"]["channels"]
    return {"guarded": checked(model, task), "alone": checked(alone, task), "chosen": chosen, **cost}


def classic(task, seed):
    """Row-by-row detectors under each selection, at scikit-learn's own thresholds, and two other peers."""
    from sklearn import decomposition, ensemble, feature_selection, linear_model, neighbors, svm

    from keelwatch.fitting import prepare
    from keelwatch.methods.gan_lenet.selection import select
    from keelwatch.methods.gan_lenet.trainer import Trainer
    from keelwatch.methods.gan_lenet.windows import gather

    data = prepare(task.healthy, {"fault": [task.faulty]})
    chosen = select(gather(data.layout, data.healthy, data.cases), Trainer(seed=seed)).channels
    names, rng = list(data.layout.names), np.random.default_rng(seed)
    healthy, faulty, test = (
        np.vstack([frame.select(names).to_numpy() for frame in frames]).astype(float)
        for frames in (task.healthy, [task.faulty], [frame for frame, _ in task.tests])
    )
    mean, deviation = healthy.mean(axis=0), np.where(healthy.std(axis=0) > 0, healthy.std(axis=0), 1)
    healthy, faulty = (rng.permutation((rows - mean) / deviation)[:3000] for rows in (healthy, faulty))
    test, labels = (test - mean) / deviation, np.concatenate([labels for _, labels in task.tests])
    both = np.vstack([healthy, faulty]), np.repeat([False, True], [len(healthy), len(faulty)])
    logistic = linear_model.LogisticRegression(class_weight="balanced", max_iter=2000)
    reducers = (
        lambda rows: rows,
        decomposition.PCA(len(chosen)).fit(healthy).transform,
        feature_selection.RFE(logistic, n_features_to_select=len(chosen)).fit(*both).transform,
        lambda rows: rows[:, [names.index(name) for name in chosen]],
    )
    detectors = neighbors.LocalOutlierFactor(novelty=True), ensemble.IsolationForest(random_state=seed)
    results = {"logistic regression": figures(logistic.fit(*both).predict(test), labels)}
    for (selection, reduce), (name, detector) in product(
        zip(SELECTIONS, reducers, strict=True), zip(DETECTORS, (*detectors, svm.OneClassSVM(nu=0.05)), strict=True)
    ):
        results[f"{name}, {selection}"] = figures(detector.fit(reduce(healthy)).predict(reduce(test)) < 0, labels)
    return results | {"residual": checked(keelwatch.fit(task.healthy, faults={"fault": [task.faulty]}), task)}


def job(data, name, seed, kind):
    path = FOLDER / f"{name}-{seed}-{kind}.json"
    if not path.exists():
        task = TASKS[name](data, seed)
        save_as = FOLDER / f"{name}.kw" if (seed, kind) == (0, "default") else None
        result = classic(task, seed) if kind == "classic" else fitted(task, seed, FITS[kind], save_as)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def tables(results, names, seeds):
    """Each table's title and first header, and its rows: a name, and for each task the figures of each seed."""

    def row(kind, part, measure="balanced"):
        return [[results[name, seed, kind][part][measure] for seed in seeds] for name in names]

    yield (
        "Selection methods: balanced accuracy",
        "Detector, selection",
        {(key := f"{d}, {s}"): row("classic", key) for d, s in product(DETECTORS, SELECTIONS)},
    )
    counts = {kind: row(kind, "alone") for kind in FITS if kind.endswith("samples")}
    counts["2448 samples"] = row("default", "alone")
    yield "Number of generated samples: balanced accuracy, guard off", "Training set", counts
    ablation = {kind: row(kind, "alone") for kind in list(FITS)[1:5]}
    ablation["refined, anchored"] = row("default", "alone")
    ablation["refined, anchored, guard on (the default)"] = row("default", "guarded")
    ablation["logistic regression on rows"] = row("classic", "logistic regression")
    ablation["the residual method"] = row("classic", "residual")
    yield "Ablation: balanced accuracy", "LeNet-5 trained on, or peer", ablation


def report(results, names, seeds):
    """Print the tables, and write the figures as one page."""
    import plotly.graph_objects as go

    from keelwatch.report.pictures.gan_lenet import model_pictures
    from keelwatch.report.style import TEMPLATE

    titles, pictures = [TITLES[name] for name in names], []
    for title, header, rows in tables(results, names, seeds):
        cells = [[key, *(f"{np.mean(x):.3f} ({min(x):.2f}-{max(x):.2f})" for x in row)] for key, row in rows.items()]
        print_table(title, [header, *titles], cells)
        bars = [
            go.Bar(name=task, x=list(rows), y=[np.mean(row[i]) for row in rows.values()])
            for i, task in enumerate(titles)
        ]
        pictures.append((title, f"Mean of {len(seeds)} seeds.", go.Figure(bars, {"height": 420})))
    methods = {"gan-lenet": ("default", "guarded")} | {name: ("classic", f"{name}, no selection") for name in DETECTORS}
    rows = [
        [TITLES[name], method, *(f"{np.mean([results[name, s, kind][part][m] for s in seeds]):.3f}" for m in MEASURES)]
        for name, (method, (kind, part)) in product(names, methods.items())
    ]
    print_table("The paper's Table 6", ["Task", "Method", *MEASURES], rows)
    rows = []
    for name, seed in product(names, seeds):
        fit = results[name, seed, "default"]
        measures = (f"{fit['guarded'][measure]:.3f}" for measure in MEASURES)
        rows.append([TITLES[name], seed, *measures, len(fit["chosen"])])
    print_table("The default, by seed", ["Task", "Seed", *MEASURES, "Channels chosen"], rows)
    for name in names:
        drawn = model_pictures(keelwatch.load(FOLDER / f"{name}.kw").detector)
        pictures += [(f"{TITLES[name]}: {title}", caption, figure) for title, caption, figure in drawn]
    sections = [
        f"<h2>{title}</h2><p>{caption}</p>"
        + figure.update_layout(template=TEMPLATE).to_html(full_html=False, include_plotlyjs=not index)
        for index, (title, caption, figure) in enumerate(pictures)
    ]
    page = FOLDER / "figures.html"
    body = '<body style="font-family: sans-serif; max-width: 900px; margin: auto">'
    page.write_text(f'<!doctype html><meta charset="utf-8">{body}{"".join(sections)}', encoding="utf-8")
    print(f"\nFigures: {page}")


def presets(data):
    rows = []
    for kind in "default", "paper":
        fit = job(data, "dive", 0, kind)
        rows.append([kind, f"{fit['wall']:.0f}", f"{fit['cpu']:.0f}", *(f"{fit['guarded'][m]:.3f}" for m in MEASURES)])
    print_table("The presets on the simulated dive", ["Preset", "Fit, s", "CPU, s", *MEASURES], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", default=",".join(TASKS))
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--jobs", type=int, default=1, help="fits at a time; set OMP_NUM_THREADS=1 with it")
    arguments.add_argument("--presets", action="store_true", help="only time the two presets, in full")
    arguments.add_argument("--fresh", action="store_true")
    options = arguments.parse_args()
    if options.fresh:
        shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    if options.presets:
        return presets(options.data)
    names, seeds = options.only.split(","), range(options.seeds)
    keys = list(product(names, seeds, ["classic", *(kind for kind in FITS if kind != "paper")]))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        futures = {key: pool.submit(job, options.data, *key) for key in keys}
    return report({key: future.result() for key, future in futures.items()}, names, seeds)


if __name__ == "__main__":
    main()
