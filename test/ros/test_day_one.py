"""`doctor`, `calibrate` and shadow mode, against a Burger on the topics."""

import signal

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from ros.harness import COMPILE_S, PATIENT, Robot, until
from ros.twists import to_command, to_twist
from std_msgs.msg import String

from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.io.config_file import load_config


def sets_off(robot, process):
    until(lambda: robot.command != STOP or process.child.poll() is not None, "a move", COMPILE_S)
    assert process.child.poll() is None, process.output


def test_the_doctor_passes_a_sound_robot_and_never_moves_it():
    with Robot(stamped=False, reliable=False, compressed=True) as robot:
        doctor = robot.start("doctor", "--sim-time", "--seconds", "1", *PATIENT)
        assert doctor.child.wait(COMPILE_S) == 0, doctor.output
        assert all(word in doctor.output for word in ("jpeg", "best effort", "20.0 Hz", "steering"))
        assert not robot.commands


def test_the_doctor_names_each_fault_of_the_graph():
    with Robot(base=False) as robot:
        robot.camera, robot.odometry = "silent", "nan"
        robot.node.create_publisher(Twist, "cmd_vel", 1)
        robot.node.create_publisher(String, "camera/image_raw/compressed", 1)
        doctor = robot.start("doctor", "--seconds", "1")
        assert doctor.child.wait(COMPILE_S) == 1
    faults = "".join(line for line in doctor.output.splitlines() if line.startswith("FAULT"))
    for words in ("String", "nobody subscribes", f"rival, {robot.space}/robot", "frames", "finite"):
        assert words in faults, doctor.output


def test_calibrate_drives_through_a_guard_and_finds_the_mount(tmp_path):
    out = tmp_path / "camera.yaml"
    with Robot() as robot:
        words = ("--yes", "--distance", "0.4", "--set", "camera.height_m=0.15", *PATIENT)
        process = robot.start("calibrate", "--sim-time", "--out", out, *words)
        sets_off(robot, process)
        speakers = robot.node.get_publishers_info_by_topic("cmd_vel")
        assert [info.node_name for info in speakers] == ["vistars_guard"]
        assert process.child.wait(COMPILE_S) == 0, process.output
        assert robot.command == STOP
        assert load_config(out).camera.mount == pytest.approx(robot.world.rig.mount, abs=0.008)


def test_an_interrupted_calibration_stops_the_robot_and_writes_nothing(tmp_path):
    with Robot() as robot:
        process = robot.start("calibrate", "--yes", "--out", tmp_path / "camera.yaml", *PATIENT)
        sets_off(robot, process)
        assert process.end(signal.SIGINT) == 130
        robot.stops()
    assert not list(tmp_path.iterdir())


def test_shadow_mode_shows_its_commands_and_passes_only_teleop():
    with Robot() as robot:
        shown = robot.listen(TwistStamped, "vistars/cmd_vel_shadow")
        teleop = robot.node.create_publisher(Twist, "cmd_vel_teleop", 1)
        robot.start("run", "--shadow", *PATIENT)
        robot.reaches("driving", "would command", COMPILE_S)
        until(lambda: any(to_command(message) != STOP for message in shown), "a shadow command")
        until(lambda: robot.commands, "the guard, which shadow mode does not wait for")
        robot.lasts(5)
        assert {*robot.commands} == {STOP}
        assert not robot.node.count_publishers(f"{robot.space}/vistars/cmd_vel_request")
        by_hand = Command(0.07, 0.0)
        until(lambda: teleop.publish(to_twist(by_hand)) or robot.command == by_hand, "teleop")
        assert {*robot.commands} == {STOP, by_hand}
