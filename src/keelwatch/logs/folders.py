"""Finding the logs in folders."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from keelwatch.errors import ReadError
from keelwatch.logs.marine.companions import without_companions

# A list of what to pass over, not of what to take: a log with an odd name is then read or refused, never missed.
_NOT_A_LOG = re.compile(
    r"^([.]|~\$|__(macosx|pycache)__$|(readme|licen[cs]e|notes?)([.](txt|md))?$|thumbs[.]db$|lost\+found$"
    r"|lastlog[.]txt$|crash_dump[.]bin$|ardupilot[.]abin$|dataman$|parameters_backup[.]bson$"
    r"|system volume information$)"
    r"|[.](kw|md|rst|pdf|docx?|pptx?|html?|png|jpe?g|gif|svg|mp4|mkv|mov|avi|ass|srt|py|ipynb|m|sh|ya?ml|toml|ini|cfg"
    r"|params?|parm|plan|waypoints|kml|kmz|tdms_index|db3-(shm|wal)|rlog|stg|bak|lua|apj"
    r"|cac|ccc|[mn][lc]g|_moos|_bhv|[bsxy]log|gli[.]evt[.]\d+([.]gz)?)$",
    re.IGNORECASE,
)
_BAG_FILE = re.compile(r"[.](db3|mcap)([.]zstd)?$", re.IGNORECASE)


def find_logs(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """One path per mission: a folder is replaced by the logs in and below it, in order of name."""
    found: list[Path] = []
    for path in map(Path, paths):
        logs = _walk(path, set())
        if not logs:
            raise ReadError(f"The folder {path} holds no logs. Check the path.")
        found += logs
    return found


def holds_bag_files(folder: Path) -> bool:
    """Whether a folder has the files of a ROS 2 bag in it."""
    return any(_BAG_FILE.search(entry.name) for entry in folder.iterdir())


def _is_bag(folder: Path) -> bool:
    """Whether a folder is one bag. A power cut leaves no metadata, only files named after the folder."""
    parts = [entry.name for entry in _candidates(folder)]
    own = rf"{re.escape(folder.resolve().name)}_\d+{_BAG_FILE.pattern}"
    described = (folder / "metadata.yaml").is_file() and holds_bag_files(folder)
    return described or (bool(parts) and all(re.fullmatch(own, part) for part in parts))


def _walk(path: Path, seen: set[Path]) -> list[Path]:
    try:
        if not path.is_dir() or _is_bag(path):
            return [path]
        if path.resolve() in seen:  # a link may lead back to a folder above it
            return []
        seen.add(path.resolve())
        return [log for entry in _candidates(path) for log in _walk(entry, seen)]
    except OSError:  # `read` reports it, and the other logs go on
        return [path]


def _candidates(folder: Path) -> list[Path]:
    return without_companions(sorted(entry for entry in folder.iterdir() if not _NOT_A_LOG.search(entry.name)))
