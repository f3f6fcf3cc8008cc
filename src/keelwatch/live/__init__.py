"""Watching a vehicle as it runs: links in, and states and events out. It advises and never sends a command."""

from keelwatch.live.watcher import Update, Watcher

__all__ = ["Update", "Watcher"]
