"""Adds a small model of each method in the present format to `stored/`, with its answers on a stored log.

python tests/release/stored_models.py

Files that exist are never replaced: they stand for what users have saved.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

import keelwatch
from keelwatch.model.storage import FORMAT_VERSION
from keelwatch.simulate import boat, dive, thruster
from keelwatch.simulate.export import as_table

STORED = Path(__file__).with_name("stored")
BRIEF = {"autoencoder_steps": 60, "samples": 200, "gan_steps": 6, "gan_batch": 4, "lenet_steps": 80, "tuning_steps": 5}
RECIPES = {
    "residual": (boat, 60, "entanglement", {"advice": {"entanglement": "repair"}}),
    "pca-entropy": (thruster, 4, "net", {}),
    "gan-lenet": (dive, 300, "valve-box", BRIEF),
}


def answers(model, log):
    result, finding = model.check(log), model.diagnose(log)
    return {
        "verdict": result.verdict,
        "events": [[e.start, e.end, e.channels[0], e.diagnosis.label, e.advice] for e in result.events],
        "label": finding.label,
        "severities": [finding.severity, *finding.severity_interval] if finding.severity_interval else [],
        "probabilities": dict(finding.probabilities),
        "scores": np.nan_to_num(result.timeline.score[::10], nan=-1).round(6).tolist(),
    }


def store(method, folder):
    simulate, seconds, fault, options = RECIPES[method]

    def faulty(seed, size, onset):
        graded = {} if simulate is thruster else {"severity": size * (4 if simulate is dive else 1)}
        return simulate(seed=seed, duration=seconds, fault=fault, onset=onset, **graded)

    examples = [keelwatch.Example(faulty(20 + i, size, 0), fault, severity=size) for i, size in enumerate((0.5, 0.8))]
    healthy = [simulate(seed=seed, duration=seconds) for seed in range(8)]
    keelwatch.fit(healthy, faults=examples, method=method, **options).save(folder / "model.kw")
    table = as_table(faulty(30, 0.7, seconds / 2))
    table.with_columns(pl.exclude("time").cast(pl.Float32)).write_parquet(folder / "simulated.parquet")
    found = answers(keelwatch.load(folder / "model.kw"), folder / "simulated.parquet")
    (folder / "answers.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    for name in RECIPES:
        if not (place := STORED / f"format-{FORMAT_VERSION}-{name}").exists():
            store(name, place)
