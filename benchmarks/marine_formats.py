"""Reading the marine formats: Keelwatch beside each format's own library, on a small and a large file.

Each peer gathers the same values into arrays. Times are CPU seconds in this process, the best of several.
"""

import json
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import dbdreader
import netCDF4
import numpy as np
import pandas as pd
import pynmea2
from common import parser, print_table
from mcap.reader import make_reader
from pymavlink import DFReader
from vehicle_logs import make_dataflash, open_tlog, with_pymavlink

from keelwatch import read

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.modules.pop("vehicle_logs")  # the tests have a module of the same name
import marine_logs  # noqa: E402


def with_keelwatch(path):
    return [channel.values for channel in read(path).channels.values()]


def with_dbdreader(path):
    log = dbdreader.DBD(str(path), cacheDir=str(path.parent))
    return log.get(*log.parameterNames)


def with_netcdf4(path):
    with netCDF4.Dataset(path) as file:
        return [variable[...] for variable in file.variables.values() if np.dtype(variable.dtype).kind in "fiu"]


def with_pynmea2(path):
    rows = defaultdict(list)
    for line in path.read_text().splitlines():
        try:
            parsed = pynmea2.parse(line)
        except pynmea2.ParseError:
            continue
        numeric = (field[1] for field in parsed.fields if len(field) > 2)
        rows[line[:6]].append([getattr(parsed, name) for name in numeric])
    return [np.array(table) for table in rows.values()]


def with_a_loop(path):
    rows = defaultdict(list)
    for line in path.read_text().splitlines():
        if not line.startswith("%"):
            when, name, _, value = line.split(None, 3)
            if value[0].isdigit():
                rows[name].append((float(when), float(value)))
    return [np.array(table) for table in rows.values()]


def with_mcap(path):
    rows = defaultdict(list)
    with path.open("rb") as file:
        for _, _, message in make_reader(file).iter_messages(topics=["mavlink/out"]):
            fields = json.loads(message.data, strict=False)["message"]
            rows[fields["type"]].append([message.log_time, *(x for x in fields.values() if type(x) in (int, float))])
    return [np.array(table) for table in rows.values()]


def with_dfreader(path):
    return with_pymavlink(DFReader.DFReader_text(str(path)))


def with_pandas(**options):
    return lambda path: pd.read_csv(path, **options)


def cases(data, folder):
    """Each format's name, its peer's name, the peer, a small file and a large one."""

    def saved(name, content):
        (folder / name).write_bytes(content)
        return folder / name

    def repeated(path, head_lines, times):
        lines = path.read_bytes().splitlines(keepends=True)
        return saved(f"long {path.name}", b"".join(lines[:head_lines] + lines[head_lines:] * times))

    samples = data / "formats"
    shutil.copytree(samples / "slocum", folder / "slocum", copy_function=shutil.copyfile)
    (folder / "slocum").chmod(0o755)
    yield "Slocum", "dbdreader", with_dbdreader, *sorted((folder / "slocum").glob("*.dbd"))
    path = samples / "slocum/usf_bass_2016_252_1_21_sbd.dat"
    peer = with_pandas(sep=" ", skiprows=[*range(14), 15, 16])
    yield "Slocum ASCII", "pandas", peer, path, repeated(path, 17, 300)
    long = marine_logs.ocean_glider(folder / "long.nc", 1_000_000, zlib=True)
    yield "NetCDF", "netCDF4", with_netcdf4, samples / "seaglider/p1710102.nc", long
    long = saved("long.nmea", "\n".join(marine_logs.boat_sentences(50_000, start=0)).encode())
    yield "NMEA 0183", "pynmea2", with_pynmea2, samples / "nmea/gofree-merrimac.log", long
    yield "MOOS-IvP", "a Python loop", with_a_loop, *(saved(f"{n}.alog", marine_logs.alog(n)) for n in (300, 20_000))
    link = open_tlog(samples / "tlog/ardusub_2023-04-18.tlog")
    messages = [message for message in iter(link.recv_msg, None) if message.get_type() != "BAD_DATA"]
    recordings = (marine_logs.recorder(folder / f"{n}.mcap", messages[:n], chunk_size=2**20) for n in (2000, 10**6))
    yield "BlueOS recorder", "mcap and json", with_mcap, *recordings
    make_dataflash(data, folder / "long.BIN", 3 * 10**6)
    binaries = samples / "dataflash/ardusub_small.BIN", folder / "long.BIN"
    texts = (saved(f"{path.stem}.log", marine_logs.mission_planner(path)) for path in binaries)
    yield "Mission Planner", "pymavlink", with_dfreader, *texts
    peer = with_pandas(na_values="--.--", parse_dates=["Timestamp"], low_memory=False)
    yield "QGroundControl", "pandas", peer, *sorted((data / "qgc").glob("*.csv"))[::2]
    path = data / "seaexplorer/SEA035.10.gli.sub.013"
    peer = with_pandas(sep=";", na_values=-9999, parse_dates=["Timestamp"], date_format="%d/%m/%Y %H:%M:%S")
    dives = [each.read_bytes().partition(b"\n") for each in sorted(path.parent.iterdir())]
    yield "SeaExplorer", "pandas", peer, path, saved("all.gli", dives[0][0] + b"\n" + b"".join(d[2] for d in dives))


def cpu_seconds(reader, path):
    times = []
    while len(times) < 2 or (len(times) < 7 and sum(times) < 1):
        began = time.process_time()
        reader(path)
        times.append(time.process_time() - began)
    return min(times)


def main():
    data, rows = parser(__doc__).parse_args().data, []
    with tempfile.TemporaryDirectory() as folder:
        for name, library, peer, *paths in cases(data, Path(folder)):
            for path in paths:
                ours, theirs = cpu_seconds(with_keelwatch, path), cpu_seconds(peer, path)
                size = f"{path.stat().st_size / 1e6:.2f}"
                rows.append((name, size, f"{1e3 * ours:,.1f}", library, f"{1e3 * theirs:,.1f}", f"{theirs / ours:.1f}"))
    print_table("Reading marine formats", ("Format", "MB", "Keelwatch, ms", "Peer", "Peer, ms", "Speed-up"), rows)


if __name__ == "__main__":
    main()
