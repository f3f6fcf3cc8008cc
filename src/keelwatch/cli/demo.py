"""`keelwatch demo`."""

from pathlib import Path

import click

from keelwatch.cli.display import show_result, show_summary
from keelwatch.cli.terminal import say

_HEALTHY = 20
_FAULTS = ("entanglement", "thrust-loss")
_SEVERITIES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


@click.command("demo")
@click.option("--out", type=Path, default="keelwatch-demo", metavar="DIR", help="Where to put the files.")
def command(out: Path) -> None:
    """Check a simulated ROV's log with no model, then fit a model to a simulated boat."""
    _one_dive(out)
    _a_model(out)
    say(f"The logs and the model are in {out}.")


def _one_dive(out: Path) -> None:
    from keelwatch.model.checker import check
    from keelwatch.simulate.dataflash import write_dataflash
    from keelwatch.simulate.rov_dive import rov

    say(" The dive is simulated: an ROV whose thruster 5 loses half its thrust at 1:10.\n", lead="One log, no model.")
    write_dataflash(rov(seed=1, fault="weak-thruster", onset=70), log := out / "simulated-dive.BIN")
    result = check(log)
    show_result(result.to_dict())
    say(f" {result.report(log.with_suffix('.html')).resolve().as_uri()}\n", lead="Open the report:")


def _a_model(out: Path) -> None:
    from dataclasses import replace

    from keelwatch.examples import Example
    from keelwatch.fitting import fit
    from keelwatch.sensitivity import measure_sensitivity
    from keelwatch.simulate.export import as_table
    from keelwatch.simulate.usv import boat
    from keelwatch.support.tables import write_table

    def simulated(name: str, seed: int, fault: str | None = None, severity: float = 0.55) -> Path:
        path = out / f"{name}.csv"
        write_table(as_table(boat(seed=seed, fault=fault, severity=severity), units=True), path)
        return path

    say(
        " The data is simulated: a twin-thruster boat in wind and current.\n",
        lead=f"Learning from {_HEALTHY} healthy missions and {len(_FAULTS) * len(_SEVERITIES)} with a known fault.",
    )
    healthy = [simulated(f"healthy/simulated-{seed:02d}", seed) for seed in range(_HEALTHY)]
    cases = [(fault, severity) for fault in _FAULTS for severity in _SEVERITIES]
    examples = [
        Example(simulated(f"{fault}/simulated-{seed}", seed, fault, severity), fault, severity=severity, start=150)
        for seed, (fault, severity) in enumerate(cases, _HEALTHY)
    ]
    # The heading says nothing that the rate of turn does not.
    model = fit(healthy, faults=examples, ignore=["heading"], advice={"entanglement": "return"})
    show_summary(model.summary)

    say(" Faults are injected into 3 more healthy missions.", lead="\nMeasuring what it would miss.")
    spare = [simulated(f"held-out/simulated-{seed}", seed) for seed in range(50, 53)]
    model = replace(model, sensitivity=measure_sensitivity(model, spare, within=10))
    model.save(out / "simulated-boat.kw")

    say(" In the second, the left propeller picks up a rope at 2:30.\n", lead="\nChecking two new missions.")
    show_result(model.check(simulated("simulated-healthy", 100)).to_dict())
    result = model.check(simulated("simulated-rope", 109, "entanglement"))
    show_result(result.to_dict())
    say(f" {result.report(out / 'simulated-rope.html').resolve().as_uri()}", lead="Open the report:")
