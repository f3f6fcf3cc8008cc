"""`keelwatch simulate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelwatch.cli.options import Decorator, together
from keelwatch.cli.terminal import note, say
from keelwatch.errors import UsageError

if TYPE_CHECKING:
    from keelwatch.logs.recording import Recording

_TABLES = (".csv", ".parquet")


def _missions(seconds: float, faults: str, files: str = ".csv or .parquet") -> Decorator:
    return together(
        click.option("--out", "-o", type=Path, default=".", metavar="PATH", help=f"A folder, or one {files}."),
        click.option("--count", "-n", type=click.IntRange(1), default=1, metavar="N", help="How many missions."),
        click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The first; the others count up."),
        click.option("--duration", default=seconds, metavar="SECONDS", help="Each mission's length."),
        click.option("--fault", metavar="NAME", help=faults),
        click.option("--onset", type=float, metavar="SECONDS", help="When the fault begins."),
    )


@click.group("simulate")
def command() -> None:
    """Write simulated logs."""


@command.command()
@_missions(
    180.0,
    "weak-thruster, dead-thruster, reversed-thruster, all-stop, flooding, leak, frozen-depth, depth-drift, "
    "compass-interference, battery-sag, low-battery or overheating.",
    ".BIN",
)
@click.option("--severity", type=click.FloatRange(0, 1), default=0.5, metavar="SIZE", help="The fault's size.")
@click.option("--thruster", default=5, metavar="N", help="The motor that a thruster's fault strikes.")
@click.option("--frame", default="vectored", metavar="NAME", help="One of ArduSub's stock frames.")
@click.option("--esc", is_flag=True, help="Log each ESC's current, speed and temperature.")
def rov(**options: Any) -> None:
    """A tethered ROV under ArduSub's depth hold, as a .BIN log."""
    from keelwatch.simulate import rov_dive

    _write(rov_dive.rov, "rov", suffixes=(".BIN",), **options)


@command.command()
@_missions(300.0, "thrust-loss, entanglement, fouling, frozen-gyro, speed-bias or leak.")
@click.option("--severity", type=click.FloatRange(0, 1), default=0.4, metavar="SIZE", help="The fault's size.")
@click.option("--autopilot", is_flag=True, help="Hold the heading in closed loop.")
def boat(**options: Any) -> None:
    """A twin-thruster USV in wind and current, at 10 Hz."""
    from keelwatch.simulate import usv

    _write(usv.boat, "boat", **options)


@command.command()
@_missions(41_928.0, "valve-box; by default at 2100 m.")
@click.option("--severity", type=click.FloatRange(0, 10), default=1.0, metavar="SIZE", help="The fault's size.")
@click.option("--channels", default=52, metavar="52|294", help="The hydraulic system, or the whole vehicle.")
def dive(**options: Any) -> None:
    """A manned submersible's hydraulic system, at 2 Hz."""
    from keelwatch.simulate import submersible

    def make(seed: int, onset: float | None, **rest: Any) -> Recording:
        onset = submersible.failure_time(seed=seed, duration=rest["duration"]) if onset is None else onset
        log = submersible.dive(seed=seed, onset=onset, **rest)
        if rest["fault"]:
            note(f"With seed {seed}, the valve box fails at {onset:g} s.")
        return log

    _write(make, "dive", **options)


@command.command()
@_missions(20.0, "breakage-1cm, breakage-2cm, breakage-3cm, thin-rope, thick-rope, net or bearing.")
@click.option("--case", default=1, metavar="1|2", help="The paper's battery voltage and entanglements.")
@click.option("--battery", type=float, metavar="VOLTS", help="In place of the case's voltage.")
@click.option("--vary-throttle", is_flag=True, help="Move the throttle, and log it.")
def thruster(**options: Any) -> None:
    """One thruster in a water tank, at 1 kHz."""
    from keelwatch.simulate import tank

    _write(tank.thruster, "thruster", **options)


def _write(
    make: Callable[..., Recording],
    vehicle: str,
    out: Path,
    count: int,
    seed: int,
    suffixes: tuple[str, ...] = _TABLES,
    **options: Any,
) -> None:
    """Write a mission for each of `count` seeds, and print its path. In a folder they get the first suffix."""
    from keelwatch.simulate.export import write_log

    one_file = out.suffix.lower() in (*_TABLES, ".bin")
    if one_file and out.suffix.lower() not in map(str.lower, suffixes):
        raise UsageError(f"This simulator cannot write {out}. Give a folder, or a {' or '.join(suffixes)} file.")
    if one_file and count > 1:
        raise UsageError(f"{out} is one file, and cannot hold {count} missions. Give a folder.")
    for number in range(seed, seed + count):
        name = f"simulated-{vehicle}-{options['fault'] or 'healthy'}-{number:03d}{suffixes[0]}"
        path = out if one_file else out / name
        write_log(make(seed=number, **options), path)
        say(str(path))
    note("This data is simulated.")
