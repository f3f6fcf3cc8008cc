"""The `keelwatch` command. Each command imports its work on use, so that `--help` is quick."""

import gc
import io
import os
import sys
from importlib import import_module

import click

from keelwatch import __version__
from keelwatch.errors import KeelwatchError

COMMANDS = ("demo", "inspect", "fit", "check", "watch", "evaluate", "sensitivity", "select", "augment", "simulate")
"""Each is a module of this package with a `command`."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Click would exit 1, which means a fault
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 2


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(__version__, message="keelwatch %(version)s")
def app() -> None:
    """Learn what a marine vehicle looks like when healthy, then check its logs or watch it live."""


def main() -> None:
    """Run the command line. Any failure exits 2, since 1 means a fault in the vehicle."""
    # Imports make many objects and little garbage. Collecting among them costs a tenth of a short command's time.
    gc.set_threshold(100_000)
    # The matrices are small, and NumPy's own threads cost more to start and feed than they save. Read on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not cost the verdict
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(prog_name="keelwatch", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = 2
    except click.Abort:
        status = 130
    except KeelwatchError as error:
        print(f"error: {error}", file=sys.stderr)
        status = 2
    except Exception as error:
        print(f"error: Keelwatch failed unexpectedly ({error!r}). Please report this.", file=sys.stderr)
        status = 2
    gc.freeze()
    sys.exit(status)
