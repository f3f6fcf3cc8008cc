"""Small simulated seasons, and all that a book says of one."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np

from keelwatch.simulate import boat


@cache
def mission(number, duration=120, **condition):
    log = boat(seed=number, duration=duration, autopilot=True, **condition)
    return replace(log, name=f"m{number}", start=datetime(2026, 4, 1, 9) + timedelta(days=number))


def missions(first, last, **condition):
    return [mission(number, **condition) for number in range(first, last + 1)]


def everything(book):
    """Without the marks' numbers, which tell the order in which they were made."""
    trends = book.trends()
    marks = [replace(mark, id=0) for mark in trends.marks]
    return trends.missions, trends.indicators, marks, [book.findings(each) for each in trends.missions], book.status()


def verdicts(book):
    return [each.verdict for each in book.rows()]


def indicator(book, name):
    return next(each for each in book.indicators() if each.name == name)


def values(book, name):
    return np.array(indicator(book, name).values, dtype=float)
