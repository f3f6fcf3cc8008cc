"""Fault detection and diagnosis for marine vehicles.

>>> import keelwatch
>>> from keelwatch.simulate import boat
>>> model = keelwatch.fit([boat(seed=seed) for seed in range(8)])
>>> model.check(boat(seed=99, fault="thrust-loss")).verdict
'fault'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keelwatch.errors import KeelwatchError

if TYPE_CHECKING:
    from keelwatch.acceptance import accept
    from keelwatch.adaptation import adapt
    from keelwatch.alarms.events import Event
    from keelwatch.evaluation import evaluate
    from keelwatch.examples import Example, Span
    from keelwatch.fitting import fit
    from keelwatch.labels import read_labels
    from keelwatch.logbook import Logbook
    from keelwatch.logs import read
    from keelwatch.logs.recording import Channel, Recording
    from keelwatch.methods.evidence import Evidence
    from keelwatch.methods.finding import Finding
    from keelwatch.model.checker import check, stream
    from keelwatch.model.inspection import inspect
    from keelwatch.model.model import Model, load
    from keelwatch.model.result import Result
    from keelwatch.model.stream import Stream

__version__ = "0.2.0"

# Imported on first use, so that `keelwatch --help` loads neither NumPy nor Polars.
_HOMES = {
    "Channel": "logs.recording",
    "Event": "alarms.events",
    "Evidence": "methods.evidence",
    "Example": "examples",
    "Finding": "methods.finding",
    "Logbook": "logbook",
    "Model": "model.model",
    "Recording": "logs.recording",
    "Result": "model.result",
    "Span": "examples",
    "Stream": "model.stream",
    "accept": "acceptance",
    "adapt": "adaptation",
    "check": "model.checker",
    "stream": "model.checker",
    "evaluate": "evaluation",
    "fit": "fitting",
    "inspect": "model.inspection",
    "load": "model.model",
    "read": "logs",
    "read_labels": "labels",
}

__all__ = [
    "Channel",
    "Event",
    "Evidence",
    "Example",
    "Finding",
    "KeelwatchError",
    "Logbook",
    "Model",
    "Recording",
    "Result",
    "Span",
    "Stream",
    "accept",
    "adapt",
    "check",
    "evaluate",
    "fit",
    "inspect",
    "load",
    "read",
    "read_labels",
    "stream",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keelwatch' has no attribute {name!r}")
    return getattr(import_module(f"keelwatch.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
