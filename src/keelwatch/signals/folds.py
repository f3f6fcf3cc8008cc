"""Splitting healthy missions for cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.signals.frames import Frames

FEWEST_MISSIONS = 3
"""With fewer, missions are cut into blocks."""
_BLOCKS = 5


@dataclass(frozen=True)
class Block:
    """Rows of one healthy mission that are held out together."""

    mission: int
    rows: slice


def split(healthy: Sequence[Frames], most: int) -> list[list[Block]]:
    """At most `most` folds, each of whole missions if there are enough."""
    cuts = 1 if len(healthy) >= FEWEST_MISSIONS else _BLOCKS
    blocks = []
    for mission, frames in enumerate(healthy):
        active = np.flatnonzero(~frames.idle)
        edges = [0, *(int(active[len(active) * cut // cuts]) for cut in range(1, cuts)), len(frames)]
        blocks += [Block(mission, slice(*edges[cut : cut + 2])) for cut in range(cuts)]
    return deal(blocks, most)


def deal[Group](groups: Sequence[Group], most: int) -> list[list[Group]]:
    """Deal groups out in turn to at most `most` folds. Groups that are sorted by class make stratified folds."""
    return [list(groups[fold::most]) for fold in range(min(most, len(groups)))]
