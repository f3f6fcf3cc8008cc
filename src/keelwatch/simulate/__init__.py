"""Simulated logs, and faults injected into any log."""

from keelwatch.simulate.injection import inject
from keelwatch.simulate.usv import boat

__all__ = ["boat", "inject"]
