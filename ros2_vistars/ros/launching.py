"""What the three launch files share. `ros2 launch` imports it, perhaps outside our venv."""

import posixpath
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from ros2_vistars.core.errors import OutputError, SettingError
from ros2_vistars.ros import names

PACKAGE = "ros2_vistars"

Given = dict[str, Any]  # each argument's text, or a switch's truth

_TOPICS = {
    "image_topic": names.IMAGE,
    "camera_info_topic": names.CAMERA_INFO,
    "events_topic": names.EVENTS,
    "odom_topic": names.ODOMETRY,
    "imu_topic": names.IMU,
    "cmd_vel_topic": names.CMD_VEL,
}
_RECORDED = (*_TOPICS.values(), names.TF, names.TF_STATIC, names.STATUS, names.SHADOW)
_NAV2S = (names.GOAL, names.NAVIGATE_TO_POSE, names.FOLLOW_WAYPOINTS)
_RESPAWN_S = 0.1  # long enough for a shutdown to be noticed first


def shared(name: str) -> str:
    """Return the path of a file in the installed config folder."""
    return str(Path(get_package_share_directory(PACKAGE), "config", name))


def argument(name: str, default: str | None, doc: str, choices: Sequence[str] = ()) -> Any:
    """Declare an argument."""
    return DeclareLaunchArgument(
        name, default_value=default, description=doc, choices=list(choices) or None
    )


def switch(name: str, default: bool, doc: str) -> Any:
    """Declare an argument that is true or false."""
    return argument(name, str(default).lower(), doc, ("true", "false", "True", "False"))


def describe(actions: Callable[[Given], list[Any]], *own: Any, sim_time: bool) -> Any:
    """Return a launch of the common arguments, the file's `own`, and its `actions`."""
    arguments = [
        *own,
        argument("config", "", "A YAML file of settings"),
        argument("params_file", "", "A ROS parameters file, which overrides config"),
        argument("namespace", "", "Namespace of every node and topic"),
        *(argument(name, "", f"In place of {topic}") for name, topic in _TOPICS.items()),
        argument("sensor", "auto", "auto prefers frames to events", ("auto", "frames", "events")),
        argument("nodes", "all", "What runs on this host: all, stages, guard, or names of stages"),
        switch("use_sim_time", sim_time, "Follow /clock"),
        switch("shadow", False, "Only show what would be commanded, while a person drives"),
        switch("nav2", False, "Leave goal_pose and the actions to Nav2: ours move under vistars/"),
        argument("record", "false", "Record what replay needs: true, or a new folder's path"),
        switch("rviz", False, "Start RViz, with the goal tool"),
        argument("fixed_frame", "", "RViz's fixed frame, if odometry's is not the usual one"),
    ]

    def start(context: Any) -> list[Any]:
        given: Given = {}
        for declared in arguments:
            text = context.launch_configurations[declared.name]
            given[declared.name] = text.lower() == "true" if _is_switch(declared) else text
        return [*_recorder(given), *actions(given)]

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def remappings(given: Given) -> list[tuple[str, str]]:
    """Return the remappings that the topic arguments ask for."""
    return [(topic, given[name]) for name, topic in _TOPICS.items() if given[name]]


def vistars(given: Given, *words: str, **options: Any) -> Any:
    """Return one `vistars` command. Unless told otherwise, the launch ends with it."""
    config = ["--config", str(Path(given["config"]).expanduser())] if given["config"] else []
    return Node(
        package=PACKAGE,
        executable="vistars",
        namespace=given["namespace"] or None,
        arguments=[*words, *config],
        output="screen",
        **{"on_exit": Shutdown(), "remappings": remappings(given), **options},
    )


def stack(given: Given, *words: str) -> Any:
    """Return `vistars run`. It replaces its own guard, and launch replaces it if it is killed."""
    sim_time = ["--sim-time"] if given["use_sim_time"] else []
    chosen = (f"--nodes={given['nodes']}", "--sensor", given["sensor"])
    shadow = ["--shadow"] if given["shadow"] else []
    aside = [(name, f"vistars/{name}") for name in _NAV2S if given["nav2"]]
    file = Path(given["params_file"]).expanduser()
    if given["params_file"] and not file.is_file():
        raise SettingError(f"params_file is {file}, which is not a file: check its path")
    return vistars(
        given,
        *("run", *chosen, *sim_time, *shadow, *words),
        remappings=[*remappings(given), *aside],
        parameters=[str(file)] if given["params_file"] else None,
        respawn=True,
        respawn_delay=_RESPAWN_S,
        on_exit=lambda event, _: [] if event.returncode < 0 else [Shutdown()],
    )


def rviz(given: Given, usual_frame: str) -> list[Any]:
    """Return RViz, if it is wanted. The layout's relative topics follow a namespace."""
    viewer = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"] or None,
        arguments=["-d", shared("vistars.rviz"), "-f", given["fixed_frame"] or usual_frame],
        parameters=[{"use_sim_time": given["use_sim_time"]}],
    )
    return [viewer] if given["rviz"] else []


def _is_switch(declared: Any) -> bool:
    return "true" in (declared.choices or ())


def _recorder(given: Given) -> list[Any]:
    """Commands and goals are left out: played back, they would drive any robot in earshot."""
    wish = given["record"]
    if wish.lower() in ("", "false"):
        return []
    folder = Path(time.strftime("vistars_%Y-%m-%d_%H-%M-%S") if wish.lower() == "true" else wish)
    if folder.expanduser().exists():
        raise OutputError(f"{folder} exists: give record:= a new folder")
    topics = {topic: topic for topic in _RECORDED} | dict(remappings(given))
    topics.pop(names.CMD_VEL, None)
    if given.get("transport") == "compressed":
        topics[names.IMAGE] = f"{topics[names.IMAGE].removesuffix('/compressed')}/compressed"
    resolved = {
        name: posixpath.join("/", given["namespace"], topic) for name, topic in topics.items()
    }
    infos = [names.camera_info_beside(resolved[name]) for name in (names.IMAGE, names.EVENTS)]
    # A pattern is the one way to name topics that every release of rosbag2 takes.
    pattern = f"^({'|'.join(map(re.escape, sorted({*resolved.values(), *infos})))})$"
    words = ["ros2", "bag", "record", "--output", str(folder.expanduser()), "--regex", pattern]
    note = f"recording images from {resolved[names.IMAGE]} alone; transport:= chooses which"
    return [LogInfo(msg=note), ExecuteProcess(cmd=words, output="screen")]
