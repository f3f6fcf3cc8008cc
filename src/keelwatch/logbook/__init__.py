"""One vehicle's missions in one file: verdicts, indicators, changes and marks."""

from keelwatch.logbook.book import Logbook
from keelwatch.logbook.marks import KINDS, PARTS
from keelwatch.logbook.records import Added, Change, Forecast, Indicator, Mark, Mission

__all__ = ["KINDS", "PARTS", "Added", "Change", "Forecast", "Indicator", "Logbook", "Mark", "Mission"]
