"""Examples of faults, as the command line gives them."""

import glob
from pathlib import Path

from keelwatch.cli.options import pairs
from keelwatch.examples import Example
from keelwatch.logs import find_logs


def gather_examples(faults: list[str] | None, labels: Path | None) -> list[Example]:
    """The examples that `--fault NAME=PATH` and `--labels FILE` name."""
    examples = []
    for name, place in pairs(faults, "--fault"):
        # The shell expands neither a glob nor a tilde after `NAME=`.
        path = Path(place).expanduser()
        paths = [str(path)] if path.exists() else sorted(glob.glob(str(path))) or [str(path)]  # noqa: PTH207
        examples += [Example(log, name) for log in find_logs(paths)]
    return examples
