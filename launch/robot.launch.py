"""The nodes and the guard on a real Burger, beside TurtleBot3's own bring-up."""

from launch import LaunchDescription
from launch_ros.actions import Node

from ros2_vistars.ros.launching import (
    Given,
    argument,
    describe,
    remappings,
    rviz,
    stack,
    switch,
    vistars,
)

# Without `sensor_mode`, a small size selects a 28 degree crop of the Pi camera v2's sensor.
PI_CAMERA = {
    "sensor_mode": "1640:1232",
    "width": 320,
    "height": 240,
    "format": "RGB888",
    "FrameDurationLimits": [50_000, 50_000],
}


def _actions(given: Given) -> list[Node]:
    # Under a namespace, TurtleBot3's bring-up puts it before each frame's name.
    odom = f"{given['namespace'].strip('/')}/odom".lstrip("/")
    actions = [stack(given, "--transport", given["transport"]), *rviz(given, odom)]
    if given["camera"] and given["sensor"] == "events":
        actions.append(vistars(given, "camera"))
    elif given["camera"]:
        camera = Node(
            package="camera_ros",
            executable="camera_node",
            name="camera",
            namespace=given["namespace"] or None,
            parameters=[PI_CAMERA],
            remappings=remappings(given),
        )
        actions.append(camera)
    return actions


def generate_launch_description() -> LaunchDescription:
    """Return the launch."""
    return describe(
        _actions,
        switch("camera", False, "Start camera_ros, or with sensor:=events an iniVation camera"),
        argument("transport", "auto", "Which image topic to take", ("auto", "raw", "compressed")),
        sim_time=False,
    )
