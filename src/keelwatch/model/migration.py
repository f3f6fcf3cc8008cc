"""Bringing the state of an older model file into the present format."""

import numpy as np

from keelwatch.checks.leak import LEAK
from keelwatch.logs.recording import name_key
from keelwatch.methods.residual import migration as residual
from keelwatch.signals.layout import Layout
from keelwatch.support.types import State
from keelwatch.vehicle.names import names_a_leak


def migrate(state: State, version: int) -> State:
    """The same model as the present format holds it."""
    return _from_format_1(state) if version == 1 else state


def _from_format_1(state: State) -> State:
    """Format 1 knew no vehicle, and its sensor checks held each leak flag's dry reading."""
    columns, sensors = state["layout"]["columns"], state["sensors"]
    dry = {
        name_key(column["name"]): low if column["role"] == "flag" else None
        for column, low in zip(columns, sensors["low"].tolist(), strict=True)
        if names_a_leak(column["name"])
    }
    return state | {
        "detector": _detector(state["summary"]["method"], state["detector"], len(columns)),
        "sensors": sensors | {"tolerance": 1e-6 * np.fmax(np.abs(sensors["low"]), np.abs(sensors["high"]))},
        "namer": state["namer"] and _namer(state["namer"], state["layout"]),
        "hints": state["hints"] | {"unbalance": np.full(len(columns), np.nan)},
        "vehicle": None,
        "baselines": {LEAK: dry},
        "openings": None,
    }


def _detector(method: str, state: State, columns: int) -> State:
    if method == "pca-entropy":
        from keelwatch.methods.pca_entropy.migration import upgrade  # here, so that other models do not load it

        return upgrade(state)
    if method == "gan-lenet":
        return state | {"guard": residual.upgrade(state["guard"], columns)}
    return residual.upgrade(state, columns)


def _namer(state: State, layout: State) -> State:
    from keelwatch.diagnosis.migration import upgrade  # here, so that a model without examples opens sooner

    return upgrade(state, Layout.from_state(layout))
