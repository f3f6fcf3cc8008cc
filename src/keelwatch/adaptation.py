"""`adapt`: carrying a model over to a sister vehicle, or to its own vehicle after a change, on a few missions."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from keelwatch.alarms.mismatch import mismatch
from keelwatch.checks import learn_baselines
from keelwatch.checks.signals import sample
from keelwatch.errors import FitError, UsageError
from keelwatch.examples import read_missions
from keelwatch.logs import Source
from keelwatch.logs.recording import Recording
from keelwatch.methods.base import Training
from keelwatch.methods.residual.adaptation import regression_sums, rescaled, targets_of, widened
from keelwatch.methods.residual.detector import ResidualDetector
from keelwatch.methods.sensors import SensorChecks
from keelwatch.model.checker import VehicleSource
from keelwatch.model.model import Model
from keelwatch.signals.align import align
from keelwatch.signals.fingerprint import fingerprint, opening
from keelwatch.signals.frames import Frames, has_data
from keelwatch.support.types import Bools, Progress, no_progress
from keelwatch.support.words import count, listing
from keelwatch.vehicle.file import load_vehicle
from keelwatch.vehicle.translation import translate

_MARGIN = 1.3
"""The limits lie this far above what a mission showed, since mission peaks vary by about 30%."""
_SISTER_MARGIN = 1.5
"""The same where nothing else is known of the vehicle. The highest of three peaks is often a low one."""


def adapt(
    model: Model, healthy: Iterable[Source] | Source, *, vehicle: VehicleSource = None, progress: Progress = no_progress
) -> Model:
    """A model for a sister vehicle, from two or three of its healthy missions.

    Each channel gets its own gain and offset, and limits are widened where the sister's missions need it. The shape
    of the responses, which takes many missions to learn, and any known faults come from `model`.

    Args:
        model: Of a vehicle of the same build that logs the same channels, fitted with the default method.
        healthy: The sister's logs.
        vehicle: The sister's vehicle file, if it needs another than the model's.
        progress: Called with a stage and its share done.

    >>> from keelwatch import fit
    >>> from keelwatch.simulate import boat
    >>> sister = adapt(fit([boat(seed=seed) for seed in range(6)]), [boat(seed=seed) for seed in (10, 11, 12)])
    >>> sister.check(boat(seed=99, fault="thrust-loss")).verdict
    'fault'
    """
    model = replace(model, vehicle=load_vehicle(vehicle) or model.vehicle)
    logs = [span.cut() for span in read_missions(healthy, None, model.options, progress).healthy]
    if len(logs) < 2:
        raise FitError("One mission cannot show how a sister's missions differ. Give two or three.")
    missions, everything = _aligned(model, logs), np.ones(len(model.layout.names), dtype=bool)
    adapted = _adjusted(model, missions, everything, rescale=True, effect=True, margin=_SISTER_MARGIN)
    signals = [each for log in logs if (each := sample(translate(log, model.vehicle), model.layout.step))]
    calibration = replace(
        model.summary.calibration,
        missions=[log.name for log in logs],
        peaks=[1 / _SISTER_MARGIN] * len(logs),
        seconds=sum(int(np.count_nonzero(has_data(each, model.layout))) for each in missions) * model.layout.step,
        per="mission",
        requested=1 / (len(logs) + 1),
        promised=1 / (len(logs) + 1),
        suspects=[],
    )
    note = f"Adapted from a sister vehicle's model on {count(len(logs), 'mission')}. {widening(model, adapted)}"
    return replace(
        adapted,
        summary=replace(model.summary, calibration=calibration, notes=[note]),
        sensors=_tolerant(model, missions, everything),
        baselines=learn_baselines(signals),
        shortest=min(model.shortest, *(int(np.count_nonzero(~mission.idle)) for mission in missions)),
        fingerprints=[*model.fingerprints, *map(fingerprint, missions)],
        openings=model.openings and [*model.openings, *map(opening, missions)],
    )


def rebase(model: Model, logs: Sequence[Recording], channels: Collection[str]) -> Model:
    """The model with a new gain and offset for some channels, as after a payload. It judges the others as before."""
    return _adjusted(model, _aligned(model, logs), np.isin(model.layout.names, list(channels)), rescale=True)


def tolerate(model: Model, log: Recording, channels: Collection[str]) -> Model:
    """The model with the limits of some channels widened, until what this mission shows in them does not alarm."""
    missions, columns = _aligned(model, [log]), np.isin(model.layout.names, list(channels))
    return replace(_adjusted(model, missions, columns, effect=True), sensors=_tolerant(model, missions, columns))


def widening(before: Model, after: Model) -> str:
    """What an adjustment costs in sensitivity, as a sentence."""
    old, new, names = _detector(before), _detector(after), np.array(before.layout.names)
    finite = np.isfinite(old.limits.statistics)
    ratios = np.divide(new.limits.statistics, old.limits.statistics, out=np.ones(finite.shape), where=finite).max(
        axis=0
    )
    factors = {str(name): ratios[targets_of(old, names == name)].max(initial=1) for name in names}
    factors["a weak actuator"] = new.limits.effect / old.limits.effect
    factors["three channels at once"] = new.limits.agreement / old.limits.agreement
    if old.procedure and new.procedure:
        factors["the run as a whole"] = new.procedure.limit / old.procedure.limit
    for runs in ("stuck_rows", "silent_rows"):
        was, now = getattr(before.sensors, runs), getattr(after.sensors, runs)
        longer = np.flatnonzero(now > was)
        factors |= {f"{names[i]} being {runs.removesuffix('_rows')}": now[i] / was[i] for i in longer}
    wider = sorted(((factor, name) for name, factor in factors.items() if factor >= 1.05), reverse=True)
    if not wider:
        return "No limit had to be widened."
    return f"Limits were widened: {listing((f'up to {factor:.1f} times for {name}' for factor, name in wider), 6)}."


def _detector(model: Model) -> ResidualDetector:
    if not isinstance(model.detector, ResidualDetector):
        raise UsageError(f"A {model.summary.method} model cannot be adapted. Fit it with the default method.")
    return model.detector


def _aligned(model: Model, logs: Sequence[Recording]) -> list[Frames]:
    missions = []
    for log in (translate(each, model.vehicle).log for each in logs):
        missions.append(align(log, model.layout))
        problem = mismatch(log, model.layout, model.summary.roles)
        if problem or not has_data(missions[-1], model.layout).any():
            cause = problem or "It has no armed running in the model's channels."
            raise FitError(f"The model cannot be adapted on {log.name}. {cause} Leave it out, or fit a new model.")
    return missions


def _adjusted(
    model: Model,
    missions: Sequence[Frames],
    columns: Bools,
    *,
    rescale: bool = False,
    effect: bool = False,
    margin: float = _MARGIN,
) -> Model:
    """Each mission sets the limits under gains and offsets that it had no part in, unless it is the only one."""
    detector = _detector(model)
    touched, trials = targets_of(detector, columns), [(detector, mission) for mission in missions]
    if rescale:
        sums = np.array([regression_sums(detector, mission) for mission in missions])
        others = sums.sum(axis=0) - sums if len(missions) > 1 else sums
        trials = [(rescaled(detector, own, touched), mission) for own, mission in zip(others, missions, strict=True)]
        detector = rescaled(detector, sums.sum(axis=0), touched)
    highest = model.summary.calibration.thresholds["method"] / margin
    return replace(model, detector=widened(detector, trials, touched, highest, effect=effect), sensitivity=None)


def _tolerant(model: Model, missions: Sequence[Frames], columns: Bools) -> SensorChecks:
    """The sensor checks, with room in some columns for the ranges and the still spells of these missions."""
    old, new = model.sensors, SensorChecks.fit(Training(model.layout, missions))
    wider = {"stuck_rows": np.fmax, "silent_rows": np.fmax, "low": np.fmin, "high": np.fmax}
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in wider}
    return replace(old, **{name: np.where(columns, wider[name](*pair), pair[0]) for name, pair in pairs.items()})
