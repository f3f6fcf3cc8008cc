"""The status line: on standard output, over MQTT, and as ROS diagnostics."""

import io
import json
import runpy
import signal
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from paho.mqtt import client as paho
from paho.mqtt import publish
from rosbags.typesys import Stores, get_typestore
from waiting import wait_until

from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.errors import UsageError
from keelwatch.live import Update, status
from keelwatch.live.publisher import Publisher
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

TABLE = as_table(boat(seed=1, duration=60, fault="leak"))
NODE = Path(__file__).parents[2] / "examples/ros2_diagnostics.py"


def test_a_line_is_due_at_each_interval_at_each_change_and_at_the_end(monkeypatch):
    def is_due(tick):
        monkeypatch.setattr(status, "time", SimpleNamespace(monotonic=lambda: tick * 0.3))
        return pacer.is_due(Update("healthy" if tick < 9 else "stale", "", last=tick == 22))

    pacer = status.Pacer(2)
    assert [tick for tick in range(23) if is_due(tick)] == [0, 7, 9, 14, 20, 22]


def test_a_quiet_watch_keeps_printing_its_status(command, model_file):
    watch = command(model_file, "-", "--json", "--status", "0.2", "--stale-after", "600")
    watch.write(TABLE[:290].write_csv())
    wait_until(lambda: sum('"state": "healthy"' in line for line in watch.out) >= 5)
    line = json.loads(watch.out[-1])
    assert (line["type"], line["advice"], line["cause"], line["ended"]) == ("status", "continue", None, False)
    assert datetime.fromisoformat(line["written"]).tzinfo


def test_mqtt_gets_the_same_and_a_killed_watch_leaves_no_health_behind(command, model_file, broker, port):
    def latest(topic):
        return next((json.loads(message.payload) for message in reversed(heard) if message.topic == topic), {})

    def send(table):
        publish.multiple([("rov/nav", line, 1) for line in table.write_ndjson().splitlines()], "127.0.0.1", port)

    # The watch subscribes to every topic, its own among them, and starts before the broker does.
    address, heard = f"mqtt://127.0.0.1:{port}", []
    watch = command(model_file, address, "--publish", f"{address}/rov/health", "--stale-after", "600")
    watch.line(watch.err, "Cannot reach")
    broker()
    listener = paho.Client(paho.CallbackAPIVersion.VERSION2)
    listener.on_message = lambda client, userdata, message: heard.append(message)
    listener.connect("127.0.0.1", port)
    listener.subscribe("rov/health/#", qos=1)
    listener.loop_start()
    try:
        wait_until(lambda: send(TABLE[:290]) or latest("rov/health/status").get("state") == "healthy")
        send(TABLE[290:])
        wait_until(lambda: latest("rov/health/status")["advice"] == "return")
        assert latest("rov/health/status")["cause"]["kind"] == latest("rov/health/events")["kind"] == "leak"
        watch.process.send_signal(signal.SIGKILL)
        wait_until(lambda: latest("rov/health/status")["reason"] == "Keelwatch is not answering.")
    finally:
        listener.loop_stop()


@pytest.mark.parametrize("address", ["mqtt://127.0.0.1/rov/#", "udp://127.0.0.1:1", "rov"])
def test_a_bad_place_to_publish_is_refused(address):
    with pytest.raises(UsageError, match="Write it like mqtt://"):
        Publisher(address)


@pytest.fixture
def ros(monkeypatch):
    """Runs the node on some lines. rclpy is a stand-in, but messages go through ROS 2's own definitions and CDR."""
    store, published = get_typestore(Stores.ROS2_JAZZY), []
    names = "DiagnosticArray", "DiagnosticStatus", "KeyValue"
    array, *others = (store.types[f"diagnostic_msgs/msg/{name}"] for name in names)
    stamp, header = store.types["builtin_interfaces/msg/Time"](5, 0), store.types["std_msgs/msg/Header"]

    def send(message):
        published.append(store.deserialize_cdr(store.serialize_cdr(message, array.__msgtype__), array.__msgtype__))

    node = SimpleNamespace(
        create_publisher=lambda *_: SimpleNamespace(publish=send),
        get_clock=lambda: SimpleNamespace(now=lambda: SimpleNamespace(to_msg=lambda: stamp)),
    )
    kinds = dict(zip(names, [lambda status: array(header(None, ""), status), *others], strict=True))
    monkeypatch.setitem(sys.modules, "diagnostic_msgs.msg", SimpleNamespace(**kinds))
    rclpy = SimpleNamespace(init=lambda: None, create_node=lambda name: node, try_shutdown=lambda: None)
    monkeypatch.setitem(sys.modules, "rclpy", rclpy)

    def run(lines):
        monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
        runpy.run_path(str(NODE), run_name="__main__")
        return [[(each.level, each.name, each.message) for each in message.status] for message in published]

    return run


def test_the_ros_node_publishes_a_leak_as_an_error_to_the_end(ros, cli, model_file):
    *_, last = ros(cli("watch", model_file, "-", "--json", "--status", "1", input=TABLE.write_csv()).stdout)
    assert last[0][:2] == (2, "keelwatch: vehicle")
    assert last[0][2].startswith("A leak was detected at 0:30.0. Surface")


def test_the_ros_node_gives_each_thruster_and_calls_nothing_stale_ok(ros):
    thrusters = ThrusterHealth(1, "left", "ok", 1.0, (0.9, 1.1)), ThrusterHealth(2, "right", "dead", 0.0, (-0.1, 0.1))
    update = Update("healthy", "", advice="continue", thrusters=thrusters)
    updates = update, replace(update, state="stale", advice=None)
    live, stale = ros("\n".join(json.dumps(status.status_line(each)) for each in updates))
    assert live[1:] == [(0, "keelwatch: thruster 1", "ok"), (2, "keelwatch: thruster 2", "dead")]
    assert [level for level, *_ in live + stale] == [0, 0, 2, 3, 3, 2]
