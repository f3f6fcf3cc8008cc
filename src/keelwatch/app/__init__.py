"""A logbook as a web app, for those who will not use a terminal."""

from keelwatch.app.server import Server

__all__ = ["Server"]
