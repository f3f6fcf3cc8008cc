"""The `keelwatch` command. Each command imports its work on use, so that `--help` is quick."""

import errno
import gc
import io
import os
import sys
from importlib import import_module

import click

from keelwatch import __version__
from keelwatch.cli.terminal import abandon_output, note
from keelwatch.errors import KeelwatchError
from keelwatch.support.extras import surprise

COMMANDS = (
    "demo",
    "inspect",
    "fit",
    "check",
    "watch",
    "logbook",
    "serve",
    "accept",
    "evaluate",
    "sensitivity",
    "select",
    "augment",
    "simulate",
)
"""Each is a module of this package with a `command`."""
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            try:
                return super().invoke(ctx)
            finally:
                if sys.stdout:
                    sys.stdout.flush()
        except OSError as error:  # for a closed pipe Click would exit 1, which means a fault
            if error.errno not in _UNWRITABLE and not isinstance(error, BrokenPipeError):
                raise
            abandon_output(error)
            return 2


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(__version__, message="keelwatch %(version)s")
def app() -> None:
    """Check a marine vehicle's logs for faults, or watch it live. Healthy logs teach it to find smaller ones."""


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
        error.show(shown := io.StringIO())
        note(shown.getvalue().rstrip())
        status = 2
    except click.Abort:
        status = 130
    except KeelwatchError as error:
        note(f"error: {error}")
        status = 2
    except Exception as error:
        note(f"error: {surprise('Keelwatch', error)}")
        status = 2
    gc.freeze()
    sys.exit(status)
