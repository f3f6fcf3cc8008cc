"""Type names shared by every stage."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64 | Any]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

type State = dict[str, Any]
"""What a model file can hold: JSON values and numeric arrays, in nested dicts and lists."""

type Progress = Callable[[str, float], None]
"""Called with the name of a stage and the share of it that is done, from 0 to 1."""


def no_progress(stage: str, done: float) -> None:
    """The default `Progress`: the library never prints."""
