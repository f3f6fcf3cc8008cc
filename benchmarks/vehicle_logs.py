"""Reading DataFlash and tlog files of 100 MB: Keelwatch against a pymavlink loop to arrays, and against mavparser.

Each file is a real ArduSub log, repeated with its clock running on. Each reader runs in a new process.
pymavlink needs minutes for 100 MB, so by default it gets a shorter file, and the speeds are compared.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mavparser
import numpy as np
from common import best_time, parser, print_table
from pymavlink import DFReader, mavutil
from pymavlink.dialects.v20 import ardupilotmega

from keelwatch import read
from keelwatch.simulate import rov
from keelwatch.simulate.export import write_log

HOUR_BYTES = 37_000_000


def repeat(path, head, body, stamps, dtype, size):
    """Write `head`, and then `body` until the file has `size` bytes, moving on the stamps at these offsets."""
    raw = np.frombuffer(body, dtype=np.uint8).copy()
    places = np.add.outer(stamps, np.arange(8))
    first = raw[places].view(dtype)[:, 0]
    with path.open("wb") as file:
        file.write(head)
        for turn in range(size // len(body) + 1):
            moved = first + turn * (np.ptp(first) + np.uint64(10_000))
            raw[places] = moved.astype(dtype).view(np.uint8).reshape(-1, 8)
            file.write(raw)


def make_dataflash(data, path, size):
    sample = data / "formats/dataflash/ardusub_small.BIN"
    raw, head, body, stamps = sample.read_bytes(), bytearray(), bytearray(), []
    log = DFReader.DFReader_binary(str(sample))
    while message := log.recv_msg():
        record = raw[log.offset - message.fmt.len : log.offset]
        if message.get_type() in ("FMT", "FMTU", "UNIT", "MULT", "PARM", "MSG"):
            head += record if getattr(message, "TimeUS", 0) < 270e6 else b""
        else:
            stamps.append(len(body) + 3)
            body += record
    repeat(path, head, body, stamps, "<u8", size)


def make_tlog(data, path, size):
    sample = data / "formats/tlog/ardusub_2023-04-18.tlog"
    log, stamps = open_tlog(sample), [0]
    while log.recv_msg():
        stamps.append(log.f.tell())
    repeat(path, b"", sample.read_bytes(), stamps[:-1], ">u8", size)


def open_tlog(path):
    mavutil.mavlink = ardupilotmega
    return mavutil.mavlogfile(str(path))


def open_with_pymavlink(path):
    return open_tlog(path) if path.suffix == ".tlog" else DFReader.DFReader_binary(str(path))


def with_pymavlink(log):
    """Every numeric field of every message, as a loop over pymavlink gives it."""
    fields, rows = {}, {}
    while message := log.recv_msg():
        if (kind := message.get_type()) not in fields:
            fields[kind] = [name for name in message.get_fieldnames() if type(getattr(message, name)) in (int, float)]
            rows[kind] = []
        rows[kind].append((message._timestamp, *[getattr(message, name) for name in fields[kind]]))
    return [np.array(table) for table in rows.values()]


def with_mavparser(path):
    """It gives a dictionary for each record, and no arrays."""
    mavparser.parse(str(path))
    return []


def whole_process(*arguments):
    """The least CPU seconds of three runs of Python."""
    runs = []
    for _ in range(3):
        before = os.times()
        done = subprocess.run([sys.executable, *arguments], capture_output=True, check=False)
        assert not done.stderr, done.stderr
        runs.append(sum(os.times()[2:4]) - sum(before[2:4]))
    return f"{min(runs):.2f}"


def check_an_hour(data):
    with tempfile.TemporaryDirectory() as folder:
        make_dataflash(data, real := Path(folder, "real.BIN"), HOUR_BYTES)
        write_log(rov(seed=77, duration=3600), simulated := Path(folder, "simulated.BIN"))
        parse = "import sys, mavparser; "
        commands = {
            "`keelwatch check`": ("-m", "keelwatch", "check"),
            "mavparser, to a list": ("-c", parse + "mavparser.parse(sys.argv[1])"),
            "mavparser, keeping nothing": ("-c", parse + "all(mavparser.parse(sys.argv[1], mode='iterator'))"),
        }
        paths = real, simulated
        rows = [(name, *(whole_process(*command, path) for path in paths)) for name, command in commands.items()]
        headers = [f"{path.stem.capitalize()}, {path.stat().st_size / 1e6:.0f} MB" for path in paths]
    print_table("An hour's BIN as a whole process, in CPU seconds", ("Command", *headers), rows)


def with_keelwatch(path, channels=None):
    log = read(path, channels=channels)
    return list({id(array): array for each in log.channels.values() for array in (each.time, each.values)}.values())


def memory(field):
    """Bytes, from Linux's account of this process."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024


def measure(reader, path, *arguments):
    """The file's size, seconds, CPU seconds, the growth of memory at its peak, and the bytes of the arrays."""
    source, repeats = path, 3
    if reader is with_pymavlink:  # opening is not counted against it: without GPS, that alone reads the whole file
        source, repeats = open_with_pymavlink(path), 1
    before, cpu, decoded = memory("VmRSS"), time.process_time(), []
    seconds = best_time(lambda: decoded.append(sum(array.nbytes for array in reader(source, *arguments))), repeats)
    return path.stat().st_size, seconds, (time.process_time() - cpu) / repeats, memory("VmHWM") - before, decoded[0]


def apart(*arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure, arguments)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--megabytes", type=int, default=100)
    arguments.add_argument("--peer-megabytes", type=int, default=10)
    options, rows = arguments.parse_args(), []
    for suffix, make, some in ((".BIN", make_dataflash, "ATT.*"), (".tlog", make_tlog, "ATTITUDE.*")):
        with tempfile.TemporaryDirectory() as folder:
            make(options.data, path := Path(folder, f"long{suffix}"), options.megabytes * 10**6)
            make(options.data, peers := Path(folder, f"peer{suffix}"), options.peer_megabytes * 10**6)
            results = {
                "pymavlink loop": apart(with_pymavlink, peers),
                **({"mavparser": apart(with_mavparser, path)} if suffix == ".BIN" else {}),
                "Keelwatch": apart(with_keelwatch, path),
                f"Keelwatch, `{some}` only": apart(with_keelwatch, path, [some]),
            }
        peer_size, _, peer_cpu, *_ = results["pymavlink loop"]
        for reader, (size, _, cpu, peak, decoded) in results.items():
            times = f"{cpu:.2f}", f"{size / cpu / (peer_size / peer_cpu):.0f}"
            sizes = f"{peak / 1e6:,.0f}", f"{decoded / 1e6:,.0f}" if decoded else ""
            rows.append((f"{suffix}, {size / 1e6:.0f} MB", reader, *times, *sizes))
    headers = "File", "Reader", "CPU seconds", "Speed-up", "Peak MB", "Arrays MB"
    print_table("Reading autopilot logs", headers, rows)
    check_an_hour(options.data)


if __name__ == "__main__":
    main()
