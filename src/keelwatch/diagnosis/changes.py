"""The evidence for a named fault, in a user's terms: which channels moved, which way and by how much."""

import numpy as np

from keelwatch.diagnosis.catalogue import BAND, CROSS_RESIDUAL, LEVEL, RESIDUAL, VIBRATION, catalogue
from keelwatch.diagnosis.features import MEAN, QUANTILE, RELATION, ROUGHNESS, SEGMENT, SPREAD, STEP
from keelwatch.diagnosis.view import View
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import duration, quantity
from keelwatch.vehicle.roles import Role

_MOST_CHANNELS = 3
_LEAST_SUPPORT = 0.25
"""A channel with less than this share of the first one's support is not mentioned."""
_CLARITY = {MEAN: 6.0, QUANTILE: 2.0, SPREAD: 2.0, SEGMENT: 1.5, STEP: 1.0, ROUGHNESS: 1.0, RELATION: 0.5}
"""Of two features that tell about as much, the one that is easier to picture is quoted."""
_AGAINST = {LEVEL: "when healthy", RESIDUAL: "the commands explain", CROSS_RESIDUAL: "the other channels explain"}


def shared_changes(view: View, windows: Floats, label: int) -> str:
    """What these windows share with a fault's examples and not with healthy missions, the strongest first."""
    selected, support = view.classifier.selected, view.classifier.support(windows, label).mean(axis=0)
    totals = np.bincount(view.columns, support)
    clear = support * [_CLARITY[kind] for kind in view.features.meaning[0, selected]]
    phrases = []
    for column in np.argsort(-totals, kind="stable")[:_MOST_CHANNELS]:
        if totals[column] >= _LEAST_SUPPORT * totals.max():
            phrases.append(_phrase(view, windows, selected[np.where(view.columns == column, clear, -1).argmax()]))
    return "; ".join(phrases)


def contradiction(view: View, windows: Floats, contrary: Ints) -> str:
    """How the first of the contrary features moved. Any other is quoted before a cross-residual, which is obscure."""
    is_obscure = catalogue(view.features.baseline.layout).kind[view.features.meaning[1, contrary]] == CROSS_RESIDUAL
    return _phrase(view, windows, contrary[is_obscure.argmin()])


def _phrase(view: View, windows: Floats, feature: int) -> str:
    baseline, scaler = view.features.baseline, view.classifier.scaler
    healthy = scaler.mean[feature] + view.classifier.means[0, feature] * min(scaler.deviation[feature], 1e30)
    change = float(filled(moments(windows[:, feature])[0] - healthy))
    layout, series = baseline.layout, catalogue(baseline.layout)
    kind, one, other, row = view.features.meaning[:, feature]
    column, partner = series.column[one], series.column[other] if kind == RELATION else series.partner[one]
    name, unit = layout.names[column], layout.columns[column].unit
    when = f" about {duration(row * layout.step)} in" if kind in (SEGMENT, STEP, ROUGHNESS) else ""
    if partner != column:
        return f"{name} followed {layout.names[partner]} differently"
    if kind in (SPREAD, ROUGHNESS):
        subject = f"the vibration of {name}" if series.kind[one] == VIBRATION else name
        return f"{subject} fluctuated {_times(change)} as when healthy{when}"
    if series.kind[one] in (VIBRATION, BAND):
        band = " at {:.3g} to {:.3g} Hz".format(*series.band[one]) if series.kind[one] == BAND else ""
        return f"{name} oscillated {_times(change)} as when healthy{band}{when}"
    size = abs(change) * baseline.deviation[column]
    if layout.columns[column].role is Role.ANGLE:
        name, size, unit = f"the rate of {name}", size / layout.step, f"{unit}/s" if unit else "a second"
    amount, against = quantity(float(f"{size:.2g}"), unit), _AGAINST[series.kind[one]]
    if kind == STEP:
        return f"{name} moved {amount} further {'up' if change > 0 else 'down'} than {against}{when}"
    return f"{name} was {amount} {'higher' if change > 0 else 'lower'} than {against}{when}"


def _times(log_ratio: float) -> str:
    ratio = np.exp(log_ratio)
    return f"{float(f'{ratio:.3g}'):g} times as much" if ratio >= 1 else f"{ratio:.0%} as much"
