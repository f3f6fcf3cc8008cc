"""What each of the default method's settings earns: the detection figures with that one neutralised.

python benchmarks/ablation.py DATA
"""

from unittest.mock import patch

import detection
from common import parser, print_table

from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.methods import residual
from keelwatch.methods.residual.settings import Settings
from keelwatch.methods.residual.training import fit_with

SETS = ("blueboat", "alfa", "haizhe", "skab", "tep", "seaexplorer")
NEUTRAL = {
    "Defaults": {},
    "No one-step model": {"past_rows": 0},
    "No random features": {"mixtures": 0},
    "No lags over 0.4 s": {"lags": (0.1, 0.4)},
    "No widening outside the trained commands": {"extrapolation": 0.0},
    "No release of long averages": {"release": 1e9},
    "No shrinkage": {"shrinkage": 1e-6},
    "One-step errors not clipped": {"one_step_clip": 1e9},
    "No limit for three targets at once": {"agreement": (1.0, 1.0)},
    "No check of gain": {"least_gain_loss": 1e9},
    "Scaled by the highest peak": {"usual_peak": 1.0},
    "No least scale": {"least_peak": 1e-3},
    "No slack for slow channels": {"slow_slack": 1.0, "lone_level_slack": 1.0},
    "One tail for all families": {"brief_tail": 2.0, "one_step_tail": 2.0, "procedure_tail": 2.0},
    "Procedures not judged as a whole": {"procedure_tail": 100.0},
}


def figures(data, changes):
    def settings(kind):
        return kind(**{name: value for name, value in changes.items() if hasattr(kind, name)})

    with patch.object(residual, "fit", lambda each: fit_with(each, settings(Settings), settings(ExpectationSettings))):
        found = [detection.PROTOCOLS[name](data, detection.keelwatch_detector) for name in SETS]
    return [", ".join(figure.partition(" of ")[0] for figure in each.values()) for each in found]


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data
    print_table("Ablation", ["", *SETS], ([label, *figures(folder, changes)] for label, changes in NEUTRAL.items()))
