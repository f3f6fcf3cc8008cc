"""Naming an event's fault, and advising on it."""
