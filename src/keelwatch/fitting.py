"""`fit`: from healthy logs, and any examples of faults, to a model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from keelwatch.alarms.calibration import Budget, calibrate, odd_missions
from keelwatch.alarms.coverage import FEWEST_ROWS
from keelwatch.alarms.mismatch import other_vehicle
from keelwatch.checks import KINDS, learn_baselines
from keelwatch.checks.leak import LEAK, LeakCheck
from keelwatch.checks.signals import sample
from keelwatch.checks.verification import verify
from keelwatch.diagnosis.advice import checked_advice
from keelwatch.diagnosis.hints import Hints
from keelwatch.errors import FitError
from keelwatch.examples import Example, Faults, read_missions
from keelwatch.logs import Source
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording, as_globs
from keelwatch.methods import method_named
from keelwatch.methods.base import Case, Diagnoser, Fitted, Training
from keelwatch.methods.finding import UNKNOWN
from keelwatch.methods.sensors import SensorChecks
from keelwatch.model.checker import VehicleSource
from keelwatch.model.model import Model
from keelwatch.model.summary import Summary
from keelwatch.signals.align import align
from keelwatch.signals.fingerprint import fingerprint, opening
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout, plan_layout
from keelwatch.signals.outliers import without_wild_values
from keelwatch.signals.roles import assign_roles
from keelwatch.signals.survey import survey
from keelwatch.support.types import Progress, State, no_progress
from keelwatch.support.words import count, listing
from keelwatch.vehicle.description import Vehicle, commonest
from keelwatch.vehicle.file import load_vehicle
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.translation import Translation, translate


def fit(
    healthy: Iterable[Source] | Source,
    *,
    faults: Faults = None,
    vehicle: VehicleSource = None,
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
    decimal: str | None = None,
    system: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Model:
    """Learn what healthy looks like.

    Args:
        healthy: Logs of healthy missions, one per mission: paths, recordings or frames.
        faults: Logs by the name of their fault, or a list of `Example`.
        vehicle: A vehicle file, for logs that do not come from an autopilot. The model remembers it.
        method: "residual", "gan-lenet" or "pca-entropy".
        commands: Names or globs of the command channels. They are inferred if left out.
        ignore: Names or globs of channels to leave out.
        roles: Roles by name or glob, overruling the inferred ones.
        advice: "continue", "repair" or "return", by a fault's name, "unknown", or a check's kind such as "leak".
        false_alarms_per_mission: The share of healthy missions that may alarm; 0.05 by default.
        false_alarms_per_hour: A budget by time, in its place.
        seed: Seeds every random choice.
        rate, time, time_unit, channels, decimal, system: As for `read`. The model remembers them.
        progress: Called with a stage and its share done.
        options: The method's own, such as `preset="paper"`.

    >>> from keelwatch.simulate import boat
    >>> fit([boat(seed=seed) for seed in range(5)]).summary.roles["throttle_left"]
    'command'
    """
    budget = Budget(false_alarms_per_mission, false_alarms_per_hour)
    implementation, actions = method_named(method), checked_advice(advice or {})
    reading = ReadOptions(rate=rate, time=time, time_unit=time_unit, channels=channels, decimal=decimal, system=system)
    vehicle = load_vehicle(vehicle)
    data = prepare(
        healthy, faults, reading, vehicle=vehicle, commands=commands, ignore=ignore, roles=roles, progress=progress
    )
    training = data.training(seed, options, progress)
    fitted = implementation.fit(training)
    everything, odd = data, odd_missions(fitted)
    if odd:
        data = data.without(odd)
        training = data.training(seed, options, progress)
        fitted = implementation.fit(training)
    left_out = [everything.names[mission] for mission in odd]
    namer, classifiers, remarks = None, dict[str, Fitted](), list[str]()
    if data.cases and not isinstance(fitted.detector, Diagnoser):
        from keelwatch.diagnosis.training import learn_faults

        namer, classifiers, remarks = learn_faults(training)
    calibration = calibrate({"method": fitted, **classifiers}, data.names, data.layout.step, budget, left_out)
    notes = [*data.notes, *fitted.notes, *filter(None, [fitted.blind]), *remarks]
    sensors = SensorChecks.fit(training)
    missions = {
        name: signals
        for name, log in zip(data.names, data.logs, strict=True)
        if (signals := sample(log, data.layout.step))
    }
    baselines = learn_baselines(list(missions.values()))
    if leaking := [name for name, signals in missions.items() if LeakCheck(baselines[LEAK]).push(signals)]:
        notes.append(f"Given as healthy, but with a leak flag raised: {listing(leaking)}. A leak will still alarm.")
    known = dict(Counter(case.fault for case in data.cases))
    if unused := [name for name in actions if name not in (*known, UNKNOWN, *KINDS)]:
        notes.append(f"The advice for {listing(unused)} is never given, since no example has that name.")
    if left_out:
        notes.append(
            f"Left out for being unlike the other healthy missions for long stretches: {listing(left_out)}. "
            "Check them with this model. If they are sound, give more missions like them."
        )
    if suspects := [name for name in calibration.suspects if name not in left_out]:
        notes.append(
            f"Briefly unlike the other healthy missions: {listing(suspects)}. "
            "What they show will pass as healthy, so look, and leave out any that has a fault."
        )
    summary = Summary(
        method=method,
        roles={name: str(role) for name, (role, _) in data.roles.items()},
        reasons={name: reason for name, (_, reason) in data.roles.items()},
        calibration=calibration,
        faults=known,
        notes=notes,
        blind=fitted.blind,
    )
    return Model(
        options=data.reading,
        vehicle=vehicle or commonest([signals.vehicle for signals in missions.values()]),
        advice=actions,
        baselines=baselines,
        summary=summary,
        layout=data.layout,
        detector=fitted.detector,
        sensors=sensors,
        namer=namer,
        hints=Hints.fit(training),
        shortest=min(int(np.count_nonzero(~mission.idle)) for mission in data.healthy),
        presence=_usual_presence(data.healthy, data.layout),
        fingerprints=data.fingerprints,
        openings=data.openings,
    )


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training logs, read and put on one grid."""

    names: list[str]
    logs: list[Translation]
    roles: dict[str, tuple[Role, str]]
    layout: Layout
    healthy: list[Frames]
    """Without their wild values."""
    fingerprints: list[str]
    openings: list[str]
    cases: list[Case]
    notes: list[str]
    """What was left out, and why."""
    reading: ReadOptions
    """For the logs that come later."""

    def training(self, seed: int, options: Mapping[str, Any], progress: Progress) -> Training:
        """What a method learns from."""
        neutrals = {
            channel: neutral
            for log in self.logs
            for quantity, channel in log.channels.items()
            if (neutral := log.vehicle.neutral(quantity)) is not None
        }
        return Training(self.layout, self.healthy, self.cases, seed, options, progress, neutrals)

    def without(self, missions: Sequence[int]) -> Prepared:
        """The same, less some of the healthy missions."""
        kept = [mission not in missions for mission in range(len(self.names))]
        parts: State = {name: list(compress(getattr(self, name), kept)) for name in _PER_MISSION}
        return replace(self, **parts)


_PER_MISSION = "names", "logs", "healthy", "fingerprints", "openings"


def prepare(
    healthy: Iterable[Source] | Source,
    faults: Faults = None,
    reading: ReadOptions | None = None,
    *,
    vehicle: Vehicle | None = None,
    commands: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> Prepared:
    """The part of `fit` that comes before any method: read, assign roles, and align."""
    reading = reading or ReadOptions()
    given = read_missions(healthy, faults, reading, progress)
    translated, notes = [translate(span.cut(), vehicle) for span in given.healthy], list(given.notes)
    usual = commonest([each.vehicle for each in translated])
    alike = [not other_vehicle(each.vehicle, usual) for each in translated]
    if not all(alike):
        left_out = listing([each.log.name for each, kept in zip(translated, alike, strict=True) if not kept])
        notes.append(f"Left out for having other thrusters, or thrusters set up otherwise, than the rest: {left_out}.")
        translated = list(compress(translated, alike))
    logs = [each.log for each in translated]
    for log in logs:
        verify(log, vehicle)
    repeats = Counter(log.name for log in logs)
    names = [f"{log.name} (mission {i})" if repeats[log.name] > 1 else log.name for i, log in enumerate(logs, 1)]
    aliases = {own: name for each in translated for own, name in each.aliases.items()}
    labels = {name: label for each in reversed(translated) for name, label in each.labels.items()}
    overruled: dict[str, tuple[Role, str]] = {}
    while True:
        surveys = survey(logs)
        assigned = assign_roles(
            surveys, commands=as_globs(commands), ignore=as_globs(ignore) or (), roles=roles, aliases=aliases
        )
        layout = plan_layout(surveys, assigned | overruled, names, any_format=bool(aliases)).labelled(labels)
        missions = [align(log, layout) for log in logs]
        fewest = FEWEST_ROWS if len(logs) < 3 else 2
        usable = [np.count_nonzero(has_data(mission, layout)) >= fewest for mission in missions]
        if all(usable):
            break
        if any(usable):
            short = [name for name, kept in zip(names, usable, strict=True) if not kept]
            notes.append(f"Left out for having too little armed running: {listing(short)}.")
            translated, names = list(compress(translated, usable)), list(compress(names, usable))
            logs = [each.log for each in translated]
        elif switches := [layout.names[i] for i in layout.having(Role.ARMED)]:
            overruled = dict.fromkeys(switches, (Role.IGNORED, "the healthy logs have too little armed running"))
            notes.append(
                "The healthy logs have too little armed running, so the model knows only the vehicle at rest. "
                "Refit on logs of real missions before you rely on it."
            )
        else:
            raise FitError(f"There is too little data to learn from in {listing(names)}. Give longer logs.")
    cases = [_case(example, translate(example.log, vehicle).log, layout) for example in given.examples]
    cleaned, wild = without_wild_values(missions, layout)
    if wild:
        values = (f"{count(number, 'value')} of {name}" for name, number in wild.items())
        notes.append(f"Set aside as far outside the channel's usual range: {listing(values)}.")
    fingerprints, openings = list(map(fingerprint, missions)), list(map(opening, missions))
    reading = reading.remembered(logs)
    return Prepared(
        names, translated, assigned | overruled, layout, cleaned, fingerprints, openings, cases, notes, reading
    )


def _case(example: Example, log: Recording, layout: Layout) -> Case:
    case = Case(log.name, align(log, layout), example.fault, example.severity, example.start, example.end)
    if not has_data(case.faulty, layout).any():
        raise FitError(
            f"The example of {example.fault} in {log.name} has no data in the healthy logs' channels. "
            "Check its start, its end and its channel names."
        )
    return case


def _usual_presence(missions: Sequence[Frames], layout: Layout) -> list[float]:
    """Per column, the share of rows with data that three missions in four reached; 0 for one that may be absent."""
    shares = [(~np.isnan(mission.values))[~mission.idle].mean(axis=0) for mission in missions]
    usual = np.quantile(shares, 0.25, axis=0, method="lower").tolist()
    return [0.0 if column.optional else share for column, share in zip(layout.columns, usual, strict=True)]
