"""`evaluate`: fit on some missions, judge the others, and go round."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from keelwatch.alarms.calibration import Budget
from keelwatch.errors import FitError, KeelwatchError, UsageError
from keelwatch.evaluation import first_row, metrics
from keelwatch.evaluation.comparison import Evaluation, Performance
from keelwatch.evaluation.folds import Trial, plan_folds
from keelwatch.evaluation.outcomes import Outcome, Pass, outcome_of
from keelwatch.evaluation.peers import PEERS, PeerBench
from keelwatch.evaluation.shortfalls import shortfalls
from keelwatch.examples import Example, Faults, read_missions
from keelwatch.fitting import fit, prepare
from keelwatch.logs import Source
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.methods import METHODS
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE
from keelwatch.model.checker import VehicleSource
from keelwatch.model.result import Result
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Progress, no_progress
from keelwatch.support.words import listing
from keelwatch.vehicle.file import load_vehicle
from keelwatch.vehicle.translation import translate

UNAIDED = "residual, no examples"
"""The default method on the peers' terms. It also shows how a fault that has no example would fare."""


def evaluate(
    healthy: Iterable[Source] | Source,
    *,
    faults: Faults = None,
    vehicle: VehicleSource = None,
    method: str | Sequence[str] = "residual",
    options: Mapping[str, Mapping[str, Any]] | None = None,
    peers: bool = True,
    folds: int = 5,
    commands: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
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
) -> Evaluation:
    """Measure how methods do on missions that they have not seen.

    Args:
        healthy, faults: As for `fit`. Without faults, only false alarms are measured.
        method: A method's name, several, or "all". One that cannot run is listed in `failures`.
        options: Methods' own options by method, such as `{"pca-entropy": {"preset": "paper"}}`.
        peers: Whether to run isolation forest, LOF and one-class SVM on the same folds.
        folds: The most folds to make. Spans of one log, and logs of one `group`, stay in one fold.

    The other arguments are those of `fit`, and apply to the peers too.

    >>> from keelwatch.simulate import boat
    >>> leaks = [boat(seed=seed, duration=60, fault="leak") for seed in (7, 8)]
    >>> found = evaluate([boat(seed=seed, duration=60) for seed in range(4)], faults={"leak": leaks}, peers=False)
    >>> found.methods["residual"].detection.recall.value
    1.0
    """
    chosen, options = chosen_methods(method), options or {}
    if strays := [name for name in options if name not in chosen]:
        raise UsageError(f"There are options for {listing(strays)}, but the methods to run are: {listing(chosen)}.")
    budget = Budget(false_alarms_per_mission, false_alarms_per_hour)
    reading = ReadOptions(rate=rate, time=time, time_unit=time_unit, channels=channels, decimal=decimal, system=system)
    given = read_missions(healthy, faults, reading, progress)
    trials = plan_folds([*given.healthy, *given.examples], folds)
    channel_options = {"vehicle": load_vehicle(vehicle), "commands": commands, "ignore": ignore, "roles": roles}
    rivals = [*([UNAIDED] if given.examples and "residual" in chosen else []), *PEERS] if peers else []
    runs: dict[str, list[Future[list[Outcome]]]] = {name: [] for name in (*chosen, *rivals)}
    guesses: dict[Trial, str] = {}
    total = max(trial.fold for trial in trials) + 1
    # The peers work in compiled code, so on a second core they overlap the next fold's fits.
    with _one_worker() as worker:
        for number in range(total):
            train, test = ([trial for trial in trials if (trial.fold == number) is held] for held in (False, True))
            fold, stage = _Fold(train, test, channel_options, budget, seed), f"Fold {number + 1} of {total}"
            own = [name for name in runs if name not in PEERS and not any(run.exception() for run in runs[name])]
            progress(stage, 0)
            for turn, name in enumerate(own):
                runs[name].append(_done(partial(fold.run, name, options, _part_of(progress, stage, turn, len(own)))))
            for name in PEERS if peers else ():
                runs[name].append(worker.submit(fold.run_peer, name))
            if given.examples and any(not runs[name][-1].exception() for name in runs):
                guesses |= zip(test, first_row.guess(train, test, fold.layout, fold.translated, seed), strict=True)
            progress(stage, 1)
        outcomes, failures = _gathered(runs)
    control = metrics.diagnosis(trials, [guesses[trial] for trial in trials]) if guesses else None
    methods = {name: _performance(found) for name, found in outcomes.items() if name in chosen}
    poor = [text for name, found in methods.items() for text in shortfalls(name, found, budget)]
    return Evaluation(
        trials,
        methods=methods,
        peers={name: _performance(found) for name, found in outcomes.items() if name in rivals},
        failures=failures,
        first_row=control,
        warnings=list(filter(None, [first_row.warning(control) if control else None, _unlearnable(trials), *poor])),
        notes=given.notes,
    )


@contextmanager
def _one_worker() -> Iterator[ThreadPoolExecutor]:
    """An error or an interrupt does not wait for the work that is queued."""
    worker = ThreadPoolExecutor(1)
    try:
        yield worker
    finally:
        worker.shutdown(cancel_futures=True)


def _done(work: Callable[[], list[Outcome]]) -> Future[list[Outcome]]:
    """Work that is done here and now, in the form of the worker's."""
    future = Future[list[Outcome]]()
    try:
        future.set_result(work())
    except KeelwatchError as error:
        future.set_exception(error)
    return future


def _gathered(runs: Mapping[str, list[Future[list[Outcome]]]]) -> tuple[dict[str, list[Outcome]], dict[str, str]]:
    """The outcomes of what ran in every fold, and why the rest did not."""
    outcomes, failures = {}, {}
    for name, folds in runs.items():
        try:
            outcomes[name] = [outcome for fold in folds for outcome in fold.result()]
        except KeelwatchError as error:
            failures[name] = str(error)
    if not outcomes:
        raise FitError(" ".join(dict.fromkeys(failures.values())))
    return outcomes, failures


def chosen_methods(method: str | Sequence[str]) -> list[str]:
    """The methods that a name, several names or "all" stand for."""
    names = [method] if isinstance(method, str) else list(method)
    if not names or any(name not in (*METHODS, "all") for name in names):
        raise UsageError(f"Cannot evaluate {listing(names) or 'no method'}. Choose from: {', '.join(METHODS)}, all.")
    return list(METHODS if "all" in names else dict.fromkeys(names))


@dataclass
class _Fold:
    """One round: everything is learned from `train`, even the channels' roles."""

    train: list[Trial]
    test: list[Trial]
    channel_options: dict[str, Any]
    budget: Budget
    seed: int
    _layout: Layout | None = None

    @cached_property
    def healthy(self) -> list[Recording]:
        return [trial.span.cut() for trial in self.train if trial.truth == HEALTHY]

    @cached_property
    def logs(self) -> list[Recording]:
        """The held-out logs. Each is checked whole, as it would be at sea."""
        return list(dict.fromkeys(trial.span.log for trial in self.test))

    @property
    def layout(self) -> Layout:
        """That of the last model that was fitted, which spares surveying the logs again."""
        self._layout = self._layout or prepare(self.healthy, **self.channel_options).layout
        return self._layout

    def translated(self, log: Recording) -> Recording:
        """A log under the names that the layout uses."""
        return translate(log, self.channel_options["vehicle"]).log

    @cached_property
    def bench(self) -> PeerBench:
        return PeerBench(self.layout, [*map(self.translated, self.healthy)], [*map(self.translated, self.logs)])

    def run_peer(self, name: str) -> list[Outcome]:
        """Fit a peer, and judge the held-out trials."""
        passes = dict(zip(self.logs, self.bench.run(name, self.budget, self.seed), strict=True))
        return [outcome_of(trial, passes[trial.span.log]) for trial in self.test]

    def run(self, name: str, options: Mapping[str, Mapping[str, Any]], progress: Progress) -> list[Outcome]:
        """Fit a method, and judge the held-out trials."""
        method, aided = ("residual", False) if name == UNAIDED else (name, True)
        model = fit(
            self.healthy,
            faults=[trial.span for trial in self.train if aided and isinstance(trial.span, Example)],
            method=method,
            false_alarms_per_mission=self.budget.per_mission,
            false_alarms_per_hour=self.budget.per_hour,
            seed=self.seed,
            progress=progress,
            **self.channel_options | dict(options.get(method, {})),
        )
        self._layout = model.layout
        passes = {log: _pass(model.check(log)) for log in self.logs}
        naming = aided and any(trial.truth != HEALTHY for trial in (*self.train, *self.test))
        return [
            outcome_of(trial, passes[trial.span.log], model.diagnose(trial.span.cut()).label if naming else None)
            for trial in self.test
        ]


def _pass(result: Result) -> Pass:
    events = [(event.start, event.end) for event in result.events]
    return Pass(result.timeline.time, result.timeline.score, result.layout.step, events, result.verdict == INCONCLUSIVE)


def _part_of(progress: Progress, stage: str, turn: int, turns: int) -> Progress:
    """Shows a fit's own stages as movement within its turn of a fold."""
    return lambda _, done: progress(stage, (turn + 0.1 + 0.8 * done) / turns)


def _performance(outcomes: list[Outcome]) -> Performance:
    labels = [outcome.label for outcome in outcomes if outcome.label is not None]
    named = metrics.diagnosis([outcome.trial for outcome in outcomes], labels) if labels else None
    return Performance(metrics.detection(outcomes), named, outcomes)


def _unlearnable(trials: Sequence[Trial]) -> str | None:
    """A warning about faults whose every example is held out at once."""
    lone = [name for name in metrics.conditions(trials) if len({t.fold for t in trials if t.truth == name}) == 1]
    if not lone:
        return None
    return (
        f"All examples of {listing(lone)} fall in one fold, so none is left to learn the name from when they are "
        "tested. They count as misnamed. Give an example from another mission."
    )
