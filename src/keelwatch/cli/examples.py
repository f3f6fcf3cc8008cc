"""Healthy logs and examples of faults, as the command line gives them."""

from pathlib import Path

from keelwatch.cli.options import pairs
from keelwatch.examples import Example, Span
from keelwatch.labels import Labels, logs_at, read_labels


def gather_examples(healthy: list[Path] | None, faults: list[str] | None, labels: Path | None) -> Labels:
    """What `HEALTHY...`, `--fault NAME=PATH` and `--labels FILE` name, together."""
    listed = read_labels(labels) if labels else Labels([], [], [])
    spans = [Span(log) for place in healthy or () for log in logs_at(place, skip=labels)]
    examples = [Example(log, name) for name, place in pairs(faults, "--fault") for log in logs_at(place, skip=labels)]
    paths = [span.log for span in (*spans, *examples)]
    return Labels(spans + listed.healthy, examples + listed.examples, paths + listed.paths)
