"""The channels that the conventions of ROS name. The rest are inferred, as a table's are."""

from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role

ROS = Dialect(
    recognises=lambda log: log.platform == "ROS",
    roles={
        Role.COMMAND: """
            *thruster.data *thrust.data *thrusters.data[*] *control_input* */rc/out.channels[*]
            *joy.axes[*] *cmd_vel.*
        """,
        Role.POSITION: """
            *.position.x *.position.y *pose.x *pose.y *target.x *target.y *target.theta *desired_heading* *desired_yaw*
        """,
        Role.ANGLE: "*pose.theta",
        Role.ARMED: "*/mavros/state.armed",
        Role.SETTING: "*joy.buttons[*]",
        Role.IGNORED: """
            *covariance[*] *.layout.* *orientation.w *orientation.x *orientation.y *orientation.z
            /rosout* /parameter_events* /diagnostics* /clock* /statistics* *camera_info* *waypoint* *obstacle* *goal*
            *gain.data *sigma.data
        """,
    },
)
