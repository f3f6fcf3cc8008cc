"""Writers of the marine formats, from their specifications, for tests and benchmarks."""

import json
import math
import struct
from functools import reduce
from operator import xor

import lz4.block
import netCDF4
import numpy as np
from mcap.writer import CompressionType, Writer
from pymavlink import DFReader
from pymavlink.dialects.v20 import ardupilotmega
from vehicle_logs import EPOCH, DataFlash, attitude, heartbeat, packet

SENSORS = {
    "m_present_time": (8, "timestamp"),
    "m_depth": (4, "m"),
    "m_leakdetect_voltage": (4, "volts"),
    "m_gps_lat": (8, "lat"),
    "m_depth_state": (1, "enum"),
    "x_count": (2, "nodim"),
    "u_max_depth": (4, "m"),
}


def glider_cycles(count=300, seed=0):
    """Each cycle's updates by sensor. The first holds every sensor's old value."""
    rng = np.random.default_rng(seed)
    cycles = [dict(zip(SENSORS, (EPOCH, 99.0, 2.5, 69696969.0, 0, 0, 200.0), strict=True))]
    for n in range(1, count):
        cycle = {"m_present_time": EPOCH + 4.0 * n, "m_depth": float(rng.integers(200)) / 4, "x_count": -n % 30_000}
        cycle |= {"m_leakdetect_voltage": 2.5, "m_gps_lat": 69696969.0 if n < 20 else 2821.5} if n % 5 == 0 else {}
        cycles.append(cycle | ({"m_depth_state": n // 50 % 4 - 1} if rng.random() < 0.5 else {}))
    return cycles


def sensor_list():
    lines = [f"s: T {n + 1:4} {n:4} {size} {name} {unit}\n" for n, (name, (size, unit)) in enumerate(SENSORS.items())]
    return ("s: F    0   -1 4 m_not_sent m\n" + "".join(lines)).encode()


def slocum(cycles, order=">", factored=False):
    tags = {
        "dbd_label": "DBD(dinkum_binary_data)file",
        "encoding_ver": 5,
        "num_ascii_tags": 14,
        "all_sensors": "F",
        "the8x3_filename": "01520001",
        "full_filename": "unit-2023-317-0-1",
        "filename_extension": "sbd",
        "mission_name": "TEST.MI",
        "fileopen_time": "Tue_Nov_14_22:13:20_2023",
        "total_num_sensors": len(SENSORS) + 1,
        "sensors_per_cycle": len(SENSORS),
        "state_bytes_per_cycle": 2,
        "sensor_list_crc": "ABCD1234",
        "sensor_list_factored": int(factored),
    }
    data = bytearray("".join(f"{key}:    {value}\n" for key, value in tags.items()).encode())
    data += (b"" if factored else sensor_list()) + b"sa" + struct.pack(f"{order}hfd", 0x1234, 123.456, 123456789.12345)
    last = {}
    for cycle in cycles:
        bits, values = "", b""
        for name, (size, _) in SENSORS.items():
            bits += "00" if name not in cycle else "01" if last.get(name) == cycle[name] else "10"
            if bits.endswith("10"):
                values += struct.pack(order + {1: "b", 2: "h", 4: "f", 8: "d"}[size], cycle[name])
        last |= cycle
        data += b"d" + int(bits.ljust(16, "0"), 2).to_bytes(2) + values
    return bytes(data + b"X")


def compressed(data):
    blocks = (lz4.block.compress(data[at : at + 2**15], store_size=False) for at in range(0, len(data), 2**15))
    return b"".join(len(block).to_bytes(2) + block for block in blocks)


def slocum_ascii(cycles):
    head = f"dbd_label: DBD_ASC(dinkum_binary_data_ascii)file\nnum_ascii_tags: 3\nsensors_per_cycle: {len(SENSORS)}\n"
    rows = [SENSORS, [unit for _, unit in SENSORS.values()], [size for size, _ in SENSORS.values()]]
    rows += [[cycle.get(name, "NaN") for name in SENSORS] for cycle in cycles[1:]]
    return (head + "".join(" ".join(map(str, row)) + " \n" for row in rows)).encode()


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def boat_sentences(seconds=120, start=86_370):
    """A boat's instruments, from half a minute before midnight on New Year's Eve."""
    for second in range(seconds):
        day, now = divmod(start + second, 86_400)
        clock, date = f"{now // 3600:02}{now // 60 % 60:02}{now % 60:02}.00", "010124" if day else "311223"
        yield sentence(f"GPRMC,{clock},A,4807.{second % 1000:03},S,01131.000,W,{second % 70 / 10},84.4,{date},,,A")
        yield sentence(f"HEHDT,{second % 360}.5,T")
        yield sentence(f"ERRPM,E,1,{1500 + second},10.5,A")
        yield sentence(f"ERRPM,E,2,{-900 - second},,A")
        yield sentence(f"AGRSA,{second % 20 - 10},A,0,V")
        yield sentence(f"IIXDR,C,{60 + second / 10},C,ENGINE#0,U,13.{second % 10},V,ENGINE#0")


def alog(seconds=60, marked=False):
    number, text = ("D:", "S:") if marked else ("", "")
    lines = ["%" * 59, "%% LOG FILE:       ./alpha.alog", f"%% LOGSTART        {EPOCH}.5", "%" * 59]
    for tick in range(4 * seconds):
        postings = {
            "NAV_SPEED": f"{number}{tick % 37 / 8:.5f}",
            "DESIRED_THRUST": f"{number}{tick % 50}",
            "DEPLOY": text + ("true" if tick > 3 else "false"),
            "NODE_REPORT": f"{text}NAME=alpha,X={tick},MODE=a b",
        }
        lines += [f"{tick / 4:<15.3f} {name:<20} {'pHelmIvP:1':<15} {value} " for name, value in postings.items()]
    return ("\n".join(lines) + "\n").encode()


def ocean_glider(path, rows=200, form="NETCDF4", unlimited=False, **compression):
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.createDimension("N_MEASUREMENTS", None if unlimited else rows)
        file.createDimension("beam", 2)
        along = ("N_MEASUREMENTS",)
        fix = file.createVariable("TIME_GPS", "f8", along, fill_value=-1.0)
        time = file.createVariable("TIME", "f8", along)
        fix.units, time.units = "seconds since 1970-01-01T00:00:00Z", "days since 2023-11-14 23:00:00 +01:00"
        pitch = file.createVariable("PITCH", "i2", along, fill_value=-32768, **compression)
        pitch.setncatts({"units": "degrees", "scale_factor": 0.01, "add_offset": 1.0, "valid_max": 10})
        echo, roll = file.createVariable("ECHO", "f4", (*along, "beam")), file.createVariable("ROLL", "f8", along)
        file.createVariable("MASS", "f8")[...] = 52.5
        row = np.arange(rows)
        fix[0], time[:], echo[:], roll[:] = EPOCH, row * 10 / 86_400, np.column_stack([row, -row]), np.cos(row)
        pitch[:] = np.ma.masked_where(row % 7 == 0, 20 * np.sin(row / 9))
    return path


def as_json(message, style):
    """A pymavlink message as three generations of rust-mavlink write it."""
    fields = {"type": message.get_type()}
    for name in message.get_fieldnames():
        value, entries = getattr(message, name), ardupilotmega.enums.get(message.fieldenums_by_name.get(name), {})
        if isinstance(value, str):
            padded = value.ljust(message.array_lengths[message.ordered_fieldnames.index(name)], "\0")
            value = {"codes": list(padded.encode()), "characters": list(padded), "strings": value}[style]
        elif entries and getattr(entries, "bitmask", False):
            names = [entries[bit].name if bit in entries else hex(bit) for n in range(64) if (bit := value & 1 << n)]
            value = " | ".join(names) if style == "strings" else {"bits": value}
        elif entries and value in entries:
            value = {"type": entries[value].name}
        fields["mavtype" if name == "type" else name] = value
    header = {"system_id": message.get_srcSystem(), "component_id": message.get_srcComponent(), "sequence": 0}
    return json.dumps({"header": header, "message": fields}, separators=(",", ":")).replace("\\u0000", "\0").encode()


def recorder(path, messages, style="strings", topics=("out", "typed"), **options):
    """What BlueOS's recorder makes of pymavlink messages that have a `_timestamp`."""
    with path.open("wb") as file:
        writer, channels = Writer(file, **{"compression": CompressionType.ZSTD, "chunk_size": 8192} | options), {}
        writer.start()

        def put(topic, time, data, encoding="json"):
            if topic not in channels:
                schema = writer.register_schema(topic, "jsonschema", b"{}") if encoding == "json" else 0
                channels[topic] = writer.register_channel(topic, encoding, schema)
            writer.add_message(channels[topic], round(time * 1e6) * 1000, data, 0)

        put("services/log", messages[0]._timestamp, b'{"level":2}')
        for message in messages:
            typed = f"mavlink/{message.get_srcSystem()}/{message.get_srcComponent()}/{message.get_type()}"
            if "raw" in topics:
                put("mavlink_raw/out", message._timestamp, bytes(message.get_msgbuf()), "application/octet-stream")
            for topic in (name for key, name in (("out", "mavlink/out"), ("typed", typed)) if key in topics):
                put(topic, message._timestamp, as_json(message, style))
            put(f"{typed}/flags", message._timestamp, b'{"bits":1}')
        writer.finish()
    return path


def mission_planner(binary):
    """A DataFlash log's text, by way of pymavlink."""
    log, lines = DFReader.DFReader_binary(str(binary)), []
    while message := log.recv_msg():
        cells = [getattr(message, column) for column in message.fmt.columns]
        cells = ["Manual" if code == "M" else cell for code, cell in zip(message.fmt.format, cells, strict=True)]
        lines.append(", ".join([message.get_type(), *map(str, cells)]) + "\r\n")
    return "".join(lines).encode()


def rov_messages(seconds=20):
    """An ROV's telemetry, with a leak near the end."""
    messages, link = [], ardupilotmega.MAVLink(None, 1, 1)
    for tick in range(10 * seconds):
        batch = [heartbeat()] if tick % 10 == 0 else []
        batch += [
            attitude(tick / 10, math.nan if tick == 3 else math.sin(tick)),
            link.named_value_float_encode(tick, b"Lights1", tick / 200),
            link.battery_status_encode(0, 0, 0, 2000, [15_000 + tick] + [65_535] * 9, -1, 5, 5, 90),
        ]
        batch += [link.param_value_encode(b"FRAME_CONFIG", 1, 2, 1, 0)] if tick == 1 else []
        batch += [link.statustext_encode(2, b"Leak Detected")] if tick == 150 else []
        for message in batch:
            messages.append(link.decode(bytearray(packet(message))))
            messages[-1]._timestamp = EPOCH + tick / 10
    return messages


def small_dataflash():
    log = DataFlash()
    log.add("UNIT", 0, ord("v"), b"V")
    log.add("PARM", 0, b"FRAME_CONFIG", 1)
    log.add("MSG", 0, b"Frame: vectored, 6 motors")
    log.declare("ATT", "QcL", "TimeUS,Roll,Lat")
    log.declare("BAT", "QBf", "TimeUS,Inst,Volt", "s#v", "F-0")
    for tick in range(100):
        log.add("ATT", tick / 10, 7 * tick - 300, 471_234_567 + tick)
        for instance in (0, 1):
            log.add("BAT", tick / 10, instance, 15.1 + instance - tick / 100)
    return log
