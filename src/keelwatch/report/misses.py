"""A model's sensitivity in words, for the report and the terminal."""

from keelwatch.support.types import State
from keelwatch.support.words import count, duration, quantity

SENSITIVITY_HEADERS = ("Channel", "Healthy std. dev.", "Bias", "Drift", "Gain loss")


def sensitivity_statement(sensitivity: State) -> str:
    """How to read the table of `sensitivity_rows`."""
    within = duration(sensitivity["within"])
    return (
        f"The smallest fault in one channel that raised the alarm within {within} in {sensitivity['found']} of "
        f"{sensitivity['trials']} trials, injected into {count(len(sensitivity['logs']), 'healthy log')} "
        f"({duration(sensitivity['seconds'])}) that the model was not fitted on. Smaller faults may pass unseen. "
        f"A drift is the offset reached after {within}. A gain loss must be found in all the trials of the half "
        "in which the channel is furthest from zero."
    )


def sensitivity_rows(sensitivity: State) -> list[tuple[str, ...]]:
    """One row of text per channel, under `SENSITIVITY_HEADERS`."""

    def cell(row: State, key: str) -> str:
        if key not in row:
            return "not tried"
        if row[key] is None:
            return "not found"
        return f"{100 * row[key]:.3g}%" if key == "gain" else quantity(float(f"{row[key]:.2g}"), row["unit"])

    keys = ("spread", "bias", "drift", "gain")
    return [(name, *(cell(row, key) for key in keys)) for name, row in sensitivity["channels"].items()]
