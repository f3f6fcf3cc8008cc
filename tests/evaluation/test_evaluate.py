import json
from dataclasses import replace

import pytest
from browser import PHONE, chromium, overflows, visit  # noqa: F401

from keelwatch import Example
from keelwatch.errors import FitError, UsageError, WriteError
from keelwatch.evaluation import evaluate, validation
from keelwatch.examples import Span
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table
from keelwatch.simulate.injection import inject

HOSTILE = "</script><b>"


def mission(seed):
    return replace(boat(seed=seed, duration=80), name=f"run-{seed}")


def biased(seed, start=40):
    return inject(mission(seed), "current", "bias", size=400, start=start)


@pytest.fixture(scope="module")
def evaluation():
    """A gross bias from 40 s, and a "fault" that changes nothing. The second method refuses its options."""
    faults = [Example(biased(seed), HOSTILE, start=40) for seed in range(20, 24)]
    return evaluate(
        [mission(seed) for seed in range(10)],
        faults=[*faults, Example(mission(30), "nothing", start=10, end=15)],
        method=["pca-entropy", "residual"],
        options={"pca-entropy": {"colour": "red"}},
        folds=2,
    )


@pytest.mark.parametrize("name", ["residual", validation.UNAIDED, "LOF", "one-class SVM"])
def test_a_gross_fault_is_found_at_once_and_an_absent_one_is_called_healthy(evaluation, name):
    found = evaluation.everyone[name].detection
    assert found.confusion.truths == ["healthy", HOSTILE, "nothing"]
    assert [row[1] for row in found.confusion.counts[1:]] == [4, 0]
    assert found.called_healthy.value == pytest.approx(0.2)
    assert found.healthy_alarmed.value <= 0.3
    assert found.delay.value < 2


def test_a_method_that_cannot_run_stops_no_other(evaluation):
    assert list(evaluation.everyone) == ["residual", validation.UNAIDED, "isolation forest", "LOF", "one-class SVM"]
    assert "colour" in evaluation.failures["pca-entropy"]
    with pytest.raises(FitError, match="colour"):
        evaluate([mission(0), mission(1)], options={"residual": {"colour": "red"}}, peers=False)


def test_only_a_fault_that_cannot_be_learned_is_warned_of(evaluation):
    (warning,) = [text for text in evaluation.warnings if "fall in one fold" in text]
    assert warning.startswith("All examples of nothing fall in one fold")


def test_a_first_row_that_gives_the_label_away_is_warned_of():
    faults = {"offset": [biased(seed, start=0) for seed in range(20, 26)]}
    found = evaluate([mission(seed) for seed in range(6)], faults=faults, folds=2, peers=False)
    assert found.first_row.recall.value > 0.9
    assert "first row" in found.warnings[0]


def test_no_model_is_tested_on_a_log_that_it_learned_from(monkeypatch):
    learned, fit = [], validation.fit

    def spy(healthy, *, faults, **options):
        learned.append(({log.name for log in healthy}, {example.log.name for example in faults}))
        return fit(healthy, faults=faults, **options)

    monkeypatch.setattr(validation, "fit", spy)
    logs = [biased(seed) for seed in range(4)]
    faults = [Example(log, "bias", start=start, end=start + 20) for log in logs for start in (40, 60)]
    found = evaluate([Span(log, end=40) for log in logs], faults=faults, folds=2, peers=False)
    outcomes = found.methods["residual"].outcomes
    assert len(outcomes) == 12
    for outcome in outcomes:
        healthy, faulty = learned[outcome.trial.fold]
        assert healthy == faulty
        assert len(healthy) == 2
        assert outcome.trial.name not in healthy


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "best"}, "Choose from: residual"),
        ({"folds": 1}, "at least 2 folds"),
        ({"options": {"gan-lenet": {}}}, "options for gan-lenet"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate([mission(0), mission(1)], **options)


def test_the_command_takes_healthy_logs_alone(tmp_path, cli):
    for seed in range(3):
        as_table(mission(seed)).write_csv(tmp_path / f"{seed}.csv")
    run = cli("evaluate", tmp_path, "--no-peers", "--json", "--report", tmp_path / "page.html")
    printed = json.loads(run.stdout)
    found = printed["methods"]["residual"]
    assert (run.returncode, printed["folds"], printed["counts"]) == (0, 3, {"healthy": 3})
    assert found["diagnosis"] is found["detection"]["recall"] is None
    assert found["detection"]["false_alarms_per_hour"]["high"] > 3.6 / (240 / 3600)
    assert [outcome["log"] for outcome in found["outcomes"]] == ["0.csv", "1.csv", "2.csv"]
    assert "of 3 healthy logs" in (tmp_path / "page.html").read_text()
    with pytest.raises(WriteError, match="is an input"):
        evaluate(tmp_path, peers=False).report(tmp_path / "1.csv")


def test_the_terminal_shows_the_figures(evaluation, capsys):
    from keelwatch.cli.evaluate_view import show_evaluation

    show_evaluation(evaluation)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(line.startswith("Recall 80% (38-96)") for line in lines)
    assert "nothing" + " 0/1" * 5 in lines
    assert "Faults called healthy (residual): run-30 from 0:10.0" in lines


def test_the_page_shows_the_matrices_on_a_phone_and_keeps_names_as_text(evaluation, browser, tmp_path):
    with visit(browser, evaluation.report(tmp_path / "page.html"), width=PHONE) as page:
        assert "found 4 of 5 faults" in page.inner_text(".answer")
        assert page.locator("#verdicts .matrix").count() == 5
        row = page.locator("#verdicts .matrix tbody tr").nth(1)
        assert row.inner_text().split() == [HOSTILE, "4"]
        assert "pca-entropy could not run" in page.inner_text("main")
        assert not overflows(page)
