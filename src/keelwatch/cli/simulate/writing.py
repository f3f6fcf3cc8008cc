"""What the simulators' commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keelwatch.cli.terminal import note, say

if TYPE_CHECKING:
    from keelwatch.logs.recording import Recording


Out = Annotated[Path, typer.Option("--out", "-o", metavar="PATH", help="A folder, or one .csv or .parquet file.")]
Count = Annotated[int, typer.Option("--count", "-n", min=1, help="How many missions.")]
FirstSeed = Annotated[int, typer.Option(min=0, help="The first mission's seed; the others count up from it.")]
Onset = Annotated[float | None, typer.Option(metavar="SECONDS", help="When the fault begins.")]


def write_logs(make: Callable[[int], "Recording"], out: Path, stem: str, *, seed: int, count: int) -> None:
    """Write `make(seed)` for `count` seeds, and print each path."""
    from keelwatch.errors import UsageError
    from keelwatch.simulate.export import as_table
    from keelwatch.tables import write_table

    one_file = out.suffix.lower() in (".csv", ".parquet")
    if one_file and count > 1:
        raise UsageError(f"{out} is one file, and cannot hold {count} missions. Give a folder.")
    for number in range(seed, seed + count):
        path = out if one_file else out / f"simulated-{stem}-{number:03d}.csv"
        write_table(as_table(make(number), units=True), path)
        say(str(path))
    note("This data is simulated.")
