"""`keelwatch simulate`."""

import typer

from keelwatch.cli.simulate import boat, dive, thruster

command = typer.Typer(help="Write simulated logs.", no_args_is_help=True, rich_markup_mode=None)
command.command("boat")(boat.command)
command.command("dive")(dive.command)
command.command("thruster")(thruster.command)
