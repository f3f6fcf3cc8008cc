"""Frames, directions and neutral: from parameters, from the outputs, and from a table's names."""

from dataclasses import replace

import numpy as np
import pytest

import keelwatch
from keelwatch.logs.recording import Channel, Recording
from keelwatch.simulate import boat, rov
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.frames import ARDUSUB_FRAMES, FRAMES
from keelwatch.vehicle.translation import translate


def vehicle_of(platform, parameters, channels=()):
    channel = Channel(np.arange(3.0), np.zeros(3))
    return translate(Recording(dict.fromkeys(channels, channel), platform=platform, parameters=parameters)).vehicle


def wiring(vehicle):
    return [(each.number, each.name, each.command, each.neutral, each.span) for each in vehicle.actuators]


@pytest.mark.parametrize("frame", ARDUSUB_FRAMES)
def test_a_thrusters_place_gives_the_moment_that_its_mixer_expects(frame):
    for thruster in FRAMES[frame]:
        moment = np.cross([*thruster.position, 0], thruster.factors[:3])
        telling = (np.array(thruster.factors[3:]) != 0) & (moment != 0)
        assert (np.sign(moment) == np.sign(thruster.factors[3:]))[telling].all(), thruster.name


def test_ardusub_follows_its_directions_and_its_motors_outputs():
    parameters = {"FRAME_CONFIG": 4, "MOT_1_DIRECTION": 1, "MOT_2_DIRECTION": -1, "MOT_3_DIRECTION": 1}
    moved = parameters | {"SERVO3_FUNCTION": 59, "SERVO9_FUNCTION": 35}
    assert wiring(vehicle_of("ArduSub", moved)) == [
        (1, "forward, right", "output_1", 1500, 400),
        (2, "forward, left", "output_2", 1500, -400),
        (3, "vertical", "output_9", 1500, 400),
    ]
    del parameters["MOT_2_DIRECTION"]  # as while a link still brings them
    assert not vehicle_of("ArduSub", parameters).thrusters
    assert not vehicle_of("ArduSub", parameters | {"FRAME_CONFIG": 7}).thrusters


def test_a_boats_neutral_is_its_trim_and_not_its_commonest_command():
    skid = {"SERVO1_FUNCTION": 74, "SERVO3_FUNCTION": 73, "SERVO3_REVERSED": 1, "SERVO3_TRIM": 1510}
    vehicle = vehicle_of("ArduRover", skid)
    assert wiring(vehicle) == [(1, "right", "output_1", 1500, 400), (3, "left", "output_3", 1510, -410)]
    efforts = vehicle.thrusters[1].effort(np.array([1510, 1100, 1715, 0.0]))
    np.testing.assert_allclose(efforts, [0, 1, -0.5, np.nan])
    helmed = vehicle_of("ArduRover", {"SERVO1_FUNCTION": 26, "SERVO3_FUNCTION": 70})
    assert (helmed.frame, helmed.rudder.command, helmed.thrusters[0].number) == ("rudder", "output_1", 3)


def test_px4_gives_factors_by_position_and_axis():
    parameters = {"CA_AIRFRAME": 7, "CA_ROTOR_COUNT": 2, "CA_R_REV": 3, "PWM_MAIN_FUNC3": 101, "PWM_MAIN_FUNC4": 102}
    for index, values in enumerate([(-0.3, 0.2, 0, 1, 0, 0), (0.1, -0.2, 0, 0, 0, -1)]):
        names = (f"CA_ROTOR{index}_{kind}{axis}" for kind in "PA" for axis in "XYZ")
        parameters |= dict(zip(names, values, strict=True))
    telemetry = vehicle_of("PX4", parameters | {"PWM_MAIN_REV": 8})
    # On the right, pushing ahead turns the nose left. At the front left, pushing up rolls right and lifts the nose.
    np.testing.assert_allclose(telemetry.factors, [[1, 0, 0, 0, 0, -0.2], [0, 0, -1, 0.2, 0.1, 0]])
    assert wiring(telemetry) == [
        (1, "forward, right", "output_3", 1500, 500),
        (2, "vertical, front left", "output_4", 1500, -500),
    ]
    own_log = vehicle_of("PX4", parameters, [f"actuator_motors.control[{n}]" for n in range(2)])
    assert [each.command for each in own_log.thrusters] == ["motor_1", "motor_2"]
    assert not vehicle_of("PX4", parameters | {"CA_AIRFRAME": 0}).thrusters


@pytest.mark.parametrize(
    ("frame", "seed", "backwards"), [("vectored", 1, (3, 4, 6)), ("vectored-6dof", 2, ()), ("vectored-6dof", 3, (1, 7))]
)
def test_the_outputs_give_away_the_frame_and_the_directions(frame, seed, backwards):
    log = rov(seed=seed, frame=frame, fault="weak-thruster", thruster=6, onset=0, backwards=backwards)
    told, found = keelwatch.check(log), keelwatch.check(replace(log, parameters={}))
    assert (found.vehicle.origin, found.vehicle.actuators) == ("the outputs", told.vehicle.actuators)
    assert found.main_event.part == "thruster 6"


def test_no_frame_is_guessed_for_a_vehicle_that_has_hardly_moved():
    result = keelwatch.check(replace(rov(seed=1, duration=8), parameters={}))
    assert (result.verdict, result.thrusters) == ("inconclusive", ())
    assert "no parameters" in result.reason


def test_a_boats_outputs_show_left_and_right_wherever_they_are_wired():
    table = boat(seed=3).channels
    time = table["throttle_left"].time
    channels = {
        "RCOU.C10": Channel(time, 1500 - 400 * table["throttle_left"].values),
        "RCOU.C9": Channel(time, 1500 + 400 * table["throttle_right"].values),
        "IMU.GyrZ": Channel(time, np.radians(table["yaw_rate"].values)),
        "GPS.Spd": Channel(time, np.abs(table["surge"].values)),
    }
    found = keelwatch.check(Recording(channels, platform="ArduRover")).vehicle
    assert wiring(found) == [(9, "right", "output_9", 1500, 400), (10, "left", "output_10", 1500, -400)]


def test_a_tables_names_are_enough_only_where_they_leave_no_doubt():
    log = boat(seed=0)
    assert translate(log).vehicle.frame == "skid"
    pulses = {name: replace(each, values=1500 + 400 * each.values) for name, each in log.channels.items()}
    assert not translate(replace(log, channels=pulses)).vehicle.thrusters


def test_a_vehicle_survives_the_model_file(tmp_path):
    model = keelwatch.fit([rov(seed=1, duration=60)])
    model.save(tmp_path / "rov.kw")
    assert isinstance(model.vehicle, Vehicle) and keelwatch.load(tmp_path / "rov.kw").vehicle == model.vehicle


def test_a_model_remembers_the_units_of_a_table_that_it_knew_by_name(boat_model):
    log = boat(seed=20)
    bare = replace(log, channels={name: replace(each, unit="") for name, each in log.channels.items()})
    assert boat_model.check(bare).thrusters == boat_model.check(log).thrusters != ()
