"""`keelwatch simulate dive`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keelwatch.cli.simulate.writing import Count, FirstSeed, Onset, Out, write_logs
from keelwatch.cli.terminal import note

if TYPE_CHECKING:
    from keelwatch.logs.recording import Recording


def command(
    out: Out = Path(),
    count: Count = 1,
    seed: FirstSeed = 0,
    duration: Annotated[float, typer.Option(metavar="SECONDS", help="Each dive's length.")] = 41_928.0,
    channels: Annotated[int, typer.Option(help="52 of the hydraulic system, or 294 of the whole vehicle.")] = 52,
    fault: Annotated[str | None, typer.Option(metavar="NAME", help="valve-box; by default at 2100 m.")] = None,
    onset: Onset = None,
    severity: Annotated[float, typer.Option(min=0, max=10, help="The fault's size.")] = 1.0,
) -> None:
    """A manned submersible's hydraulic system at 2 Hz, with the flooding of its main valve box."""
    from keelwatch.simulate import submersible

    def make(number: int) -> "Recording":
        start = submersible.failure_time(seed=number, duration=duration) if onset is None else onset
        log = submersible.dive(
            seed=number, duration=duration, channels=channels, fault=fault, onset=start, severity=severity
        )
        if fault:
            note(f"With seed {number}, the valve box fails at {start:g} s.")
        return log

    write_logs(make, out, f"dive-{fault or 'healthy'}", seed=seed, count=count)
