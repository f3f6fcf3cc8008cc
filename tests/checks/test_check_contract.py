"""What every check in CHECKS promises."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from keelwatch.alarms.events import ADVICE
from keelwatch.checks import CHECKS, KINDS
from keelwatch.checks.signals import sample
from keelwatch.logs.recording import CRITICAL, Message
from keelwatch.simulate import inject, rov
from keelwatch.vehicle.translation import translate

pytestmark = [
    pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name),
    pytest.mark.filterwarnings("error"),
]


@cache
def missions():
    """Two dives in which, between them, nearly everything goes wrong."""
    first = rov(seed=2, duration=120, fault="flooding", onset=50, severity=0.8, esc=True)
    for channel, kind, size, start in [
        ("MAG.MagX", "bias", 300, 30),
        ("BAT.Volt", "bias", -4.5, 70),
        ("BARO.Temp", "bias", 60, 40),
        ("BARO.Press", "bias", 40_000, 80),
        ("BAT.Curr", "bias", -60, 100),
        ("IMU.AccX", "stuck", 0, 20),
        ("CTUN.Alt", "bias", 5, 100),
        ("leak", "bias", 1, 110),
    ]:
        first = inject(first, channel, kind, size=size, start=start)
    first = replace(first, messages=(Message(33.3, "Lost manual control", CRITICAL),))
    second = inject(rov(seed=2, duration=100, fault="reversed-thruster", onset=40), "BAT.Curr", "dropout", start=30)
    return [sample(translate(log)) for log in (first, second)]


def cut(signals, first, last):
    said = [(row - first, message) for row, message in signals.messages if first <= row < last]
    return replace(signals, frames=signals.frames[first:last], messages=said)


def judged(check, signals, edges=()):
    """By symptom, the scores of all rows and what is said at the last row in alarm; and then the scope."""
    running, scores, causes = check(), {}, {}
    for first, last in zip([0, *edges], [*edges, len(signals)], strict=True):
        for symptom in running.push(cut(signals, first, last)):
            assert symptom.score.shape == (last - first,)
            scores.setdefault(symptom.key, np.zeros(len(signals)))[first:last] = symptom.score
            if (alarmed := np.flatnonzero(symptom.score > 1)).size:
                causes[symptom.key] = symptom.cause(int(alarmed[-1]), 20.0)
    return {key: score for key, score in scores.items() if key in causes}, causes, running.scope()


def test_any_cutting_gives_the_same_symptoms(check):
    for seed, signals in enumerate(missions()):
        random = np.random.default_rng(seed).integers(1, len(signals), 40)
        scores, causes, scope = judged(check, signals)
        cut_scores, cut_causes, cut_scope = judged(check, signals, sorted({*random.tolist(), *range(500, 620)}))
        assert {key: cause.summary for key, cause in cut_causes.items()} == {k: c.summary for k, c in causes.items()}
        assert cut_scope == scope
        for key, score in scores.items():
            np.testing.assert_allclose(cut_scores[key], score, rtol=1e-5, atol=1e-6)


def test_no_score_depends_on_a_later_row(check):
    for signals in missions():
        early = judged(check, cut(signals, 0, 873))[0]
        for key, score in judged(check, signals)[0].items():
            np.testing.assert_array_equal(early.get(key, np.zeros(873)) > 1, score[:873] > 1)


def test_a_cause_is_complete(check):
    for signals in missions():
        for cause in judged(check, signals)[1].values():
            assert cause.kind in KINDS
            assert cause.advice in ADVICE
            assert cause.evidence
            assert cause.brief.isascii()
            assert 0 < len(cause.brief) <= 40
            assert cause.summary.endswith((".", '"'))
            assert "nan" not in cause.summary.split()


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_any_channel_may_vanish(check, value):
    signals = missions()[0]
    for seed in range(8):
        values = signals.frames.values.copy()
        values[150 * seed :, np.random.default_rng(seed).random(values.shape[1]) < 0.3] = value
        scores, causes, _ = judged(check, replace(signals, frames=replace(signals.frames, values=values)), [600])
        assert not any(np.isinf(score).any() for score in scores.values())
        assert not any("nan" in cause.summary.split() for cause in causes.values())


def test_any_channel_may_be_heard_late(check):
    signals, running = missions()[0], check()
    for rows, heard in enumerate((1, 5, 20, len(signals.columns))):
        piece = replace(cut(signals, 100 * rows, 100 * rows + 100), columns=dict(list(signals.columns.items())[:heard]))
        assert all(symptom.score.shape == (100,) for symptom in running.push(piece))


def test_nothing_is_cleared_without_readings(check):
    signals = cut(missions()[0], 0, 300)
    frames = replace(signals.frames, values=np.full_like(signals.frames.values, np.nan))
    scores, _, scope = judged(check, replace(signals, frames=frames, log=replace(signals.log, platform="")))
    assert not scores
    assert not scope.checked


def test_memory_is_bounded(check):
    signals, running, sizes = sample(translate(rov(seed=1, duration=60))), check(), []
    for minute in range(40):
        running.push(replace(signals, frames=replace(signals.frames, time=signals.time + 60 * minute)))
        if minute in (19, 39):
            sizes.append(len(pickle.dumps(running)))
    assert sizes[1] < 1.05 * sizes[0] + 100
