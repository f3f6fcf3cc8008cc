"""A ROS 2 node that publishes Keelwatch's status lines on /diagnostics. It needs rclpy, and not Keelwatch.

keelwatch watch udp://127.0.0.1:14770 --json --status 1 | python3 ros2_diagnostics.py
"""

import json
import sys

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

OK, WARN, ERROR, STALE = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR, DiagnosticStatus.STALE
BY_ADVICE = {"return": ERROR, "repair": WARN}
BY_STATE = {"healthy": OK, "fault": WARN, "inconclusive": STALE, "stale": STALE}
BY_THRUSTER = {"ok": OK, "weak": WARN, "suspect": WARN, "dead": ERROR, "reversed": ERROR, "unknown": STALE}


def entry(name, level, message, source, keys):
    values = [KeyValue(key=key, value=str(source[key])) for key in keys if source[key] is not None]
    return DiagnosticStatus(level=level, name=f"keelwatch: {name}", message=message, hardware_id="", values=values)


def entries(status):
    """The vehicle, then each thruster. Standing advice outranks the present state, and nothing stale is OK."""
    level = BY_ADVICE.get(status["advice"], BY_STATE[status["state"]])
    message = f"{status['cause']['summary']} {status['action']}" if status["cause"] else status["reason"]
    yield entry("vehicle", level, message, status, ("state", "advice", "time", "score"))
    for each in status["thrusters"]:
        level = STALE if status["state"] == "stale" and each["state"] == "ok" else BY_THRUSTER[each["state"]]
        yield entry(f"thruster {each['number']}", level, each["state"], each, ("name", "share", "interval", "since"))


def main():
    rclpy.init()
    node = rclpy.create_node("keelwatch")
    publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
    for line in map(json.loads, sys.stdin):
        if line.get("type") == "status":
            array = DiagnosticArray(status=list(entries(line)))
            array.header.stamp = node.get_clock().now().to_msg()
            publisher.publish(array)
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
