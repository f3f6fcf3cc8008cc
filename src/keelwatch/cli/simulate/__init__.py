"""`keelwatch simulate`."""

from importlib import import_module
from importlib.util import find_spec

import typer

command = typer.Typer(help="Write simulated logs.", no_args_is_help=True, rich_markup_mode=None)
for _name in ("boat", "dive", "thruster"):
    if find_spec(f"{__name__}.{_name}"):
        command.command(_name)(import_module(f"{__name__}.{_name}").command)
