"""The forms in which a program may hold several missions: a list, a folder, a dict, a groupby or one long frame."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass, replace
from typing import Any

from keelwatch.logs.folders import find_logs
from keelwatch.logs.recording import Recording


def is_table(source: Any) -> bool:
    """Whether it is a frame, or a dict that holds one row or some columns."""
    if isinstance(source, Mapping):
        values = source.values()
        return not values or not (any(map(_is_log, values)) or all(isinstance(value, str) for value in values))
    return hasattr(source, "collect_schema") or hasattr(source, "columns")


def is_groupby(source: Any) -> bool:
    """Whether it comes from pandas's `groupby` or Polars's `group_by`."""
    return type(source).__name__ in ("DataFrameGroupBy", "GroupBy")


def by_name(logs: Any) -> Mapping[Any, Any] | None:
    """A dict of logs as it is, and a groupby as one, in order of its keys. None for anything else."""
    if is_groupby(logs):
        from keelwatch.logs.table.frames import groups_of

        return groups_of(logs)
    return logs if isinstance(logs, Mapping) and not is_table(logs) else None


def each_log(logs: Any) -> list[Any]:
    """A source for each mission. A lone log stands for a list of one, and a folder for the logs in it."""
    if isinstance(logs, str | os.PathLike):
        return list(find_logs([logs]))
    if isinstance(logs, Mapping) and not logs:
        return []
    if (named := by_name(logs)) is not None:
        return [mission for key, log in named.items() for mission in missions_in(log, key)]
    if is_table(logs) or not isinstance(logs, Iterable):
        return missions_in(logs)
    return [mission for log in logs for mission in missions_in(log)]


def missions_in(log: Any, key: Any = None) -> list[Any]:
    """The missions of a frame with a `mission` column, or else the log alone. `key` names one that has no file."""
    if isinstance(log, tuple) and len(log) == 2 and is_table(log[1]) and not _names_a_log(log[0]):
        key, log = log  # an item of a groupby or of a dict
    if isinstance(log, Recording):
        return [log if key is None else replace(log, name=mission_name(key))]
    if not is_table(log):
        return [log]
    from keelwatch.logs.table.frames import tables_of  # here, so that vehicle logs do not wait for Polars

    return tables_of(log, None if key is None else mission_name(key))


def mission_name(key: Any) -> str:
    """A dict's or a group's key as the name of a log: `dive-07` as it is, and `mission 7` for a bare number."""
    parts = key if isinstance(key, tuple) else (key,)
    name = ", ".join(f"{part:.15g}" if isinstance(part, float) else str(part) for part in parts)
    return name if any(map(str.isalpha, name)) else f"mission {name}"


def _is_log(value: Any) -> bool:
    if isinstance(value, int | float):
        return False
    if isinstance(value, list | tuple):
        return bool(value) and (_is_log(value[0]) or _names_a_log(value[0]))
    is_frame = not isinstance(value, Mapping) and is_table(value)
    return is_frame or isinstance(value, Recording | os.PathLike) or is_dataclass(value)  # as a `Span` is


def _names_a_log(value: Any) -> bool:
    return os.path.exists(value) if isinstance(value, str) else _is_log(value)  # noqa: PTH110 (it never raises)
