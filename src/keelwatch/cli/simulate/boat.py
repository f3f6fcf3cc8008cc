"""`keelwatch simulate boat`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keelwatch.cli.simulate.writing import Count, FirstSeed, Onset, Out, write_logs

if TYPE_CHECKING:
    from keelwatch.logs.recording import Recording


def command(
    out: Out = Path(),
    count: Count = 1,
    seed: FirstSeed = 0,
    duration: Annotated[float, typer.Option(metavar="SECONDS", help="Each mission's length.")] = 300.0,
    fault: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="thrust-loss, entanglement, fouling, frozen-gyro, speed-bias or leak."),
    ] = None,
    onset: Onset = None,
    severity: Annotated[float, typer.Option(min=0, max=1, help="The fault's size.")] = 0.4,
) -> None:
    """A twin-thruster USV with varied manoeuvres, wind, current and battery drain."""
    from keelwatch.simulate import usv

    def make(number: int) -> "Recording":
        return usv.boat(seed=number, duration=duration, fault=fault, onset=onset, severity=severity)

    write_logs(make, out, f"boat-{fault or 'healthy'}", seed=seed, count=count)
