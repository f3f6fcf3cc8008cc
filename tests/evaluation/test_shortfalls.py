"""Poor results are said in words."""

import pytest

from keelwatch.alarms.calibration import Budget
from keelwatch.evaluation import Evaluation, Performance, metrics
from keelwatch.evaluation.folds import Trial
from keelwatch.evaluation.outcomes import Outcome
from keelwatch.evaluation.shortfalls import shortfalls
from keelwatch.examples import Span
from keelwatch.simulate import boat


def performance(alarmed=0, missed=0, misnamed=0):
    """Of 16 healthy logs and 8 with a rope."""
    span = Span(boat(duration=1))
    trials = [Trial(span, f"log {n}", "healthy" if n < 16 else "rope", n, n % 4) for n in range(24)]
    verdicts = ["fault" if n < alarmed or n >= 16 + missed else "healthy" for n in range(24)]
    labels = ["rope" if n < misnamed else trial.truth for n, trial in enumerate(trials)]
    outcomes = [
        Outcome(trial, verdict, label, int(verdict == "fault"), None, 1.0, 600.0)
        for trial, verdict, label in zip(trials, verdicts, labels, strict=True)
    ]
    return Performance(metrics.detection(outcomes), metrics.diagnosis(trials, labels), outcomes)


@pytest.mark.parametrize(
    ("wrong", "budget", "words"),
    [
        ({"alarmed": 4}, Budget(), "25% of the healthy logs, against an aim of 5%"),
        ({"alarmed": 4}, Budget(per_hour=0.1), "1.5 healthy stretches an hour, against an aim of 0.1"),
        ({"missed": 4}, Budget(), "50% of the faults healthy"),
        ({"misnamed": 16}, Budget(), "0 of 16 healthy logs"),
    ],
)
def test_each_kind_of_poor_result_gets_a_warning(wrong, budget, words):
    (warning,) = shortfalls("residual", performance(**wrong), budget)
    assert words in warning


def test_results_near_the_aim_get_none():
    assert not list(shortfalls("residual", performance(alarmed=1, missed=1, misnamed=2), Budget()))
    assert not list(shortfalls("residual", performance(alarmed=4), Budget(per_mission=0.2)))


def test_the_page_warns_and_says_which_method_is_the_default(tmp_path):
    found = performance(alarmed=4)
    trials, warnings = [outcome.trial for outcome in found.outcomes], list(shortfalls("residual", found, Budget()))
    page = Evaluation(trials, {"residual": found}, {}, {}, None, warnings, []).report(tmp_path / "page.html")
    assert "residual (the default method)" in page.read_text()
    assert "against an aim of 5%" in page.read_text()
