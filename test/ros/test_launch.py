"""The launch files under the real `launch`, wherever it is installed, and the files they use."""

import os
import re
import shlex
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml
from ros.harness import COMPILE_S, VISTARS, Process, Robot, child_of, running, until

from ros2_vistars.core.robot import STOP
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.io.config_file import load_config
from ros2_vistars.ros.outputs.table import OUTPUTS
from ros2_vistars.sim.gazebo import burger

ROOT = Path(__file__).parents[2]
LAUNCH = """
import signal, sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
arguments = [word.split(":=", 1) for word in sys.argv[2:]]
service = LaunchService(noninteractive=True)
included = IncludeLaunchDescription(sys.argv[1], launch_arguments=arguments)
service.include_launch_description(LaunchDescription([included]))
sys.exit(service.run())
"""


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Lay the checkout out as colcon would, and return a function that starts a launch file."""
    pytest.importorskip("launch_ros", reason="needs ROS's launch and launch_ros")
    marker = tmp_path / "share/ament_index/resource_index/packages/ros2_vistars"
    program = tmp_path / "lib/ros2_vistars/vistars"
    for path in (marker, program, tmp_path / "share/ros2_vistars/package.xml"):
        path.parent.mkdir(parents=True)
        path.touch()
    (tmp_path / "share/ros2_vistars/config").symlink_to(ROOT / "config")
    program.write_text(f'#!/bin/sh\nexec {shlex.join(VISTARS)} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    started = []

    def start(name, robot, *arguments):
        file, space = ROOT / f"launch/{name}.launch.py", f"namespace:={robot.space}"
        started.append(Process(sys.executable, "-c", LAUNCH, file, space, *arguments))
        return started[-1]

    yield start
    for process in started:
        process.end(signal.SIGINT)


def test_the_robot_launch_takes_remaps_outlives_a_kill_and_ends_stopped(launch, tmp_path):
    config, params = tmp_path / "my robot.yaml", tmp_path / "params.yaml"
    config.write_text("guard: {timeout_s: 1}")
    params.write_text("/**:\n  ros__parameters:\n    steering.speed_m_s: 0.05\n")
    moved = {"camera/image_raw": "eye/image_rect", "odom": "wheels/odom", "cmd_vel": "wheels/twist"}
    with Robot(remaps={**moved, "camera/camera_info": "eye/camera_info"}) as robot:
        topics = map("{}_topic:={}".format, ("image", "odom", "cmd_vel"), moved.values())
        process = launch("robot", robot, f"config:={config}", f"params_file:={params}", *topics)
        robot.is_ready()
        robot.drives()
        stack = process.child_pid()
        os.kill(stack, signal.SIGSTOP)
        for pid in (child_of(stack), stack):
            os.kill(pid, signal.SIGKILL)
        robot.stops()
        robot.is_ready()
        robot.drives()
        stack = process.child_pid()
        assert process.end(signal.SIGINT) == 0
        robot.stops()
        assert max(robot.commands).linear_m_s <= 0.05 and not running(stack)


def test_a_launch_with_a_bad_config_ends_instead_of_respawning(launch):
    process = launch("robot", SimpleNamespace(space="/nobody"), "config:=missing.yaml")
    process.child.wait(60)
    assert process.output.count("cannot read missing.yaml") == 1, process.output


def test_a_shadow_launch_records_the_sensors_and_no_command(launch, tmp_path, monkeypatch):
    """rosbag2 has no wheel, so a script in its place notes how it was called."""
    (tmp_path / "ros2").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/words\n')
    (tmp_path / "ros2").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with Robot() as robot:
        launch("robot", robot, "shadow:=true", f"record:={tmp_path / 'my bag'}")
        robot.reaches("driving", "would command", COMPILE_S)
        topics = [name for name, _ in robot.node.get_topic_names_and_types()]
        assert {*robot.commands} <= {STOP}
    *words, pattern = (tmp_path / "words").read_text().splitlines()
    assert words == ["bag", "record", "--output", str(tmp_path / "my bag"), "--regex"]
    recorded = {name.removeprefix(robot.space) for name in topics if re.search(pattern, name)}
    assert {"/camera/image_raw", "/camera/camera_info", "/odom", "/imu"} <= recorded
    assert not re.search(pattern, f"{robot.space}/camera/image_raw/compressed")
    assert not {"/cmd_vel", "/goal_pose", "/vistars/cmd_vel_request"} & recorded


def test_the_bag_launch_plays_and_leaves_cmd_vel_alone(launch, tmp_path):
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(np.random.default_rng(0).integers(0, 256, (9, 120, 160))):
        cv2.imwrite(str(tmp_path / f"frames/{number}.png"), frame.astype(np.uint8))
    with Robot() as robot:
        robot.camera = robot.odometry = robot.clock = "silent"
        flows = robot.listen(OUTPUTS[0].kind, OUTPUTS[0].topic)
        launch("bag", robot, f"bag:={tmp_path / 'frames'}", "loop:=true")
        until(
            lambda: flows and robot.node.count_publishers("vistars/replayed_cmd_vel"),
            "flow",
            COMPILE_S,
        )
        assert not robot.node.count_publishers("cmd_vel")


def test_the_gazebo_launch_reaches_a_goal_through_our_own_bridge(launch):
    if not os.environ.get("VISTARS_GAZEBO"):
        pytest.skip("set VISTARS_GAZEBO to Gazebo's prefix")
    with Robot(base=False) as robot:
        robot.camera = robot.odometry = robot.clock = "silent"
        world = f"world:={ROOT / 'config' / 'scene.yaml'}"
        launch("gazebo", robot, "bridge:=own", world, "start:=-0.2,-1,0")
        robot.is_ready()
        robot.send_goal(0.4)
        robot.reaches("arrived", patience_s=120)


def test_the_bridge_carries_the_models_topics_and_commands_go_one_way():
    entries = yaml.safe_load((ROOT / "config/bridge.yaml").read_text())
    directions = {entry["gz_topic_name"]: entry["direction"] for entry in entries}
    assert directions.pop(burger.COMMAND_TOPIC) == "ROS_TO_GZ"
    sensors = {
        burger.IMAGE_TOPIC,
        burger.CAMERA_INFO_TOPIC,
        burger.ODOMETRY_TOPIC,
        burger.IMU_TOPIC,
    }
    assert sensors < directions.keys() and set(directions.values()) == {"GZ_TO_ROS"}


def test_rviz_shows_topics_that_exist_and_has_the_goal_tool():
    layout = yaml.safe_load((ROOT / "config/vistars.rviz").read_text())["Visualization Manager"]
    kinds = {output.topic: output.kind.__name__ for output in OUTPUTS}
    shown = {
        d["Topic"]["Value"]: d["Class"].split("/")[1] for d in layout["Displays"] if "Topic" in d
    }
    kinds["vistars/map"] = "Map"  # RViz's name for the display of an OccupancyGrid
    assert {"vistars/map", "vistars/plan", "vistars/route"} <= shown.keys()
    assert shown.items() <= kinds.items()
    assert layout["Tools"][-1]["Topic"]["Value"] == "goal_pose"


def test_the_profiles_load_and_the_fisheye_is_the_stock_lens():
    assert load_config(ROOT / "config/burger_pi_camera.yaml").camera.hfov_deg == 62.2
    lens = read_calibration(load_config(ROOT / "config/burger_cam_fisheye.yaml").camera.calibration)
    angles_rad = np.radians([10, 45, 80])
    landed = lens.project(np.stack([np.tan(angles_rad), np.zeros(3)], axis=-1))[:, 0] - lens.cx
    assert landed == pytest.approx(160 * np.tan(angles_rad / 4) / np.tan(3.183 / 8), abs=0.01)
