"""What each setting of diagnosis earns: the figures with it switched off. The detector takes no part.

python benchmarks/diagnosis_settings.py DATA [--only weight_power,largest_z]
"""

from dataclasses import replace

import diagnosis_tasks
import numpy as np
from common import parser, print_table
from datasets import HEALTHY
from diagnosis import balanced_accuracy, likeliest

OFF = {
    "selected_features": 10_000,
    "weight_power": 1,
    "redundancy_power": 100_000,
    "kernel_ridge": 1e-6,
    "examples_per_direction": 10_000,
    "fault_share": 1,
    "healthy_quantile": 0,
    "known_share": 1,
    "least_pattern_limit": 0,
    "gross_factor": 1e9,
    "angle_margin": 0,
    "least_angle_limit": 0,
    "largest_z": 1e9,
    "size_variation": 0,
    "prior_variance": 0,
    "severity_ridge": 1e-6,
    "clear_effect": 0,
    "most_rescaling": 1,
}


def judged(splits, settings):
    return [
        (split, run, found) for split in splits for run, found in zip(split.test, split.findings(settings), strict=True)
    ]


def naming(tasks, settings):
    """The mean over the tasks of the balanced accuracy, and of the share of right labels."""
    figures = []
    for splits in tasks.values():
        _, runs, findings = zip(*judged(splits, settings), strict=True)
        right = np.mean([run.label == found.label for run, found in zip(runs, findings, strict=True)])
        figures.append((balanced_accuracy(runs, list(map(likeliest, findings))), right))
    return [f"{figure:.3f}" for figure in np.mean(figures, axis=0)]


def unknown(splits, settings):
    """The shares of new faults, and of known classes, that are called unknown."""
    cases = [(run.label in (HEALTHY, *split.faults), found.label) for split, run, found in judged(splits, settings)]
    new, known = (np.mean([label == "unknown" for seen, label in cases if seen == wanted]) for wanted in (False, True))
    return f"{new:.0%}, {known:.0%}"


def severity_error(splits, settings):
    return f"{np.mean([abs((found.severity or 0) - run.severity) for _, run, found in judged(splits, settings)]):.3f}"


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", type=lambda text: text.split(","), default=OFF)
    options = arguments.parse_args()
    tasks, cuts = diagnosis_tasks.naming_tasks(options.data), diagnosis_tasks.cut_task(options.data)
    tasks["Haizhe 2"] = tasks["Haizhe 2"][::2]  # the slowest tasks are thinned, since each setting runs them all
    tasks |= {
        part: [replace(tasks[part][0], test=tasks[part][0].test[::3])] for part in ("Valve", "Pump", "Accumulator")
    }
    boat = diagnosis_tasks.simulated_boat()
    open_sets = list(map(diagnosis_tasks.leaving_out, (tasks["Haizhe 10"], tasks["Valve"] + tasks["Pump"], boat)))

    def row(name, settings):
        unknowns = [unknown(splits, settings) for splits in open_sets]
        return name, *naming(tasks, settings), *unknowns, *(severity_error(each, settings) for each in (cuts, boat[1:]))

    defaults = diagnosis_tasks.DEFAULTS
    changed = {f"`{name}`": replace(defaults, **{name: OFF[name]}) for name in options.only}
    headers = "Off", "Accuracy", "Right label", "Haizhe", "Hydraulic", "Boat", "Cut, mm", "Boat severity"
    print_table("Settings", headers, (row(*pair) for pair in ({"None": defaults} | changed).items()))


if __name__ == "__main__":
    main()
