"""Bringing the state of an older model file into the present format."""

import numpy as np

from keelwatch.checks.leak import LEAK
from keelwatch.logs.recording import name_key
from keelwatch.methods.residual import migration as residual
from keelwatch.support.types import State
from keelwatch.vehicle.names import names_a_leak


def migrate(state: State, version: int) -> State:
    """The same model as the present format holds it."""
    return _from_format_1(state) if version == 1 else state


def _from_format_1(state: State) -> State:
    """Format 1 knew no vehicle, and its sensor checks held each leak flag's dry reading."""
    columns = zip(state["layout"]["columns"], state["sensors"]["low"].tolist(), strict=True)
    dry = {name_key(c["name"]): low if c["role"] == "flag" else None for c, low in columns if names_a_leak(c["name"])}
    if state["summary"]["method"] == "pca-entropy":
        from keelwatch.methods.pca_entropy.migration import upgrade  # here, so that other models do not load it

        state = state | {"detector": upgrade(state["detector"])}
    if state["summary"]["method"] == "residual":
        state = state | {"detector": residual.upgrade(state["detector"], len(state["layout"]["columns"]))}
    sensors = state["sensors"] | {
        "tolerance": 1e-6 * np.fmax(abs(state["sensors"]["low"]), abs(state["sensors"]["high"]))
    }
    return state | {"sensors": sensors, "vehicle": None, "baselines": {LEAK: dry}, "durations": None}
