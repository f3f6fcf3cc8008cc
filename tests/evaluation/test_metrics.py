from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from keelwatch import Example, Recording
from keelwatch.errors import FitError, UsageError
from keelwatch.evaluation import metrics
from keelwatch.evaluation.folds import Trial, plan_folds
from keelwatch.evaluation.outcomes import Outcome, Pass, outcome_of
from keelwatch.examples import Span

CONDITIONS = ["healthy", "blade", "net"]


def trial(truth, mission=0, **limits):
    return Trial(Span(None, **limits), "log", truth, mission, 0)


def labelled(log, truth, **options):
    return Span(log, **options) if truth == "healthy" else Example(log, truth, **options)


@pytest.mark.parametrize("seed", range(4))
def test_figures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truths = rng.choice(CONDITIONS, 40).tolist()
    labels = rng.choice([*CONDITIONS[seed % 2 :], "unknown"], 40).tolist()
    peaks = rng.integers(0, 4, 40) / 2
    trials = [trial(truth, mission) for mission, truth in enumerate(truths)]
    named = metrics.diagnosis(trials, labels)
    known = oracle.precision_recall_fscore_support(truths, labels, labels=CONDITIONS, average="macro", zero_division=0)
    assert [named.precision.value, named.recall.value, named.f1.value] == pytest.approx(known[:3])
    assert named.accuracy.value == oracle.accuracy_score(truths, labels)
    assert (
        named.confusion.counts == oracle.confusion_matrix(truths, labels, labels=named.confusion.answers)[:3].tolist()
    )

    found = metrics.detection(
        [
            Outcome(each, "fault" if peak > 1 else "healthy", None, int(peak > 1), None, peak, 1800)
            for each, peak in zip(trials, peaks, strict=True)
        ]
    )
    faulty = np.array(truths) != "healthy"
    known = oracle.precision_recall_fscore_support(faulty, peaks > 1, average="binary")
    assert [found.precision.value, found.recall.value, found.f1.value] == pytest.approx(known[:3])
    assert found.auc.value == pytest.approx(oracle.roc_auc_score(faulty, peaks))
    assert found.false_alarms_per_hour.value == pytest.approx(2 * np.mean(peaks[~faulty] > 1))


def test_only_alarms_inside_a_span_count_for_it():
    seen = Pass(np.arange(100.0), np.r_[np.full(10, np.nan), np.arange(90.0)], 1.0, [(20, 25), (62, 70), (80, 90)])
    late = outcome_of(trial("net", start=50), seen)
    assert (late.verdict, late.delay, late.alarms, late.seconds) == ("fault", 12, 2, 50)
    between = outcome_of(trial("net", start=30, end=60), seen)
    assert (between.verdict, between.delay, between.peak) == ("healthy", None, 49)
    assert outcome_of(trial("net", start=65), seen).delay == 0
    assert outcome_of(trial("healthy", end=10), seen).verdict == "inconclusive"


def test_inconclusive_is_neither_right_nor_called_healthy():
    cases = [("healthy", "healthy"), ("healthy", "inconclusive"), ("net", "inconclusive"), ("net", "healthy")]
    found = metrics.detection([Outcome(trial(t, i), v, None, 0, None, None, 1) for i, (t, v) in enumerate(cases)])
    assert (found.accuracy.value, found.recall.value, found.called_healthy.value) == (0.25, 0, 0.5)
    assert found.confusion.counts == [[1, 0, 1], [1, 0, 1]]
    assert found.precision is None


def test_spans_of_one_mission_do_not_narrow_an_interval():
    once, often = (
        metrics.diagnosis([trial("healthy", mission) for mission in range(4)] * n, ["healthy"] * 4 * n) for n in (1, 9)
    )
    assert once.accuracy == often.accuracy


@given(st.lists(st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=3), max_size=30), st.integers(2, 7))
def test_folds_keep_logs_whole_and_always_leave_healthy_data(logs, folds):
    logs = [(Recording({}), truths) for truths in (*logs, ["healthy"], ["net", "healthy"])]
    trials = plan_folds([labelled(log, truth) for log, truths in logs for truth in truths], folds)
    placed = {(each.span.log, each.fold) for each in trials}
    sizes = Counter(fold for _, fold in placed)
    assert len(placed) == len(logs)
    assert sorted(sizes) == list(range(min(folds, len(logs))))
    assert max(sizes.values()) - min(sizes.values()) <= 1
    assert len({each.fold for each in trials if each.truth == "healthy"}) > 1


def test_folds_are_stratified_blocks_and_respect_groups():
    spans = [labelled(Recording({}), truth) for truth in CONDITIONS for _ in range(4)]
    assert [each.fold for each in plan_folds(spans, 2)] == [0, 0, 1, 1] * 3
    spans = [labelled(Recording({}), truth, group=day) for truth in CONDITIONS for day in "abab"]
    assert [each.fold for each in plan_folds(spans, 5)] == [0, 1] * 6
    with pytest.raises(UsageError, match="two groups, a and b"):
        plan_folds([*spans, Example(spans[0].log, "net", group="b")], 5)
    with pytest.raises(FitError, match="at least 2 missions"):
        plan_folds(spans[::2], 5)
