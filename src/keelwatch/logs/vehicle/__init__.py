"""Readers of the logs that autopilots and robots write. Each format's module has `read(path, options)`."""
