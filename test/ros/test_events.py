"""Events over DDS, into a plain `vistars run`."""

import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from event_recordings import SIZE, encoded, rows, scattered
from ros.harness import COMPILE_S, PATIENT, VISTARS, Robot, until
from ros.message_packages import provide
from sensor_msgs.msg import Image, Imu, PointCloud2

from ros2_vistars.core.robot import STOP
from ros2_vistars.core.spikes import joined
from ros2_vistars.io.events.messages import CLOUD, MessageDecoder
from ros2_vistars.ros.convert import to_header
from ros2_vistars.ros.inbox import qos
from ros2_vistars.ros.tools.robot_port import camera_message, info_message
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.event_camera import IDEAL_PIXELS
from ros2_vistars.sim.event_world import EventWorld, fitted


class EventRobot(Robot):
    """Its camera has no noise, and its driver sends nothing while there are no events."""

    events = None

    def __init__(self):
        super().__init__()
        self.node.destroy_publisher(self._image)
        self.events = self.node.create_publisher(PointCloud2, "events", qos(20))

    def _sense(self):
        rig = fitted(self.world.rig, "events")
        self.world = EventWorld(BuiltinWorld(self.world.scene, rig), IDEAL_PIXELS)
        super()._sense()

    def _show(self, frame):
        frame = replace(frame, stamp_s=frame.stamp_s + self.offset_s)
        header = to_header(frame.stamp_s, "camera")
        self._info.publish(info_message(frame.lens, header))
        if self.events and self.camera == "sound" and len(frame.spikes.x):
            self.events.publish(camera_message(frame, header))


def tally(reports):
    """Return the latest counts in the ingest node's diagnostics."""
    found = [s for report in reports for s in report.status if s.name.endswith("vistars_ingest")]
    return {pair.key: pair.value for pair in found[-1].values} if found else {}


def test_a_still_camera_is_idle_then_drives_and_a_dead_one_is_blind():
    with EventRobot() as robot:
        robot.start("run", *PATIENT)
        robot.is_ready()
        robot.drives()
        assert next(c for c in robot.commands if c != STOP).linear_m_s <= 0.08
        until(lambda: robot.command.linear_m_s > 0.15, lambda: f"cruising, at {robot.status}")
        robot.camera = "silent"
        robot.reaches("blind", "silent though the robot moved")
        robot.stops()
        robot.node.destroy_publisher(robot.events)
        robot.reaches("blind", "no events from")


# As the drivers do: best effort, on the sensor's clock. Every tenth `seq` is left out.
PACKET_DRIVER = """
import array, pathlib, sys, time, rclpy
from event_camera_msgs.msg import EventPacket
from rclpy.signals import SignalHandlerOptions
from ros2_vistars.ros.inbox import qos
rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("event_camera")
publisher = node.create_publisher(EventPacket, "events", qos(1000, reliable=False))
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(2)
data = pathlib.Path(sys.argv[1]).read_bytes()
for index in range(100):
    packet = EventPacket(width=346, height=260, seq=index + index // 10, encoding="evt3")
    packet.header.stamp = node.get_clock().now().to_msg()
    packet.events = array.array("B", data[800 * index : 800 * index + 800])
    publisher.publish(packet)
    time.sleep(0.01)
time.sleep(600)
"""


def test_event_packets_of_the_real_type_are_decoded_and_their_loss_counted(tmp_path):
    (tmp_path / "words").write_bytes(encoded("evt3", scattered(10_000, 2**24 - 500_000, 10**6)))
    with Robot() as robot, patch.dict(os.environ, provide("event_camera_msgs")):
        robot.camera = "silent"
        reports = robot.listen(DiagnosticArray, "/diagnostics")
        run = robot.start("run", *PATIENT, "--set", "camera.hfov_deg=67")
        robot.start(str(tmp_path / "words"), program=(sys.executable, "-c", PACKET_DRIVER))
        until(
            lambda: tally(reports).get("events") == "10000",
            lambda: f"every event, at {tally(reports)}: {run.output}",
            COMPILE_S,
        )
        assert (tally(reports)["lost_packets"], tally(reports)["outside"]) == ("9", "0")


def test_the_camera_node_publishes_all_three_streams_of_a_file(tmp_path):
    dv = pytest.importorskip("dv_processing")
    spikes, path = scattered(3000, 1_700_000_000_000_000, 500_000), tmp_path / "davis.aedat4"
    writer = dv.io.MonoCameraWriter(str(path), dv.io.MonoCameraWriter.DAVISConfig("DAVIS346", SIZE))
    for start in range(0, 3000, 300):
        store, start_us = dv.EventStore(), int(spikes.t_us[start])
        for t_us, x, y, on in rows(spikes)[start : start + 300]:
            store.push_back(t_us, x, y, bool(on))
        writer.writeEventPacket(store.toPacket())
        writer.writeFrame(dv.Frame(start_us, np.full(SIZE[::-1], 99, np.uint8)))
        writer.writeImu(dv.IMU(start_us, 20.0, 0.0, 1.0, 0.0, 0.0, 0.0, 90.0, 0.0, 0.0, 0.0))
    del writer

    with Robot() as robot:
        robot.camera, robot.pace, clouds, imus = "silent", 0.5, [], []
        robot.lasts(1)
        images = robot.listen(Image, "camera/image_raw")
        robot.node.create_subscription(Imu, "camera/imu", imus.append, 50)
        camera = robot.start("camera", "--file", str(path), "--frames", "--wait")
        until(lambda: robot.node.count_publishers("camera/imu"), lambda: camera.output, 120)
        robot.lasts(10)
        images.clear()
        robot.node.create_subscription(PointCloud2, "events", clouds.append, 50, raw=True)
        until(
            lambda: len(clouds) == 10 and len(images) == 10 and imus,
            lambda: f"{len(clouds)}, {len(images)}, {len(imus)}: {camera.output}",
            15,
        )
        assert camera.child.wait(60) == 0
    heard = joined([MessageDecoder(CLOUD)(cloud).spikes for cloud in clouds])
    assert [row[1:] for row in rows(heard)] == [row[1:] for row in rows(spikes)]
    assert np.array_equal(np.diff(heard.t_us[:300]), np.diff(spikes.t_us[:300]))
    assert images[0].data[0] == 99
    assert imus[0].angular_velocity.z == pytest.approx(np.pi / 2)
    assert imus[0].linear_acceleration.y == pytest.approx(9.81, abs=0.01)


def test_an_absent_camera_gets_one_line():
    pytest.importorskip("dv_processing")
    done = subprocess.run([*VISTARS, "camera", "--serial", "none"], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "no iniVation camera can be opened" in line


def test_a_served_event_camera_is_driven_to_a_goal():
    with Robot(base=False) as robot:
        robot.camera = robot.odometry = robot.clock = "silent"
        robot.start("sim", "--sensor", "events")
        robot.start("run", "--sim-time", *PATIENT)
        robot.is_ready()
        robot.send_goal(0.4)
        robot.reaches("arrived")


def test_played_events_give_flow(data):
    with Robot() as robot:
        robot.camera = robot.odometry = robot.clock = "silent"
        flows = robot.listen(Image, "vistars/flow")
        robot.start("play", str(data / "events/bag_libcaer_cmp"), "--loop", "--wait")
        robot.start("run", "--sim-time", *PATIENT)
        until(
            lambda: flows and np.isfinite(np.frombuffer(flows[-1].data, "<f4")).any(),
            "flow",
            COMPILE_S,
        )
