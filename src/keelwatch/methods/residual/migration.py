"""The default method's state in model format 1, as the present detector holds it."""

import numpy as np

from keelwatch.support.types import State


def upgrade(state: State, columns: int) -> State:
    """Format 1 had fixed settings, in rows, and neither a one-step model nor a check of gain."""
    commands, links, limits = state["commands"], state["links"], state["limits"]
    targets = state["weights"].shape[1]
    design = {
        "settings": {
            "lags": (1, 4, 16, 64),
            "drift": 16,
            "past_rows": 0,
            "bands_per_octave": 1,
            "extrapolation": 0,
            "gap_weight": 1,
        },
        "commands": commands | {"steers": np.full(len(commands["neutral"]), -1)},
        "centre": np.zeros(targets),
        "scale": np.ones(targets),
        "spans": np.zeros(columns),
    }
    settings = {
        "spans": (3, 12, 64)[: len(limits["statistics"]) // 2 - 1],
        "release": 1.5,
        "spread_span": 24,
        "effect_span": 300,
    }
    return {
        "settings": settings,
        "design": design,
        "weights": {"free_run": state["weights"], "one_step": None},
        "scales": links | {"band": state["band"], "one_step": None, "movement": None},
        "limits": {"statistics": limits["statistics"], "effect": limits["effect"], "agreement": limits["together"]},
        "procedure": None,
        "energy": limits["usual_energy"],
    }
