"""Stage 1: groups of correlated signals (eq. 1-4)."""

import numpy as np

from keelwatch.support.types import Floats


def correlation_distance(rows: Floats, *, signed: bool = False) -> Floats:
    """Eq. 3 between the columns of `rows`, none of them constant. Unless `signed`, opposite columns are close."""
    correlation = np.atleast_2d(np.corrcoef(rows, rowvar=False))
    distance: Floats = 1 - (correlation if signed else np.abs(correlation))
    return distance.clip(0, 2)


def group_signals(rows: Floats, *, size: int = 10, signed: bool = False, loosest: float = 0.5) -> list[list[int]]:
    """Partition the columns of `rows`, largest group first.

    Columns are merged by average linkage into one tree, whose top links are then broken until no group has more
    than `size` columns, or was joined at a distance over `loosest`. A constant column stands alone.

    >>> a, b = np.random.default_rng(0).normal(size=(2, 200))
    >>> group_signals(np.column_stack([a, b, -a, 0 * a]))
    [[0, 2], [1], [3]]
    """
    from scipy.cluster.hierarchy import linkage, to_tree

    varies = np.ptp(rows, axis=0) > 0
    varying = np.flatnonzero(varies)
    if len(varying) < 2:
        return [[column] for column in range(rows.shape[1])]
    groups = [[column] for column in np.flatnonzero(~varies).tolist()]
    distance = correlation_distance(rows[:, varying], signed=signed)
    pending = [to_tree(linkage(distance[np.triu_indices(len(varying), 1)], "average"))]
    while pending:
        node = pending.pop()
        if node.count > size or node.dist > loosest:
            pending += [node.left, node.right]
        else:
            groups.append(sorted(varying[node.pre_order()].tolist()))
    return sorted(groups, key=lambda group: (-len(group), group))
