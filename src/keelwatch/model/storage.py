"""The model file: a ZIP of one JSON document and its arrays. Loading runs no code."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

from keelwatch import __version__
from keelwatch.errors import LimitError, ModelFileError
from keelwatch.limits import MAX_MODEL_BYTES
from keelwatch.support.files import MODEL, replacing
from keelwatch.support.types import State

FORMAT_VERSION = 2
_DOCUMENT = "model.json"
# A two-item list, not a dict, stands for an array: users' channel names are dict keys, and could mimic one.
_ARRAY = "\0array"
ModelFile = str | os.PathLike[str] | io.BytesIO
"""A logbook keeps its models as bytes."""


def save_state(state: State, path: ModelFile) -> None:
    """Write `state` atomically. The same state always gives the same bytes."""
    arrays: list[np.ndarray[Any, Any]] = []

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"a model file cannot hold {type(value).__name__}")
        arrays.append(value.astype(value.dtype.newbyteorder("<")))
        return [_ARRAY, {"index": len(arrays) - 1, "dtype": arrays[-1].dtype.str, "shape": value.shape}]

    model = json.loads(json.dumps(state, default=set_aside))
    members = {f"arrays/{index}": array.tobytes() for index, array in enumerate(arrays)}
    document = {"format": "keelwatch", "version": FORMAT_VERSION, "written_by": __version__, "model": model}
    document["checksum"] = _checksum(model, map(zlib.crc32, members.values()))
    members = {_DOCUMENT: json.dumps(document).encode()} | members
    opened = nullcontext(path) if isinstance(path, io.BytesIO) else replacing(path, MODEL)
    with opened as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def load_state(path: ModelFile) -> tuple[State, int]:
    """What `save_state` wrote, and its format. The version and the sizes are checked before any array is made."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise LimitError(
                    f"{path} declares more than the {MAX_MODEL_BYTES >> 20} MiB that a model may hold. "
                    "It is probably damaged: fit it again."
                )
            document = json.loads(archive.read(_DOCUMENT))
            if document["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} is in model format {document['version']}, from a newer Keelwatch; "
                    f"this one reads format {FORMAT_VERSION}. Upgrade Keelwatch."
                )
            used: set[str] = set()
            state = _with_arrays(document["model"], archive, used)
            checksum = _checksum(document["model"], (archive.getinfo(name).CRC for name in used))
            if document.get("checksum", checksum) != checksum:
                raise ValueError("it was changed after it was written")
            return state, document["version"]
    except OSError as error:
        raise ModelFileError(
            f"Cannot open the model {path}: {error.strerror or error}. Check the path, or run `keelwatch fit`."
        ) from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise damaged(path) from error


def damaged(path: ModelFile) -> ModelFileError:
    """The error for a file whose contents make no model."""
    return ModelFileError(
        f"{path} is damaged or is not a Keelwatch model. Restore it from a copy, or run `keelwatch fit` again."
    )


def _checksum(model: State, arrays: Iterable[int]) -> int:
    """Of a document's model and its arrays' CRCs. An archiver renews those after an edit, but not this.

    No rule of ranges could catch every edit that blinds a model, since a limit that is merely large does.
    """
    return zlib.crc32(json.dumps([model, sorted(arrays)]).encode())


def _with_arrays(node: Any, archive: zipfile.ZipFile, used: set[str]) -> Any:
    if isinstance(node, dict):
        return {key: _with_arrays(value, archive, used) for key, value in node.items()}
    if not isinstance(node, list):
        return node
    if node[:1] != [_ARRAY]:
        return [_with_arrays(value, archive, used) for value in node]
    name, dtype, shape = f"arrays/{node[1]['index']}", np.dtype(node[1]["dtype"]), node[1]["shape"]
    size = math.prod(map(int, shape)) * dtype.itemsize
    if name in used or dtype.kind not in "biuf" or size != archive.getinfo(name).file_size:
        raise ValueError("an array does not match its declaration")
    used.add(name)
    return np.frombuffer(archive.read(name), dtype).reshape(shape).copy()
