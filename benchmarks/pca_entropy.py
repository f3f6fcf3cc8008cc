"""The pca-entropy method on simulated runs: the paper's tables, trials and speed."""

from collections import Counter
from dataclasses import replace

import numpy as np
from common import best_time, parser, print_table
from thruster_paper import MEANS, TABLE_2, TABLE_3, plain

import keelwatch
from keelwatch.methods.pca_entropy.channels import CHAIN
from keelwatch.methods.pca_entropy.rules import TABLE_4
from keelwatch.signals.align import align
from keelwatch.simulate.tank import PAPER_FAULTS, thruster

VARIANTS = {
    "default": {},
    "default, healthy runs only": {"faults": None},
    "paper": {"preset": "paper"},
}


def simulated(condition, case, seed, **options):
    return thruster(seed=seed, case=case, fault=None if condition == "healthy" else condition, **options)


def runs(make, case, healthy, faulty, first):
    """Labelled runs, made on demand. No two share a seed."""
    for place, condition in enumerate(TABLE_2):
        for number in range(faulty if place else healthy):
            yield condition, make(condition, case, first + 1000 * place + number)


def fit_all(labelled, variants=VARIANTS):
    faults = {}
    for label, log in labelled:
        faults.setdefault(label, []).append(log)
    healthy = faults.pop("healthy")
    return {
        name: keelwatch.fit(healthy, method="pca-entropy", **{"faults": faults} | VARIANTS[name]) for name in variants
    }


def tables():
    model = keelwatch.fit(
        [thruster(seed=seed, case=1 + seed % 2) for seed in range(10)], method="pca-entropy", preset="paper"
    )
    means, entropies, leaders, errors = [], [], [], []
    for condition in TABLE_2:
        found = []
        for case in (1, 2):
            logs = [simulated(condition, case, 100 + seed) for seed in range(20)]
            *printed, low, high = TABLE_2[condition][case - 1]
            ours = [np.mean([log.channels[name].values for log in logs]) for name in MEANS]
            shaking = np.array([log.channels["vibration"].values for log in logs])
            ours.append(np.ptp(shaking, axis=1).mean())
            printed.append(high - low)
            errors.append(np.divide(ours, printed) - 1)
            cells = (f"{a:.4g} / {b:.4g} ({error:+.1%})" for a, b, error in zip(ours, printed, errors[-1], strict=True))
            means.append([condition, case, *cells])
            symptoms = [model.detector.symptoms(model.detector.profile(align(log, model.layout))) for log in logs]
            bits, paper = [one.entropy for one in symptoms], TABLE_3[condition][case - 1]
            entropies.append([condition, case, min(bits), max(bits), np.mean(bits), paper, np.mean(bits) - paper])
            found += [one.leaders for one in symptoms]
        leaders.append([Counter(place).most_common(1)[0][0] for place in zip(*found, strict=True)])
    headers = ["Condition", "Case", "Battery, V", "Input, V", "Current, A", "RPM", "Vibration range, g"]
    print_table("Table 2: simulated / printed", headers, means)
    worst = np.abs(errors).max(axis=0)
    print(f"\nLargest difference: {worst[:4].max():.1%} in a mean, {worst[4]:.1%} in a vibration range.")
    rows = [[c, k, f"{a:.2f} to {b:.2f}", f"{m:.2f}", f"{p:.2f}", f"{d:+.2f}"] for c, k, a, b, m, p, d in entropies]
    print_table("Table 3: entropy in bits", ["Condition", "Case", "Range", "Mean", "Printed", "Difference"], rows)
    print(f"\nRoot-mean-square difference: {np.sqrt(np.mean([row[-1] ** 2 for row in entropies])):.2f} bits.")
    rows = [
        [condition, *(a if a in b.split() else f"**{a}** (printed: {b})" for a, b in zip(ours, printed, strict=True))]
        for (condition, printed), ours in zip(TABLE_4.items(), leaders, strict=True)
    ]
    print_table("Table 4: each component's usual dominant channel", ["Condition", "PC1", "PC2", "PC3"], rows)
    print(f"\n{sum('*' not in cell for row in rows for cell in row[1:])} of 21 cells agree.")


def score(models, labelled):
    """For each model: faults detected, healthy runs alarmed, balanced accuracy, and the commonest mistake."""
    outcomes = {name: [] for name in models}
    for label, log in labelled:
        for name, model in models.items():
            outcomes[name].append((label, model.check(log).verdict, model.diagnose(log).label))
    for name, seen in outcomes.items():
        detected = [verdict == "fault" for label, verdict, _ in seen if label != "healthy"]
        alarmed = [verdict != "healthy" for label, verdict, _ in seen if label == "healthy"]
        wrong = Counter((label, named) for label, _, named in seen if label != named).most_common(1)
        mistake = "".join(f"{label} as {named} ({times})" for (label, named), times in wrong)
        named = balanced([(label, named) for label, _, named in seen])
        yield [
            name,
            f"{sum(detected)} of {len(detected)}",
            f"{sum(alarmed)} of {len(alarmed)}",
            f"{named:.1%}",
            mistake,
        ]


def balanced(pairs):
    return np.mean([np.mean([named == label for label, named in pairs if label == kind]) for kind in dict(pairs)])


def trials():
    def throttled(*arguments):
        return simulated(*arguments, vary_throttle=True)

    rows, delays = [], []
    for title, make, trained, tested, healthy, faulty in (
        ("Simulated, Case 1 to 2", simulated, 1, 2, 100, 20),
        ("Simulated, Case 2 to 1", simulated, 2, 1, 100, 20),
        ("Changing throttle, Case 1 to 2", throttled, 1, 2, 100, 10),
        ("Plain Table 2, Case 1 to 2", plain, 1, 2, 10, 10),
    ):
        models = fit_all(runs(make, trained, 20, 5, 10_000))
        rows += [[title, *row] for row in score(models, runs(make, tested, healthy, faulty, 20_000))]
        if make is simulated and trained == 1:
            delays = [[name, *onsets(model)] for name, model in models.items()]
    headers = ["Trial", "Preset", "Faults detected", "Healthy runs alarmed", "Named rightly", "Commonest mistake"]
    print_table("Trained at one battery voltage, tested at the other", headers, rows)
    print_table("Longest delay after a mid-run onset, of five runs", ["Preset", *PAPER_FAULTS], delays)


def onsets(model):
    for fault in PAPER_FAULTS:
        delays = []
        for seed, onset in enumerate((5.03, 7.5, 10.0, 12.26, 14.9), 30_000):
            timeline = model.check(thruster(seed=seed, case=2, fault=fault, onset=onset)).timeline
            delays.append(min(timeline.time[timeline.alarm & (timeline.time >= onset)], default=np.inf) - onset)
        yield f"{max(delays):.1f} s"


def speed():
    def four(*arguments, **options):
        log = simulated(*arguments, **options)
        return replace(log, channels={name: log.channels[name] for name in CHAIN})

    model, rows = fit_all(runs(four, 1, 20, 5, 10_000), ["default"])["default"], []
    for condition, duration in (("healthy", 20), ("net", 20), ("healthy", 1200), ("net", 1200)):
        log = four(condition, 2, 40_000, duration=duration)
        seconds = best_time(lambda log=log: model.check(log), 20 if duration == 20 else 3)
        rows.append([condition, f"{duration} s", f"{1000 * seconds:.1f} ms", f"1/{duration / seconds:,.0f}"])
    print_table("Checking four channels at 1 kHz, in process", ["Run", "Length", "Time", "Share of its length"], rows)


if __name__ == "__main__":
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--only", choices=("tables", "trials", "speed"), help="print one part")
    options = arguments.parse_args()
    for part in (tables, trials, speed):
        if options.only in (None, part.__name__):
            part()
