"""Telling a file's format by its first bytes, where its name does not."""

import re
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from keelwatch.errors import ReadError
from keelwatch.logs.foreign import FOREIGN

_HEAD = 8192
_GZIP = b"\x1f\x8b"
_SENTENCE = rb'(?<!")[$!](?:[A-Z][A-Z0-9][A-Z]{3}|P[A-Z0-9]{3,7}),'
_SIGNATURES = {
    "marine.slocum_ascii": rb"dbd_label: +DBD_ASC",
    "marine.slocum": rb".{0,132}?dbd_label:",  # compression puts a few bytes in front
    "marine.netcdf": rb"CDF[\x01\x02\x05]|\x89HDF\r\n\x1a\n",
    "marine.alog": rb"(?:%[^\n]*\n){0,9}%+ *LOGSTART[^\n]*\n(?:%[^\n]*\n|\s*\n)* *[-\d.]+\s+[A-Za-z_]\S*\s+[A-Za-z_]",
    "marine.dataflash_text": rb"(?:[^\n]{0,80}\n){0,12}?FMT, ?\d+, ?\d+, ?\w+,",
    "marine.cockpit": rb"epoch,timestamp,(?:/mavlink/|[^\n]*\n\d{13},\d{4}-)",
}
"""Formats that come under many names, or under names that others use too: .dat, .log, .txt, .csv."""
_OWN_NAMES = {
    "vehicle.dataflash": rb"\xa3\x95\x80\x80\x59FMT",
    "vehicle.ulog": rb"ULog\x01\x12\x35",
    "vehicle.ros": rb"#ROSBAG V2|\x89MCAP0\r\n",
    "table.parquet": rb"PAR1[\0-\x1f]",
}
"""Formats with an ending of their own, for a file that has lost it."""


def reader_by_content(path: Path, by_name: str | None) -> str | None:
    """The reader for a file whose ending suggests `by_name`, if any. A format that has none is refused by its name."""
    if not path.is_file():  # a pipe can be read only once
        return by_name
    with path.open("rb") as file:
        head = file.read(_HEAD)
    if head.startswith(b"\x89MCAP0") and not head[21:].startswith(b"ros"):  # the name of its profile
        from keelwatch.logs.marine.blueos import is_recording

        return "marine.blueos" if is_recording(path) else "vehicle.ros"
    # Sonars and loggers of all kinds write .bin too. The other endings are their formats' own.
    if by_name and (by_name != "vehicle.dataflash" or head.startswith(b"\xa3\x95")):
        return by_name
    if zipped := head.startswith(_GZIP):
        with suppress(zlib.error):
            head = zlib.decompressobj(31).decompress(head, _HEAD)
    head = head.removeprefix(b"\xef\xbb\xbf")
    for reader, signature in (_SIGNATURES | _OWN_NAMES).items():
        if _compiled(signature).match(head):
            if zipped and reader in ("marine.slocum", "marine.netcdf", *_OWN_NAMES):
                raise ReadError(f"{path} is compressed, and only text logs are read that way. Unpack it with gunzip.")
            return reader
    if _is_nmea(head):
        return "marine.nmea"
    for signature, name, remedy in FOREIGN:
        if _compiled(signature).match(head):
            raise ReadError(f"{path} is {name}, which Keelwatch does not read. {remedy}")
    return by_name


def _is_nmea(head: bytes) -> bool:
    """Whether a fair share of the lines hold a sentence. Multiplexers mix in others, and a table would quote it."""
    sentences = len(_compiled(_SENTENCE).findall(head)) if b"$" in head or b"!" in head else 0
    return sentences > 1 and 5 * sentences >= head.count(b"\n")


@cache
def _compiled(signature: bytes) -> re.Pattern[bytes]:
    return re.compile(signature, re.DOTALL)
