"""Acceptance testing in a tank: each thruster of a batch against good units, or against the user's own limits."""

from keelwatch.acceptance.batch import Batch, accept
from keelwatch.acceptance.limits import Limit
from keelwatch.acceptance.unit import Line, Unit

__all__ = ["Batch", "Limit", "Line", "Unit", "accept"]
