"""`fit`: from healthy logs, and any examples of faults, to a model."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from keelwatch.alarms.calibration import Budget, calibrate
from keelwatch.alarms.coverage import FEWEST_ROWS
from keelwatch.diagnosis.advice import checked_advice
from keelwatch.errors import FitError
from keelwatch.examples import Example
from keelwatch.logs import Source, find_logs, read_with
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.methods import method_named
from keelwatch.methods.base import Case, Training
from keelwatch.methods.sensors import SensorChecks
from keelwatch.model import Model
from keelwatch.signals.align import align
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout, plan_layout
from keelwatch.signals.roles import JUDGED, Role, assign_roles
from keelwatch.signals.survey import survey
from keelwatch.summary import Summary
from keelwatch.types import Floats, Progress, no_progress
from keelwatch.words import listing

Faults = Mapping[str, Source] | Iterable[Example] | None


def fit(
    healthy: Iterable[Source] | Source,
    *,
    faults: Faults = None,
    method: str = "residual",
    commands: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    advice: Mapping[str, str] | None = None,
    false_alarms_per_mission: float | None = None,
    false_alarms_per_hour: float | None = None,
    seed: int = 0,
    rate: float | None = None,
    time: str | None = None,
    time_unit: str | None = None,
    channels: Sequence[str] | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Model:
    """Learn what healthy looks like.

    Args:
        healthy: Logs of healthy missions, one per mission: paths, recordings or frames.
        faults: Logs by the name of their fault, or a list of `Example`.
        method: "residual", "gan-lenet" or "pca-entropy".
        commands: Names or globs of the command channels. They are inferred if left out.
        ignore: Names or globs of channels to leave out.
        roles: Roles by name or glob, overruling the inferred ones.
        advice: "continue", "repair" or "return", by the name of a fault.
        false_alarms_per_mission: The share of healthy missions that may alarm; 0.05 by default.
        false_alarms_per_hour: A budget by time, in its place.
        seed: Seeds every random choice.
        rate, time, time_unit, channels: As for `read`. The model remembers them.
        progress: Called with a stage and its share done.
        options: The method's own, such as `preset="paper"`.

    >>> from keelwatch.simulate import boat
    >>> fit([boat(seed=seed) for seed in range(5)]).summary.roles["throttle_left"]
    'command'
    """
    budget = Budget(false_alarms_per_mission, false_alarms_per_hour)
    implementation, actions = method_named(method), checked_advice(advice or {})
    reading = ReadOptions(rate=rate, time=time, time_unit=time_unit, channels=_globs(channels))
    data = prepare(healthy, faults, reading, commands=commands, ignore=ignore, roles=roles, progress=progress)
    training = Training(data.layout, data.healthy, data.cases, seed, options, progress)
    fitted = implementation.fit(training)
    calibration = calibrate({"method": fitted}, data.names, data.layout.step, budget)
    notes = list(fitted.notes)
    if calibration.suspects:
        notes.append(
            f"Unlike the other healthy missions: {listing(calibration.suspects)}. "
            "A mission with a fault in it raises the threshold and hides others, so look, and leave it out if so."
        )
    summary = Summary(
        method=method,
        roles={name: str(role) for name, (role, _) in data.roles.items()},
        reasons={name: reason for name, (_, reason) in data.roles.items()},
        calibration=calibration,
        faults=dict(Counter(case.fault for case in data.cases)),
        notes=notes,
    )
    return Model(
        summary,
        data.layout,
        reading,
        fitted.detector,
        SensorChecks.fit(training),
        actions,
        shortest=min(int(np.count_nonzero(~mission.idle)) for mission in data.healthy),
        presence=np.min([_presence(mission) for mission in data.healthy], axis=0).tolist(),
    )


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training logs, read and put on one grid."""

    names: list[str]
    roles: dict[str, tuple[Role, str]]
    layout: Layout
    healthy: list[Frames]
    cases: list[Case]


def prepare(
    healthy: Iterable[Source] | Source,
    faults: Faults = None,
    reading: ReadOptions | None = None,
    *,
    commands: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> Prepared:
    """The part of `fit` that comes before any method: read, assign roles, and align."""
    reading = reading or ReadOptions()
    sources, examples = _missions(healthy), _examples(faults)
    if not sources:
        raise FitError("There are no healthy logs to learn from. Give at least one.")
    logs: list[Recording] = []
    for source in [*sources, *(example.log for example in examples)]:
        logs.append(read_with(source, reading))
        progress("Reading logs", len(logs) / (len(sources) + len(examples)))
    logs, faulty = logs[: len(sources)], logs[len(sources) :]
    repeats = Counter(log.name for log in logs)
    names = [f"{log.name} (mission {i})" if repeats[log.name] > 1 else log.name for i, log in enumerate(logs, 1)]
    surveys = survey(logs)
    assigned = assign_roles(surveys, commands=_globs(commands), ignore=_globs(ignore) or (), roles=roles)
    layout = plan_layout(surveys, assigned, len(logs))
    missions = [align(log, layout) for log in logs]
    for name, mission in zip(names, missions, strict=True):
        rows = np.count_nonzero(~np.isnan(mission.values[:, layout.having(*JUDGED)]).all(axis=1))
        if rows < (FEWEST_ROWS if len(missions) < 3 else 2):
            raise FitError(f"{name} has too little armed running to learn from. Leave it out, or give a longer log.")
    cases = [_case(example, log, layout) for example, log in zip(examples, faulty, strict=True)]
    return Prepared(names, assigned, layout, missions, cases)


def _missions(logs: Iterable[Source] | Source) -> list[Source]:
    """A lone log stands for a list of one, and a folder for the logs in it."""
    if isinstance(logs, str | os.PathLike):
        return list(find_logs([logs]))
    return [logs] if isinstance(logs, Recording) or hasattr(logs, "columns") else list(logs)


def _examples(faults: Faults) -> list[Example]:
    if isinstance(faults, Mapping):
        return [Example(log, fault) for fault, logs in faults.items() for log in _missions(logs)]
    return list(faults or ())


def _case(example: Example, log: Recording, layout: Layout) -> Case:
    case = Case(log.name, align(log, layout), example.fault, example.severity, example.start, example.end)
    if np.isnan(case.faulty.values[:, layout.having(*JUDGED)]).all():
        raise FitError(
            f"The example of {example.fault} in {log.name} has no data in the healthy logs' channels. "
            "Check its start, its end and its channel names."
        )
    return case


def _globs(patterns: Sequence[str] | None) -> list[str] | None:
    return None if patterns is None else [patterns] if isinstance(patterns, str) else list(patterns)


def _presence(mission: Frames) -> Floats:
    share: Floats = (~np.isnan(mission.values))[~mission.idle].mean(axis=0)
    return share
