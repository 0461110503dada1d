"""What the three launch files share. `ros2 launch` imports it, perhaps outside our venv."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from ros2_vistars.core.errors import OutputError
from ros2_vistars.ros import names

PACKAGE = "ros2_vistars"

Given = dict[str, Any]  # each argument's text, or a switch's truth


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
    """Return a launch of the common arguments, the file's `own`, its `actions` and RViz."""
    arguments = [
        *own,
        argument("config", "", "A YAML file of settings"),
        argument("namespace", "", "Namespace of every node and topic"),
        argument("sensor", "auto", "auto prefers frames to events", ("auto", "frames", "events")),
        argument("nodes", "all", "What runs on this host: all, stages, guard, or names of stages"),
        switch("use_sim_time", sim_time, "Follow /clock"),
        switch("shadow", False, "Only show what would be commanded, while a person drives"),
        argument("record", "false", "Record what replay needs: true, or a new folder's path"),
        switch("rviz", False, "Start RViz, with the goal tool"),
    ]

    def start(context: Any) -> list[Any]:
        given: Given = {}
        for declared in arguments:
            text = context.launch_configurations[declared.name]
            given[declared.name] = text.lower() == "true" if _is_switch(declared) else text
        return [*_recorder(given), *actions(given), *([_rviz(given)] if given["rviz"] else [])]

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def vistars(given: Given, *words: str, **options: Any) -> Any:
    """Return one `vistars` command. Unless told otherwise, the launch ends with it."""
    config = ["--config", str(Path(given["config"]).expanduser())] if given["config"] else []
    return Node(
        package=PACKAGE,
        executable="vistars",
        namespace=given["namespace"] or None,
        arguments=[*words, *config],
        output="screen",
        **{"on_exit": Shutdown(), **options},
    )


def stack(given: Given, *words: str, **options: Any) -> Any:
    """Return `vistars run`, which respawns its own guard."""
    sim_time = ["--sim-time"] if given["use_sim_time"] else []
    chosen = ("--nodes", given["nodes"], "--sensor", given["sensor"])
    shadow = ["--shadow"] if given["shadow"] else []
    return vistars(given, "run", *chosen, *sim_time, *shadow, *words, **options)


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
    images = {"raw": names.IMAGE, "compressed": f"{names.IMAGE}/compressed"}
    topics = [
        name for kind, name in images.items() if given.get("transport", "auto") in ("auto", kind)
    ]
    topics += [
        names.EVENTS,
        names.CAMERA_INFO,
        names.ODOMETRY,
        names.IMU,
        names.STATUS,
        names.SHADOW,
    ]
    space = re.escape(f"/{given['namespace'].strip('/')}/".replace("//", "/"))
    # A pattern is the one way to name topics that every release of rosbag2 takes.
    pattern = f"^{space}({'|'.join(topics)})$"
    words = ["ros2", "bag", "record", "--output", str(folder.expanduser()), "--regex", pattern]
    return [ExecuteProcess(cmd=words, output="screen")]


def _rviz(given: Given) -> Any:
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"] or None,
        arguments=["-d", shared("vistars.rviz")],
        parameters=[{"use_sim_time": given["use_sim_time"]}],
    )
