"""The false-alarm promise on real logs: fit on a few healthy missions drawn at random, and check the others.

python benchmarks/few_missions.py DATA [--draws 20]
"""

import datasets
import numpy as np
import polars as pl
from common import parser, print_table

import keelwatch

COUNTS = (1, 2, 3, 5, 10)


def healthy_missions(data):
    def healthy(runs):
        return [keelwatch.read(run.log) for run in runs if run.label == datasets.HEALTHY]

    tables = [pl.read_csv(path, separator=";", infer_schema_length=None) for path in sorted(data.glob("skab/valve1/*"))]
    return {
        "BlueBoat": [keelwatch.read(path, rate=10) for path in sorted(data.glob("blueboat/healthy/*.csv"))],
        "Haizhe": healthy(datasets.haizhe(data)),
        "SKAB valve1": [keelwatch.read(t.drop("datetime", "anomaly", "changepoint")[:500], rate=1) for t in tables],
        "CrazyPAD": healthy(run for run in datasets.crazypad(data) if run.group == "E8"),
    }


def alarmed(logs, count, draws):
    if count >= len(logs):
        return ""
    rng, verdicts, promises = np.random.default_rng(1), [], []
    for _ in range(draws):
        drawn = [logs[index] for index in rng.permutation(len(logs))]
        model = keelwatch.fit(drawn[:count])
        promises.append(model.summary.calibration.promised)
        verdicts += [model.check(log).verdict == "fault" for log in drawn[count:]]
    return f"{np.mean(verdicts):.0%} ({np.mean(promises):.0%})"


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=20)
    options = arguments.parse_args()
    rows = []
    for name, logs in healthy_missions(options.data).items():
        rows.append([f"{name}, {len(logs)} missions", *(alarmed(logs, count, options.draws) for count in COUNTS)])
    print_table("Unseen healthy missions that alarm (and what `fit` promised)", ["Training missions", *COUNTS], rows)
