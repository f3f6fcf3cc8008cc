"""Results that are too poor to leave for the reader to find in a table."""

from collections.abc import Iterator

from keelwatch.alarms.calibration import DEFAULT_RATE, Budget
from keelwatch.evaluation.comparison import Performance
from keelwatch.support.words import listing

_TOO_MANY = 0.25
"""Of the faults that are missed, or of the logs that get no verdict."""


def shortfalls(name: str, found: Performance, budget: Budget) -> Iterator[str]:
    """A warning, with what to try, for each way in which a method did poorly."""
    detection = found.detection
    if budget.per_hour is None:
        alarms, aim, words = detection.healthy_alarmed, budget.per_mission or DEFAULT_RATE, "{:.0%} of the healthy logs"
    else:
        alarms, aim, words = detection.false_alarms_per_hour, budget.per_hour, "{:.2g} healthy stretches an hour"
    # Twice the aim, or surely over it. One alarm more than the aim allows is often chance.
    if alarms and (alarms.value > 2 * aim or alarms.low > aim):
        yield (
            f"{name} alarmed on {words.format(alarms.value)}, against an aim of {words.split()[0].format(aim)}. "
            "Look at those logs for real faults. If there are none, learn from more missions and more varied days."
        )
    if detection.called_healthy and detection.called_healthy.value > _TOO_MANY:
        yield (
            f"{name} called {detection.called_healthy.value:.0%} of the faults healthy, so do not rely on it to clear "
            "a mission. Give more examples, or log channels nearer to the fault."
        )
    if detection.inconclusive and detection.inconclusive.value > _TOO_MANY:
        yield (
            f"{name} could give no verdict on {detection.inconclusive.value:.0%} of the logs. "
            "Check one of them with `keelwatch check` to see why."
        )
    if found.diagnosis:
        confusion = found.diagnosis.confusion
        tallies = {
            truth: (row[place], sum(row))
            for place, (truth, row) in enumerate(zip(confusion.truths, confusion.counts, strict=True))
        }
        if poor := [
            f"{right:,} of {total:,} {truth} logs" for truth, (right, total) in tallies.items() if 2 * right < total
        ]:
            yield f"{name} gave the right name to {listing(poor)}, so take its names as guesses."
