"""`fit`, `check` and `inspect` on vehicle logs, with no options."""

import json
from dataclasses import replace

import pytest
from vehicle_logs import DataFlash, attitude, heartbeat, mavlink, packet, save_tlog, simulated_rov

import keelwatch
from keelwatch.model.inspection import inspect
from keelwatch.simulate import boat

ARMED_AT = 10


def dataflash_dive(path, seed, leak_at=None, weak_from=None, firmware="ArduSub V4.5.0", parameters=()):
    log = DataFlash(firmware)
    log.declare("RCOU", "QHHH", "TimeUS,C1,C2,C3")
    log.declare("IMU", "QBf", "TimeUS,I,GyrZ")
    log.declare("BAT", "QBff", "TimeUS,Inst,Curr,CurrTot")
    for name, value in {
        "SERVO1_FUNCTION": 33,
        "SERVO2_FUNCTION": 34,
        "SERVO3_FUNCTION": 59,
        **dict(parameters),
    }.items():
        log.add("PARM", 0, name.encode(), value)
    for time, pulses, turn, current in zip(*simulated_rov(seed, weak_from), strict=True):
        log.add("RCOU", time, *pulses, 1100 + seed)
        log.add("IMU", time, 0, turn if time >= ARMED_AT - 1 else seed / 50)  # it is carried about on deck
        log.add("BAT", time, 0, current, time)
        if time == ARMED_AT:
            log.add("EV", time, 10)
        if time == leak_at:
            log.add("ERR", time, 27, 1)
    return log.save(path.with_suffix(".BIN"))


def tlog_dive(path, seed, leak_at=None, weak_from=None):
    packets = []
    for time, pulses, turn, current in zip(*simulated_rov(seed, weak_from), strict=True):
        messages = [
            attitude(time, 0, turn if time >= ARMED_AT - 1 else seed / 50),
            mavlink.MAVLink_servo_output_raw_message(0, 0, *pulses, *[0] * 6),
            mavlink.MAVLink_sys_status_message(0, 0, 0, seed, 65535, round(current * 100), -1, *[0] * 6),
        ]
        messages += [heartbeat(time >= ARMED_AT)] * int(time % 1 == 0)
        messages += [mavlink.MAVLink_statustext_message(2, b"Leak Detected")] * int(time == leak_at)
        packets += [(time, packet(message)) for message in messages]
    return save_tlog(path.with_suffix(".tlog"), packets)


@pytest.mark.parametrize("dive", [dataflash_dive, tlog_dive])
def test_fit_and_check_need_no_options(tmp_path, dive):
    model = keelwatch.fit([dive(tmp_path / f"healthy{seed}", seed) for seed in range(6)])
    roles = model.summary.roles
    assert [roles[name] for name in ("output_1", "current", "armed", "leak")] == [
        "command",
        "response",
        "armed",
        "flag",
    ]
    assert list(roles.values()).count("command") == 2
    assert model.check(dive(tmp_path / "next", 50)).verdict == "healthy"
    weak = model.check(dive(tmp_path / "weak", 50, weak_from=60))
    assert weak.verdict == "fault" and weak.events[0].start >= 60
    (leak,) = model.check(dive(tmp_path / "leak", 50, leak_at=5)).events
    assert (leak.channels[0], leak.advice) == ("leak", "return") and leak.start == pytest.approx(5, abs=0.5)


def test_a_boats_commands_follow_its_parameters(tmp_path):
    functions = {"SERVO1_FUNCTION": 74, "SERVO2_FUNCTION": 0, "SERVO3_FUNCTION": 73}
    log = keelwatch.read(dataflash_dive(tmp_path / "a", 0, firmware="ArduRover V4.5.7", parameters=functions))
    found = inspect(log)
    roles = {each.name: each.role for each in found.channels}
    assert [roles[f"RCOU.C{output}"] for output in (1, 2, 3)] == ["command", "ignored", "command"]
    assert list(roles) == list(log.channels)
    assert [(each["number"], each["name"]) for each in found.vehicle.actuators] == [(1, "right"), (3, "left")]
    assert "leak" not in log.channels


def test_the_total_current_is_not_taken_for_one_motors():
    log = boat(seed=1, duration=30)
    found = inspect(replace(log, channels={**log.channels, "rpm": log.channels["surge"]}))
    assert not any("Which motor" in line for line in found.can_reveal)


def test_columns_that_lack_only_a_unit_are_named_with_the_remedy():
    log = boat(seed=1, duration=60)
    bare = log.to_pandas()
    for notes in (keelwatch.check(bare).to_dict()["notes"], inspect(bare).notes):
        assert any("yaw_rate" in note and "[deg/s]" in note for note in notes)
    mended = keelwatch.check(log.to_pandas(units=True))
    assert not mended.log.notes and "the battery" in mended.checked


def test_inspect_does_not_promise_a_leak_warning_that_is_switched_off(tmp_path):
    on, off = (
        inspect(keelwatch.read(dataflash_dive(tmp_path / "a", 0, parameters={"FS_LEAK_ENABLE": n}))) for n in (1, 0)
    )
    assert any("leak" in line for line in on.can_reveal) and not any("leak" in line for line in off.can_reveal)
    assert "A leak: the vehicle's leak detection is off." in off.cannot_reveal


def test_inspect_reports_rates_roles_and_gaps_and_goes_on_after_a_bad_log(tmp_path, cli):
    times = [row / 10 for row in range(300) if not 100 < row < 200]
    packets = [(time, packet(m)) for time in times for m in (heartbeat(time >= 25), attitude(time, time % 0.7))]
    (bad := tmp_path / "bad.tlog").touch()
    done = cli("inspect", bad, save_tlog(tmp_path / "a.tlog", packets), "--json")
    found = json.loads(done.stdout)
    roll = next(each for each in found["channels"] if each["name"] == "ATTITUDE.roll")
    assert roll["known_as"] == "roll"
    assert (roll["role"], roll["unit"], roll["gaps"], round(roll["rate"])) == ("response", "rad", 1, 10)
    assert found["gaps"] == [pytest.approx([10, 20])] and found["armed"] == pytest.approx(4.9)
    assert done.returncode == 2 and "bad.tlog" in done.stderr


def test_inspect_fits_hundreds_of_channels_on_a_page(data, cli):
    path = data / "formats/tlog/ardusub_small.tlog"
    brief, whole = cli("inspect", path).stdout, cli("inspect", path, "--all").stdout
    assert len(brief.splitlines()) < 60 and "8 (vertical, rear left): output_8, neutral 1500, reversed" in brief
    assert "no current or RPM for each one" in brief
    assert "MEMINFO.freemem" in whole and "MEMINFO.freemem" not in brief


@pytest.mark.parametrize(("name", "outputs"), [("aux_outputs.tlog", [9, 10]), ("sail.BIN", [1, 3, 4])])
def test_commands_on_unusual_outputs_are_found(data, name, outputs):
    if not (path := data.parent / "cases/files" / name).exists():
        pytest.skip("the data folder has no cases beside it")
    commands = [each.known_as for each in inspect(path).channels if each.role == "command"]
    assert set(commands) == {f"output_{number}" for number in outputs}
