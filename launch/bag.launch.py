"""The nodes on a recording. Their `cmd_vel` is renamed, so that no robot in earshot obeys it."""

from pathlib import Path

from launch import LaunchDescription
from launch_ros.actions import Node

from ros2_vistars.ros.launching import Given, argument, describe, rviz, stack, switch, vistars


def _actions(given: Given) -> list[Node]:
    play = ["play", str(Path(given["bag"]).expanduser()), "--wait", "--rate", given["rate"]]
    play += ["--topic", given["topic"]] if given["topic"] else []
    play += ["--loop"] if given["loop"] else []
    renamed = {**given, "cmd_vel_topic": given["cmd_vel_topic"] or "vistars/replayed_cmd_vel"}
    return [
        stack(renamed, "--set", "guard.needs_base=false"),
        vistars(given, *play),
        *rviz(given, "base_footprint"),  # a recording may have no odometry
    ]


def generate_launch_description() -> LaunchDescription:
    """Return the launch."""
    return describe(
        _actions,
        argument("bag", None, "A bag, a video, a folder of pictures or a file of events"),
        argument("topic", "", "The bag's camera topic, if it has several"),
        argument("rate", "1.0", "Speed, against real time"),
        switch("loop", False, "Start again at the end, instead of ending the launch"),
        sim_time=True,
    )
