"""WAV sound and vibration recordings."""

import io
import re
import struct
import warnings
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size
from keelwatch.logs.table.names import chosen
from keelwatch.support.words import duration

_CHUNK_NAME = re.compile(rb"[!-~][ -~]{3}")
"""RIFF allows any printable ASCII, such as Adobe's `_PMX`."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a WAV file as `channel_1`, `channel_2`..., with full scale as 1."""
    from scipy.io import wavfile

    notes: list[str] = []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", wavfile.WavFileWarning)
            rate, samples = wavfile.read(_mended(path, notes))
    except (ValueError, TypeError, struct.error, ZeroDivisionError, UnboundLocalError) as error:
        raise ReadError(f"{path} is not a readable WAV file: {error}. Save it as PCM or floating-point WAV.") from error
    if not (rate and samples.size):
        raise ReadError(f"{path} holds no sound. Check that the recording was saved whole.")
    tracks = {f"channel_{i}": track for i, track in enumerate(samples.reshape(len(samples), -1).T, 1)}
    scale = 1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1)
    zero = scale if samples.dtype.kind == "u" else 0.0
    time, wanted = np.arange(len(samples)) / rate, chosen(tracks, options.channels, path.name)
    channels = {n: Channel(time, (track.astype(float) - zero) / scale) for n, track in tracks.items() if n in wanted}
    return Recording(channels, notes=tuple(notes))


def _mended(path: Path, notes: list[str]) -> Path | io.BytesIO:
    """The file, or a copy with true sizes in its header. A recorder that loses power never writes them."""
    end = path.stat().st_size
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF":
            return path
        tracks = byte_rate = frame = 0
        while (chunk := struct.unpack("<4sI", file.read(8)))[0] != b"data":
            following = file.tell() + chunk[1] + chunk[1] % 2
            if chunk[0] == b"fmt ":
                tracks, _, byte_rate, frame = struct.unpack("<2xHIIH", file.read(14))
            file.seek(following)
        start, declared = file.tell(), chunk[1]
        size = (end - start) // frame * frame
        check_size(path.name, tracks, size // frame * tracks)
        file.seek(start + declared + declared % 2)
        after = file.read(8)
        another_chunk = _CHUNK_NAME.match(after) and int.from_bytes(after[4:], "little") <= end - file.tell()
        if 0 < declared <= size and (size - declared < 8 or another_chunk):
            return path
        file.seek(0)
        copy = io.BytesIO(file.read(start + size))
    for place, value in ((4, start + size - 8), (start - 4, size)):
        struct.pack_into("<I", copy.getbuffer(), place, value)
    notes.append(f"The recording was cut or never closed. The {duration(size / byte_rate)} in the file were read.")
    return copy
