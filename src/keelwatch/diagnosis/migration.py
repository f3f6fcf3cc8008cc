"""What format 1 stored to name faults, as the present `Namer` holds it."""

from dataclasses import asdict

import numpy as np

from keelwatch.diagnosis.catalogue import BAND, catalogue
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.series import Baseline, least_amplitudes
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.expectation.commands import Commands
from keelwatch.expectation.free_run import FAR, static_curves
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, State
from keelwatch.vehicle.roles import Role

_LAGS = (1, 3, 10, 30)
_SETTINGS = DiagnosisSettings(largest_z=6.0, averaged_windows=3, release_margin=0.25)
"""Those on which a fitted model's answers depend. Format 1 had them fixed."""
_ANGLE_LIMIT = 75.0
"""Format 1 kept no held-out angles, so a name is refused only if the evidence points almost at right angles to it."""
_CURVES = 9
"""Saturating curves for each command. Their sum follows a cubic to a millionth of its range."""


def upgrade(state: State, layout: Layout) -> State:
    """The same classifiers, on the same series."""
    baseline = _baseline(state["recipe"], layout)
    views = {name: _view(view, baseline) for name, view in state["views"].items()}
    return {"faults": state["faults"], "settings": asdict(_SETTINGS), "baseline": baseline.state(), "views": views}


def _baseline(old: State, layout: Layout) -> Baseline:
    """Format 1 regressed on lagged cubics of the commands. Each cubic is written in the free run's own curves."""
    columns = layout.having(Role.COMMAND)
    count, neutral, (lowest, highest) = len(columns), old["centre"][columns], old["reach"]
    # The free run trusts a margin of `FAR` on each side of a command's range, and format 1 stored its outer ends.
    span = (highest - lowest) / (1 + 2 * FAR)
    low, high = (neutral + end * old["scale"][columns] for end in (lowest + FAR * span, highest - FAR * span))
    offsets = np.linspace(-1.5, 1.5, _CURVES) - ((lowest + highest) / 2 / span)[:, None]
    mixing = np.vstack([np.repeat(np.eye(count), _CURVES, axis=1), offsets.ravel()]) / 2
    commands = Commands(neutral, low, high, np.full(count, -1), mixing, np.zeros((0, count), dtype=bool))

    # Shape (curves + 1, 3, commands): each command's first three powers as a sum of its curves and a constant.
    powers = np.zeros((count * (3 + _CURVES) + 1, 3, count))
    values = np.linspace(lowest, highest, 200)
    curves = np.hstack([static_curves(values / span, mixing), np.ones((len(values), 1))])
    for command, scaled in enumerate((values / np.abs(old["reach"]).max(axis=0)).T):
        own = np.r_[3 * count + command * _CURVES + np.arange(_CURVES), -1]
        powers[own, :, command] = np.linalg.lstsq(curves[:, own], scaled[:, None] ** [1, 2, 3])[0]
    constant, slopes = old["weights"][0], old["weights"][1:]
    by_lag = powers.reshape(len(powers), -1) @ slopes.reshape(len(_LAGS), 3 * count, len(constant))
    weights = np.vstack([*by_lag[:, :-1], constant + by_lag[:, -1].sum(axis=0)])
    least = least_amplitudes(layout, old["scale"]) * np.exp(_band_shifts(layout)[catalogue(layout).amplitudes])
    return Baseline(layout, old["centre"], old["scale"], old["offset"], least, commands, _LAGS, weights, old["unmix"])


def _view(old: State, baseline: Baseline) -> State:
    shift = _band_shifts(baseline.layout)[Features(baseline, old["rows"], old["timed"]).meaning[1]]
    classifier = old["classifier"]
    members = [
        {
            "family": member["family"],
            "nuisance": member["conditions"],
            "selected": member["chosen"],
            "weights": member["weight"],
            "scaler": _scaler(member["scaling"], 0.0),
            "points": member["points"],
            "coefficients": member["votes"],
            "relevance": member["say"],
        }
        for member in classifier["members"]
    ]
    return {
        "rows": old["rows"],
        "timed": old["timed"],
        "classifier": classifier | {"scaler": _scaler(classifier["scaling"], shift), "members": members},
        "offsets": old["boost"],
        "temperature": 1 / old["sharpness"],
        "limits": np.r_[np.inf, old["strangest"], _ANGLE_LIMIT],
        "severities": [gauge and _severity(gauge, shift) for gauge in old["gauges"]],
    }


def _band_shifts(layout: Layout) -> Floats:
    """Per series: format 1 took a taper of n samples to have the power of n + 1, which shifts a band's logarithm."""
    series = catalogue(layout)
    samples = np.array([max(column.wave, 1) for column in layout.columns])[series.column]
    return np.where(series.kind == BAND, np.log(samples / (samples + 1)) / 2, 0.0)


def _scaler(old: State, shift: Floats | float) -> State:
    return {"mean": old["centre"] + shift, "deviation": old["scale"], "low": old["low"], "high": old["high"]}


def _severity(old: State, shift: Floats) -> State:
    line = old["line"]
    regression = {
        "selected": line["chosen"],
        "scaler": _scaler(line["scaling"], shift[line["chosen"]]),
        "slopes": line["slopes"],
        "intercept": line["intercept"],
    }
    ends = {"mildest": old["mildest"], "worst": old["worst"]}
    return {"regression": regression, "margin": old["margin"], "window_margin": old["scatter"], **ends}
