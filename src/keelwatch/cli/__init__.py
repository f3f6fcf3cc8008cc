"""The `keelwatch` command. Each command imports its work on use, so that `--help` is quick."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from keelwatch import __version__
from keelwatch.errors import KeelwatchError

# Each is a module of this package with a `command`: a function, or a Typer app of subcommands.
COMMANDS = (
    "demo",
    "inspect",
    "fit",
    "check",
    "watch",
    "evaluate",
    "sensitivity",
    "select",
    "augment",
    "simulate",
)


def _version(asked: bool) -> None:
    if asked:
        print(f"keelwatch {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Learn what a marine vehicle looks like when healthy, then check its logs or watch it live."""


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """The command line, with these commands."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        command = import_module(f"keelwatch.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    """Run the command line. Any failure exits 2, since 1 means a fault in the vehicle."""
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(asked or COMMANDS)(prog_name="keelwatch")
    except KeelwatchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        print(f"error: Keelwatch failed unexpectedly ({error!r}). Please report this.", file=sys.stderr)
        sys.exit(2)
