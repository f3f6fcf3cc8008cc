"""Watching a vehicle as it runs: links in, and states and events out. It advises and never sends a command."""

from keelwatch.live.update import Update
from keelwatch.live.watcher import Watcher

__all__ = ["Update", "Watcher"]
