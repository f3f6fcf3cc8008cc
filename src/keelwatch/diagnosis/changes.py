"""The evidence for a named fault, in a user's terms: which channels moved, which way and by how much."""

import numpy as np

from keelwatch.diagnosis.features import JITTER, MEAN, QUANTILE, RELATION, SPREAD, STEP, STRETCH
from keelwatch.diagnosis.series import BAND, LEVEL, LINK, RESIDUAL, VIBRATION, catalogue
from keelwatch.diagnosis.view import View
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats
from keelwatch.support.words import duration, quantity
from keelwatch.vehicle.roles import Role

_MOST_CHANNELS = 3
_CLARITY = {MEAN: 6.0, QUANTILE: 2.0, SPREAD: 2.0, STRETCH: 1.5, STEP: 1.0, JITTER: 1.0, RELATION: 0.5}
"""Of two features that tell about as much, the one that is easier to picture is quoted."""
_AGAINST = {LEVEL: "when healthy", RESIDUAL: "the commands explain", LINK: "the other channels explain"}


def changes(view: View, described: Floats, label: int) -> str:
    """What these windows share with a fault's examples and not with healthy missions, most telling first."""
    classifier = view.classifier
    chosen, support = classifier.chosen, classifier.support(described, label).mean(axis=0)
    totals = np.bincount(view.columns, support)
    clear = support * [_CLARITY[kind] for kind in view.features.meaning[0, chosen]]
    scaling = classifier.scaling
    healthy = scaling.centre[chosen] + classifier.means[0, chosen] * np.minimum(scaling.scale[chosen], 1e30)
    change = filled(moments(described)[0][chosen] - healthy)
    phrases = []
    for column in np.argsort(-totals, kind="stable")[:_MOST_CHANNELS]:
        if totals[column] >= 0.25 * totals.max():
            best = np.where(view.columns == column, clear, -1).argmax()
            phrases.append(_phrase(view, chosen[best], change[best]))
    return "; ".join(phrases)


def _phrase(view: View, feature: int, change: float) -> str:
    recipe = view.features.recipe
    layout, series = recipe.layout, catalogue(recipe.layout)
    kind, one, other, row = view.features.meaning[:, feature]
    column, partner = series.column[one], series.column[other] if kind == RELATION else series.partner[one]
    name, unit = layout.names[column], layout.columns[column].unit
    when = f" about {duration(row * layout.step)} in" if kind in (STRETCH, STEP, JITTER) else ""
    if partner != column:
        return f"{name} followed {layout.names[partner]} differently"
    if kind in (SPREAD, JITTER):
        subject = f"the vibration of {name}" if series.kind[one] == VIBRATION else name
        return f"{subject} fluctuated {_times(change)} as when healthy{when}"
    if series.kind[one] in (VIBRATION, BAND):
        band = " at {:.3g} to {:.3g} Hz".format(*series.band[one]) if series.kind[one] == BAND else ""
        return f"{name} oscillated {_times(change)} as when healthy{band}{when}"
    size = abs(change) * recipe.scale[column]
    if layout.columns[column].role is Role.ANGLE:
        name, size, unit = f"the rate of {name}", size / layout.step, f"{unit}/s" if unit else "a second"
    amount, against = quantity(float(f"{size:.2g}"), unit), _AGAINST[series.kind[one]]
    if kind == STEP:
        return f"{name} moved {amount} further {'up' if change > 0 else 'down'} than {against}{when}"
    return f"{name} was {amount} {'higher' if change > 0 else 'lower'} than {against}{when}"


def _times(log_ratio: float) -> str:
    ratio = np.exp(log_ratio)
    return f"{float(f'{ratio:.3g}'):g} times as much" if ratio >= 1 else f"{ratio:.0%} as much"
