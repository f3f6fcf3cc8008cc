"""ROS 1 bags and ROS 2 recordings (db3 or MCAP, a file or its folder)."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.vehicle.assembly import Selection, assemble
from keelwatch.logs.vehicle.ros_bag import read_bag
from keelwatch.logs.vehicle.ros_db3 import read_db3
from keelwatch.logs.vehicle.ros_inflate import inflate_to
from keelwatch.logs.vehicle.ros_mcap import read_mcap
from keelwatch.logs.vehicle.ros_topics import Topics

_STORAGE = {b"#ROSBAG V2.0\n": read_bag, b"\x89MCAP0\r\n": read_mcap, b"SQLite format 3\0": read_db3}
_PARTS = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd")


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a bag. Every message is timed by when it was recorded, the one clock that all topics share."""
    selection = Selection(path.name, options.channels)
    topics = Topics(selection)
    files = _parts(path) if path.is_dir() else [path]
    notes = []
    for file in files:
        notes += [
            f"{file.name}: {note}" if len(files) > 1 else note for note in _read_file(file, topics, len(files) > 1)
        ]
    if path.is_dir() and topics.messages < (listed := _listed_messages(path)):
        notes.append(f"metadata.yaml lists {listed:,} messages, and the folder's files hold {topics.messages:,}.")
    channels = topics.channels(notes)
    hints = dict.fromkeys(topics.unsteady & channels.keys(), "ignored")
    return assemble(path, channels, selection, notes, hints=hints, platform="ROS", epoch=0.0, origin=topics.began)


def _parts(folder: Path) -> list[Path]:
    """The folder's own files count, not its metadata.yaml, which a power cut leaves unwritten."""
    files = {file.name: file for file in folder.iterdir() if file.name.endswith(_PARTS)}
    if not files:
        raise ReadError(f"{folder.name} holds no .db3 or .mcap file. Check that the whole recording was copied.")
    names = [name for name in files if name.removesuffix(".zstd") == name or name.removesuffix(".zstd") not in files]
    return [files[name] for name in sorted(names, key=lambda name: (len(name), name))]


def _listed_messages(folder: Path) -> int:
    metadata = folder / "metadata.yaml"
    total = re.search(rb"^  message_count: (\d+)", metadata.read_bytes(), re.MULTILINE) if metadata.is_file() else None
    return int(total[1]) if total else 0


def _read_file(path: Path, topics: Topics, one_of_many: bool) -> list[str]:
    """Add a file's messages to `topics`, and say what was lost."""
    topics.next_file()
    with path.open("rb") as file:
        if path.suffix == ".zstd":
            with TemporaryDirectory() as folder:
                with (plain := Path(folder, path.stem)).open("wb") as target:
                    inflate_to(target, file, "zstd", path.name)
                return _read_file(plain, topics, one_of_many)
        head = file.read(16)
    for magic, reader in _STORAGE.items():
        if head.startswith(magic):
            return reader(path, topics)
    if one_of_many:
        return ["It is empty or damaged at its start, and was left out."]
    raise ReadError(f"{path.name} does not start as a ROS bag, MCAP or db3 file does. Check that it is not empty.")
