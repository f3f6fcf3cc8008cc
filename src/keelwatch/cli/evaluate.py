"""`keelwatch evaluate`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli import training
from keelwatch.cli.evaluate_view import show_evaluation
from keelwatch.cli.terminal import note, print_json, progress


@click.command("evaluate")
@training.examples
@shared.vehicle
@shared.repeatable("--method", metavar="NAME", says="residual (the default), gan-lenet, pca-entropy or all.")
@click.option("--peers/--no-peers", default=True, help="Run isolation forest, LOF and one-class SVM too.")
@click.option("--folds", type=click.IntRange(2), default=5, metavar="N", help="The most folds to make.")
@click.option("--report", type=Path, metavar="PATH", help="Write the comparison as an HTML page.")
@training.own
@training.budget
@training.learning
@shared.as_json
def command(
    healthy: Sequence[Path],
    faults: Sequence[str],
    labels: Path | None,
    preset: str | None,
    option: Sequence[str],
    method: Sequence[str],
    report: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Cross-validate on your own logs, and compare methods.

    It takes logs as `fit` does, and splits them by mission. --option METHOD.KEY=VALUE goes to one method alone.
    """
    from keelwatch.support.files import PAGE, protect_inputs

    given = training.gather_examples(healthy, faults, labels)
    protect_inputs(report, given.paths, PAGE)

    from keelwatch.evaluation.validation import chosen_methods, evaluate

    methods = chosen_methods(method or "residual")
    options = _by_method(training.method_options(preset, option), methods)
    with progress() as update:
        evaluation = evaluate(
            given.healthy, faults=given.examples, method=methods, options=options, progress=update, **arguments
        )
    if report:
        evaluation.report(report)  # before anything is printed, which can fail
    if as_json:
        print_json(evaluation.to_dict())
    else:
        show_evaluation(evaluation)
    for text in evaluation.notes:
        note(f"note: {text}")
    for name, reason in evaluation.failures.items():
        note(f"warning: {name} could not run. {reason}")
    for text in evaluation.warnings:
        note(f"warning: {text}")
    if report:
        note(f"Wrote {report}")
    if not evaluation.methods:
        sys.exit(2)


def _by_method(given: dict[str, Any], methods: list[str]) -> dict[str, dict[str, Any]]:
    """An option that names no method goes to each, but for the default one in company: it has no paper or preset."""
    options: dict[str, dict[str, Any]] = {}
    for text, value in given.items():
        named, _, key = text.rpartition(".")
        for name in [named.replace("_", "-")] if named else [m for m in methods if m != "residual"] or methods:
            options.setdefault(name, {})[key] = value
    return options
