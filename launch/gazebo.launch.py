"""The nodes on our Burger in Gazebo: through ros_gz where it is installed, else our own bridge."""

import atexit
import shlex
import shutil
import tempfile
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from ros2_vistars.ros.launching import (
    Given,
    argument,
    describe,
    remappings,
    rviz,
    shared,
    stack,
    switch,
    vistars,
)


def _actions(given: Given) -> list[Any]:
    return [stack(given), _simulator(given), *rviz(given, "odom")]


def _simulator(given: Given) -> Any:
    sim = [
        "sim",
        *(f"--{name}={given[name]}" for name in ("suite", "seed", "world", "start") if given[name]),
    ]
    installed = {"ros_gz_sim", "ros_gz_bridge"} <= get_packages_with_prefixes().keys()
    if given["sensor"] == "events":  # Gazebo has no event camera, so ours makes them from frames
        return vistars(given, *sim, "--simulator", "gazebo", "--sensor", "events")
    if given["bridge"] == "own" or (given["bridge"] == "auto" and not installed):
        return vistars(given, *sim, "--simulator", "gazebo")

    folder = tempfile.mkdtemp(prefix="vistars-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)

    def once_written(event: Any, _: Any) -> list[Any]:
        return [Shutdown()] if event.returncode else _ros_gz(given, f"{folder}/world.sdf")

    return vistars(given, *sim, "--write-world", folder, on_exit=once_written)


def _ros_gz(given: Given, world: str) -> list[Any]:
    headless = "-s --headless-rendering " if given["headless"] else ""
    gazebo = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(
            f"{get_package_share_directory('ros_gz_sim')}/launch/gz_sim.launch.py"
        ),
        launch_arguments=[
            ("gz_args", f"-r {headless}{shlex.quote(world)}"),
            ("on_exit_shutdown", "true"),
        ],
    )
    bridge = Node(
        package="ros_gz_bridge",
        executable="parameter_bridge",
        namespace=given["namespace"] or None,
        parameters=[{"config_file": shared("bridge.yaml")}],
        remappings=remappings(given),
    )
    return [gazebo, bridge]


def generate_launch_description() -> LaunchDescription:
    """Return the launch."""
    return describe(
        _actions,
        argument("suite", "textured", "The kind of room, as in `vistars bench`"),
        argument("seed", "0", "Which room of that kind"),
        argument("world", "", "Your own SDF world or YAML scene, in place of the suite"),
        argument("start", "", "X,Y,YAW in that world; by default a free spot"),
        argument("bridge", "auto", "auto takes ros_gz if installed", ("auto", "ros_gz", "own")),
        switch("headless", False, "No Gazebo window. Our own bridge never has one"),
        sim_time=True,
    )
