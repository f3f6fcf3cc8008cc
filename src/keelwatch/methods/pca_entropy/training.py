"""Fitting either preset."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from keelwatch.errors import FitError, UsageError
from keelwatch.methods.base import Fitted, Training
from keelwatch.methods.finding import HEALTHY
from keelwatch.methods.pca_entropy import rules
from keelwatch.methods.pca_entropy.baseline import Baseline, waves_of
from keelwatch.methods.pca_entropy.channels import PARTS, Channels, choose_channels, throttle_columns, vibration_axes
from keelwatch.methods.pca_entropy.detector import PcaEntropy
from keelwatch.methods.pca_entropy.drive import Drive, choose_drive
from keelwatch.methods.pca_entropy.learned import Examples, features_of
from keelwatch.methods.pca_entropy.monitor import FLOOR, Monitor
from keelwatch.methods.pca_entropy.profile import Profile, profile_of
from keelwatch.methods.pca_entropy.scorer import WindowScorer
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, State
from keelwatch.support.words import duration, listing

WINDOW = 2.0
"""Seconds."""
_FOLDS = 8
_BLIND_GROWTH = 3.0
"""A model is blind if a fault must multiply the vibration by more than this to be seen."""
_FEWEST_TURNS = 24
"""In a window, for the harmonics' bands to leave about half of the spectrum between them."""
_TRACE = 400
"""Samples of each condition that are kept for pictures."""


def fit(training: Training) -> Fitted:
    """Learn the baseline and the thresholds from healthy runs, and the rules from any labelled ones."""
    training.only_options("pca-entropy", "preset", "window", *PARTS)
    if (preset := training.options.get("preset")) not in (None, "default", "paper"):
        raise UsageError(f"pca-entropy has no preset {preset!r}. Choose from: default, paper.")
    paper, layout = preset == "paper", training.layout
    channels, notes = choose_channels(training)
    window = _window(training, channels)
    drive = Drive() if paper else choose_drive(training.healthy, channels)
    commands = [] if paper else throttle_columns(training, channels.parts)
    axes = [] if paper else vibration_axes(layout, channels.parts, training.options)

    def learn(healthy: Sequence[Frames]) -> Monitor:
        return Monitor.fit(healthy, Baseline.fit(healthy, channels, drive, window, commands), layout, axes, paper=paper)

    held_out = [np.full(len(frames), np.nan) for frames in training.healthy]
    for number, fold in enumerate(folds := training.folds(_FOLDS)):
        training.progress("Scoring held-out runs", number / len(folds))
        blocks = [block for other in folds if other is not fold for block in other]
        monitor = learn([training.healthy[block.mission][block.rows] for block in blocks])
        for block in fold:
            frames = training.healthy[block.mission][block.rows]
            held_out[block.mission][block.rows] = WindowScorer(monitor, layout).push(frames).score
    training.progress("Scoring held-out runs", 1.0)
    monitor = learn(training.healthy)
    limit = 1.0 if paper else float(np.fmax.reduce(np.concatenate(held_out), initial=FLOOR))

    runs = [(HEALTHY, frames) for frames in training.healthy] + [(case.fault, case.faulty) for case in training.cases]
    profiles = _profiles(training, monitor, limit)
    labels = [label for label, _ in runs]
    aliases = {condition: label for label in labels if (condition := rules.condition_named(label))}
    examples = None
    if training.cases and not paper:
        severities = [None] * len(training.healthy) + [case.severity for case in training.cases]
        features = np.array([features_of(profile, monitor.baseline.relative) for profile in profiles])
        examples = Examples(labels, severities, features, len(channels.chain))
    elif unused := sorted(set(labels) - set(aliases.values() if channels.is_thruster else [HEALTHY])):
        notes.append(f"The paper's rules cannot name {listing(unused)}. The default preset learns any fault.")
    if drive:
        factors = [layout.names[column] for column in (drive.voltage, drive.throttle) if column is not None]
        notes.append(f"Means and deviations are corrected for {' times '.join(factors)}.")
    notes += _coverage_notes(monitor, layout, axes)
    blind = None
    if not paper and (growth := math.exp(min(limit / monitor.sensitivity[1], 20))) > _BLIND_GROWTH:
        blind = (
            f"The healthy logs are far from steady, so the fluctuation of {layout.names[channels.chain[0]]} must grow "
            f"{growth:,.0f}-fold to alarm, and the model can call no log healthy. Refit on steady running, "
            "or use the default method."
        )
    weights = _weights(channels, labels, profiles, aliases)
    detector = PcaEntropy(layout, monitor, limit, weights, examples, aliases, gallery_of(runs, channels))
    return Fitted(detector, held_out, threshold=1.0 if paper else None, floor=FLOOR, notes=notes, blind=blind)


def _coverage_notes(monitor: Monitor, layout: Layout, axes: Sequence[int]) -> Iterator[str]:
    """Which throttle settings the model judges, and what it knows of the shaft."""
    for throttle in monitor.baseline.throttles[:1]:
        yield f"It judges only where {throttle.describe(layout)}. Other settings need healthy runs of their own."
    if axes and not monitor.spectra:
        yield "Vibration is not judged by order: the speed is never steady, or a window has too few samples."
    for spectrum in monitor.spectra[:1]:
        name = layout.names[spectrum.column]
        if spectrum.shaft is None:
            yield f"No shaft speed shows in {name}, so tones are given without their orders. Log RPM to get them."
            continue
        source = "" if "rpm" in monitor.baseline.channels.parts else f", going by the tones in {name} alone"
        blades = f" Order {spectrum.blade_order} is taken for the blade rate." if spectrum.blade_order else ""
        speed = spectrum.shaft.factor * spectrum.reference
        yield f"The shaft turns at about {speed:.3g} Hz{source}.{blades}"
        if speed * monitor.baseline.window * layout.step < _FEWEST_TURNS:
            seconds = math.ceil(_FEWEST_TURNS / speed)
            yield f"Its orders lie close together. To see a bearing between them, give --option window={seconds}."


def _window(training: Training, channels: Channels) -> int:
    """The window in rows. By default it shrinks to suit short runs."""
    step = training.layout.step
    needed = [*channels.chain, *channels.parts.values()]
    shortest = min(np.count_nonzero(~np.isnan(f.values[:, needed]).any(axis=1)) for f in training.healthy)
    if shortest < 4:
        names = listing(dict.fromkeys(training.layout.names[column] for column in needed))
        raise FitError(f"A healthy log has under {duration(4 * step)} with all of {names}. Leave it out.")
    seconds = training.options.get("window")
    if seconds is None:
        return max(2, min(round(WINDOW / step), int(shortest) // 3))
    if not isinstance(seconds, int | float) or not 2 * step <= seconds <= shortest * step:
        raise UsageError(
            f"The window must be a number of seconds from {2 * step:.3g} to {shortest * step:.3g}, "
            f"the shortest healthy log, not {seconds!r}."
        )
    return round(seconds / step)


def _profiles(training: Training, monitor: Monitor, limit: float) -> list[Profile]:
    """Of the healthy runs and then the examples."""
    # A healthy run is summed up whole, whatever a window of it scores.
    named = [(f"healthy log {i}", frames, math.inf) for i, frames in enumerate(training.healthy, 1)]
    named += [(f"the example of {case.fault} in {case.name}", case.faulty, limit) for case in training.cases]
    profiles = []
    for name, frames, above in named:
        if (profile := profile_of(frames, monitor, above, training.layout.step)) is None:
            needed = duration(monitor.baseline.window * training.layout.step / 2)
            raise FitError(
                f"pca-entropy needs {needed} of {name} with all its channels, at a voltage and throttle "
                "near those of the healthy logs. Give a longer example, or leave it out."
            )
        profiles.append(profile)
    return profiles


def _weights(
    channels: Channels, labels: Sequence[str], profiles: Sequence[Profile], aliases: Mapping[str, str]
) -> Floats:
    """The scaling parameters: searched for if the examples cover the paper's conditions."""
    if not channels.is_thruster:
        return np.ones(len(channels.chain))
    if len(aliases) < len(rules.TABLE_4):
        return np.array([rules.WEIGHTS[part] for part in channels.chain_parts])
    covariances, given = np.array([profile.covariance for profile in profiles]), np.array(labels)
    means = {condition: covariances[given == label].mean(axis=0) for condition, label in aliases.items()}
    return rules.learn_weights(means, channels.chain_parts)


def gallery_of(runs: Sequence[tuple[str, Frames]], channels: Channels) -> list[State]:
    """For pictures, by label: a short `trace` of the chain's first channel, and each run's `means`."""
    entries: dict[str, State] = {}
    for label, frames in runs:
        values = frames.values[:, channels.chain]
        if not len(whole := np.flatnonzero(~np.isnan(values).any(axis=1))):
            continue
        if label not in entries:
            samples = waves_of(frames[whole[len(whole) // 2] :][:_TRACE], channels)[0].ravel()
            entries[label] = {"label": label, "trace": samples[:_TRACE].astype(np.float32), "means": []}
        entries[label]["means"].append(values[whole].mean(axis=0).tolist())
    return list(entries.values())
