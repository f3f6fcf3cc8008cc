"""`keelwatch simulate thruster`."""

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
    duration: Annotated[float, typer.Option(metavar="SECONDS", help="Each run's length.")] = 20.0,
    fault: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="breakage-1cm, breakage-2cm, breakage-3cm, thin-rope, thick-rope or net."),
    ] = None,
    onset: Onset = None,
    case: Annotated[int, typer.Option(metavar="1|2", help="The paper's battery voltage and entanglements.")] = 1,
    battery: Annotated[float | None, typer.Option(metavar="VOLTS", help="In place of the case's voltage.")] = None,
    vary_throttle: Annotated[bool, typer.Option("--vary-throttle", help="Move the throttle, and log it.")] = False,
) -> None:
    """One thruster in a water tank at 1 kHz: vibration, current, RPM and voltages."""
    from keelwatch.simulate.tank import thruster

    def make(number: int) -> "Recording":
        return thruster(
            seed=number,
            duration=duration,
            fault=fault,
            onset=onset,
            case=case,
            battery=battery,
            vary_throttle=vary_throttle,
        )

    write_logs(make, out, f"thruster-{fault or 'healthy'}", seed=seed, count=count)
