"""Type names shared by every stage."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64 | Any]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

State: TypeAlias = dict[str, Any]
"""What a model file can hold: JSON values and numeric arrays, in nested dicts and lists."""

Progress: TypeAlias = Callable[[str, float], None]
"""Called with the name of a stage and the share of it that is done, from 0 to 1."""


def no_progress(stage: str, done: float) -> None:
    """The default `Progress`: the library never prints."""
