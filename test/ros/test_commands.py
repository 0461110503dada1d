"""`vistars demo`, `play` and `sim`."""

import os
import subprocess

import cv2
import numpy as np
from nav_msgs.msg import Odometry
from ros.harness import COMPILE_S, VISTARS, Robot, until
from ros.message_packages import provide
from ros.twists import to_twist
from sensor_msgs.msg import CameraInfo, Image

from ros2_vistars.core.robot import Command
from ros2_vistars.ros.convert import to_header


def demo(folder, *words, **environment):
    return subprocess.run(
        [*VISTARS, "demo", *words],
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=COMPILE_S,
    )


def test_the_demo_arrives_through_the_nodes_and_keeps_earlier_results(tmp_path):
    ended = demo(tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert "arrived" in ended.stdout and "no contact" in ended.stdout
    report = (tmp_path / "results/demo/report.html").read_bytes()
    again = demo(tmp_path, "--out", "results/demo")
    assert again.returncode == 1 and "--force" in again.stderr
    assert (tmp_path / "results/demo/report.html").read_bytes() == report


def test_the_demo_without_gazebo_says_how_to_get_it(tmp_path):
    ended = demo(tmp_path, "--simulator", "gazebo", VISTARS_GAZEBO=str(tmp_path))
    assert ended.returncode == 1 and "make gazebo" in ended.stderr
    assert not (tmp_path / "results").exists()


def test_play_publishes_every_frame_as_it_is_and_never_cmd_vel(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (5, 48, 64), dtype=np.uint8)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame)
    with Robot() as robot:
        robot.camera = robot.clock = "silent"
        images = robot.listen(Image, "camera/image_raw")
        infos = robot.listen(CameraInfo, "camera/camera_info")
        player = robot.start("play", str(tmp_path), "--fps", "10", "--loop", "--wait")
        until(lambda: infos and {bytes(i.data) for i in images} == {f.tobytes() for f in frames})
        assert infos[0].k[0] > 0 and not robot.node.count_publishers("cmd_vel")
        assert player.end() == 0


def test_a_served_world_obeys_cmd_vel_and_is_on_tf(monkeypatch):
    for name, value in provide("tf2_msgs").items():
        monkeypatch.setenv(name, value)
    from tf2_msgs.msg import TFMessage

    with Robot(base=False) as robot:
        robot.camera = robot.odometry = robot.clock = "silent"
        poses = robot.listen(Odometry, "odom")
        command = to_twist(Command(0.2, 0.0), to_header(0, ""))
        wheels = robot.node.create_publisher(type(command), "cmd_vel", 1)
        robot.node.create_timer(0.1, lambda: wheels.publish(command))
        transforms = robot.listen(TFMessage, "/tf")
        sim = robot.start("sim")
        until(lambda: poses and poses[-1].pose.pose.position.x > 0.05, patience_s=COMPILE_S)
        until(lambda: transforms and transforms[-1].transforms[0].transform.translation.x > 0.05)
        assert sim.end() == 0 and "goal is at" in sim.output
