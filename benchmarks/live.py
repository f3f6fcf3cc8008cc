"""What watching costs: processor time, beside River's HalfSpaceTrees, and memory over a day.

The streams are simulated. With the data folder, ArduSub's telemetry is also sent over UDP.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from common import parser, print_table

import keelwatch
from keelwatch.signals.filters import Smoother

CHUNK = 0.1
STREAMS = {"4 channels at 1 kHz": (4, 1000), "52 channels at 10 Hz": (52, 10)}
FAST = next(iter(STREAMS))
WARM_UP, MEASURED = 12, 18
"""Seconds of each run in real time."""


def simulate(channels, rate, seconds, seed, start=0.0):
    """Sensors that mix three slow causes with noise."""
    rng, rows = np.random.default_rng(seed), round(seconds * rate)
    causes = Smoother(2 * rate)(rng.normal(0, 2 * rate**0.5, (rows, 3)))
    values = causes @ np.random.default_rng(0).normal(size=(3, channels)) + rng.normal(0, 0.3, (rows, channels))
    columns = {f"sensor_{index}": column for index, column in enumerate(values.round(3).T)}
    return pl.DataFrame({"time": (start + np.arange(rows) / rate).round(3)} | columns)


@contextmanager
def watch(model, source="-"):
    command = [sys.executable, "-m", "keelwatch", "watch", *filter(None, [model]), source, "--json"]
    with tempfile.TemporaryFile() as said:
        process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=said, bufsize=0)
        try:
            yield process
        finally:
            process.terminate()
            code = process.wait()
        said.seek(0)
        assert code == 0 and b"Watched 0 s" not in (text := said.read()) and (not model or b" healthy: " in text), text


def processor_time(process):
    """User and system seconds of all threads. Linux counts them finely only in `schedstat`."""
    threads = list(Path(f"/proc/{process.pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9 or sum(process.cpu_times()[:2])


def paced(process, write, timed_data):
    """Write each piece at its time. Gives the process's share of a core after the warm-up, and its memory."""
    began, before = time.monotonic(), None
    for due, data in timed_data:
        time.sleep(max(0, began + due - time.monotonic()))
        if before is None and due >= WARM_UP:
            before = processor_time(process), time.monotonic()
        write(data)
    share = (processor_time(process) - before[0]) / (time.monotonic() - before[1])
    return f"{share:.2%}", f"{process.memory_info().rss / 1e6:.0f} MB"


def over_a_pipe(model, channels, rate, kind):
    chunks = simulate(channels, rate, WARM_UP + MEASURED, seed=100).iter_slices(round(rate * CHUNK))
    texts = [c.write_csv(include_header=not i) if kind == "CSV" else c.write_ndjson() for i, c in enumerate(chunks)]
    with watch(model) as process:
        return paced(process, process.stdin.write, [(i * CHUNK, text.encode()) for i, text in enumerate(texts)])


def over_udp(path, start, model=None):
    """A telemetry log from `start` seconds on."""
    raw, at, packets = path.read_bytes(), 0, []
    first = int.from_bytes(raw[:8]) / 1e6 + start
    while at < len(raw):
        due = int.from_bytes(raw[at : at + 8]) / 1e6 - first
        end = at + raw[at + 9] + (20 if raw[at + 8] == 0xFD else 16)
        if 0 <= due < WARM_UP + MEASURED:
            packets.append((due, raw[at + 8 : end]))
        at = end
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with socket.socket(type=socket.SOCK_DGRAM) as link, watch(model, "udp://{}:{}".format(*address)) as run:
        figures = paced(run, lambda packet: link.sendto(packet, address), packets)
    rate = len(packets) / (WARM_UP + MEASURED)
    return f"ArduSub, {rate:.0f} packets a second, {'a' if model else 'no'} model", "MAVLink over UDP", *figures


def links(data, folder):
    """A real ROV's telemetry, and a dive of the firmware in a simulator with a model of that vehicle's BIN files."""
    real, dives = data / "formats/tlog/ardusub_small.tlog", data / "ardusub"
    armed = keelwatch.read(real).channels["armed"]
    keelwatch.fit([dives / f"dive-{number:03}.BIN" for number in (1, 2, 3, 4, 5, 8)]).save(folder / "sub.kw")
    rows = [over_udp(real, armed.time[armed.values > 0][0])]
    return rows + [over_udp(dives / "dive-012.tlog", 20, model) for model in (None, folder / "sub.kw")]


def share_of_a_core(work, chunks):
    began = time.process_time()
    for chunk in chunks:
        work(chunk)
    return (time.process_time() - began) / (len(chunks) * CHUNK)


def engine(model, channels, rate):
    log, stream = keelwatch.read(simulate(channels, rate, 60, seed=100)), keelwatch.load(model).stream()
    chunks = [log.between(index * CHUNK, (index + 1) * CHUNK) for index in range(600)]
    return share_of_a_core(lambda chunk: (stream.push(chunk), stream.status), chunks)


def river(channels, rate):
    """HalfSpaceTrees at its defaults, past its first window, given ready dicts and each channel's range."""
    from river.anomaly import HalfSpaceTrees

    table = simulate(channels, rate, 11, seed=100).drop("time")
    trees = HalfSpaceTrees(limits={column.name: (column.min(), column.max()) for column in table}, seed=0)
    for sample in table[:rate].to_dicts():
        trees.learn_one(sample)
    chunks = [chunk.to_dicts() for chunk in table[rate:].iter_slices(round(rate * CHUNK))]
    scoring = share_of_a_core(lambda chunk: [trees.score_one(sample) for sample in chunk], chunks)
    return scoring, share_of_a_core(lambda chunk: [(trees.score_one(x), trees.learn_one(x)) for x in chunk], chunks)


def memory(model, channels, rate, hours):
    """Resident memory at each quarter of a long stream, piped in as fast as it is taken, and the highest seen."""
    sizes, parts = [], round(hours * 12)
    with watch(model) as process:
        for part in range(parts):
            table = simulate(channels, rate, 300, seed=100 + part, start=300.0 * part)
            process.stdin.write(table.write_csv(include_header=not part).encode())
            sizes.append(process.memory_info().rss / 1e6)
    marks = [sizes[parts * share // 24 - 1] for share in (6, 12, 18, 24)]
    return f"{hours:g}", *(f"{size:.0f} MB" for size in (*marks, max(sizes)))


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("data", type=Path, nargs="?", default=os.environ.get("KEELWATCH_DATA"))
    arguments.add_argument("--fast-hours", type=float, default=2, help="hours of the 1 kHz stream in the memory test")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, models = Path(name), {}
        for label, (channels, rate) in STREAMS.items():
            models[label] = folder / f"{channels}.kw"
            keelwatch.fit([simulate(channels, rate, 200, seed) for seed in range(6)]).save(models[label])

        ours = {label: engine(models[label], *shape) for label, shape in STREAMS.items()}
        rows = [(label, "Keelwatch `stream.push`", f"{share:.2%}", "") for label, share in ours.items()]
        for what, share in zip(("scoring only", "scoring and learning"), river(*STREAMS[FAST]), strict=True):
            rows.append((FAST, f"River HalfSpaceTrees, {what}", f"{share:.2%}", f"{share / ours[FAST]:.1f}x"))
        print_table("The detector alone, in a tight loop", ("Stream", "Detector", "Of one core", "Times ours"), rows)

        with ThreadPoolExecutor(2) as pool:
            runs = [(label, kind) for label in STREAMS for kind in ("CSV", "JSON Lines")]
            rows = list(pool.map(lambda run: (*run, *over_a_pipe(models[run[0]], *STREAMS[run[0]], run[1])), runs))
        if options.data:
            rows += links(options.data, folder)
        print_table("The whole `watch` process, in real time", ("Stream", "Input", "Of one core", "Memory"), rows)

        rows = [
            (label, *memory(models[label], *shape, options.fast_hours if label == FAST else 24))
            for label, shape in STREAMS.items()
        ]
        print_table("Memory over a long stream", ("Stream", "Hours", "At 1/4", "1/2", "3/4", "End", "Highest"), rows)


if __name__ == "__main__":
    main()
