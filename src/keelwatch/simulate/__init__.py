"""Simulated logs, and faults injected into any log."""

from keelwatch.simulate.injection import inject
from keelwatch.simulate.rov_dive import rov
from keelwatch.simulate.submersible import dive
from keelwatch.simulate.tank import thruster
from keelwatch.simulate.usv import boat

__all__ = ["boat", "dive", "inject", "rov", "thruster"]
