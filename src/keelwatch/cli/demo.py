"""`keelwatch demo`."""

from pathlib import Path
from typing import Annotated

import typer

from keelwatch.cli.display import show_result, show_summary
from keelwatch.cli.terminal import say


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the files.")] = Path("keelwatch-demo"),
) -> None:
    """Simulate a boat, fit a model and check two new missions."""
    from keelwatch.fitting import fit
    from keelwatch.simulate.export import as_table
    from keelwatch.simulate.usv import boat
    from keelwatch.tables import write_table

    def simulated(name: str, seed: int, fault: str | None = None) -> Path:
        path = out / f"{name}.csv"
        write_table(as_table(boat(seed=seed, fault=fault), units=True), path)
        return path

    say(
        " The data is simulated: a twin-thruster boat in wind and current.\n",
        lead="Learning from 20 healthy missions.",
    )
    model = fit([simulated(f"healthy/simulated-{seed:02d}", seed) for seed in range(20)])
    model.save(out / "boat.kw")
    show_summary(model.summary)
    say(" In the second, the left propeller picks up a rope at 2:30.\n", lead="\nChecking two new missions.")
    for path in simulated("simulated-healthy", 100), simulated("simulated-rope", 101, "entanglement"):
        show_result(model.check(path).to_dict())
    say(f"The logs and the model are in {out}.")
