"""`vistars run` in other set-ups, and how it starts and ends."""

import os
import signal
import subprocess

import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros.harness import COMPILE_S, PATIENT, VISTARS, Robot, running, until

from ros2_vistars.core.robot import STOP

# `vistars`, with a flow stage that hangs or raises while a file of that name lies beside it.
UNRELIABLE = """
import time
from pathlib import Path
from ros2_vistars.cli.main import main
from ros2_vistars.stages.flow.stage import FlowStage

def step(*records, sound=FlowStage.step):
    while Path(__file__).with_name("hang").exists():
        time.sleep(0.01)
    return 1 / 0 if Path(__file__).with_name("raise").exists() else sound(*records)

FlowStage.step = step
main()
"""


def test_a_long_fault_cancels_the_drive_and_a_killed_stack_takes_its_guard_along():
    with Robot(stamped=False, reliable=False, compressed=True, rate_hz=10) as robot:
        stack = robot.start("run", "--sim-time", "--set", "guard.timeout_s=1")
        robot.is_ready()
        robot.drives()
        robot.clock = "paused"
        robot.reaches("fault", "cancelled the drive")
        robot.clock = "running"
        robot.reaches("idle", "/clock")
        robot.falls_silent()

        robot.drives()
        guard = stack.child_pid()
        os.killpg(stack.pid, signal.SIGKILL)
        robot.stops()
        until(lambda: not running(guard), "the guard's leaving")


def test_it_says_what_is_missing_and_keeps_still_until_all_is_there():
    with Robot(base=False) as robot:
        robot.camera = robot.odometry = "silent"
        stack = robot.start("run", *PATIENT)
        robot.reaches("starting", "no frames", COMPILE_S)
        assert not robot.call("vistars/wander").success
        robot.camera = "uncalibrated"
        robot.reaches("fault", "camera.hfov_deg")
        hfov = [Parameter("camera.hfov_deg", value=62).to_parameter_msg()]
        robot.call("vistars_ingest/set_parameters", SetParameters, parameters=hfov)
        robot.reaches("starting", "no odometry")
        robot.odometry = "sound"
        robot.reaches("idle", "nobody is listening")
        robot.send_goal(5)
        robot.reaches("fault", "start the robot's base")
        robot.call("vistars/stop")
        robot.start_base()
        until(lambda: robot.commands)
        robot.falls_silent()
        assert set(robot.commands) == {STOP}

        robot.drives()
        guard = stack.child_pid()
        assert stack.end(signal.SIGINT) == 0
        robot.stops()
        assert not running(guard) and "Traceback" not in stack.output


def test_it_points_to_a_camera_on_another_topic_and_reads_a_params_file(tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text("/**/vistars_ingest:\n  ros__parameters:\n    camera:\n      hfov_deg: 62\n")
    with Robot() as robot:
        robot.camera = "uncalibrated"
        lost = robot.start("run", *PATIENT, ros=("-r", "camera/image_raw:=image_raw"))
        robot.reaches("starting", f"-r camera/image_raw:={robot.space}/camera/image_raw", COMPILE_S)
        lost.end()
        robot.start("run", *PATIENT, ros=("--params-file", str(file)))
        robot.is_ready()


def test_a_stage_that_raises_or_hangs_leaves_the_robot_still(tmp_path):
    (tmp_path / "vistars.py").write_text(UNRELIABLE)
    with Robot() as robot:
        robot.start(
            "run", "--set", "guard.timeout_s=1", program=(VISTARS[0], tmp_path / "vistars.py")
        )
        robot.is_ready()
        robot.drives()
        (tmp_path / "hang").touch()
        robot.falls_silent()
        robot.lasts(60)
        robot.commands.clear()
        (tmp_path / "hang").unlink()
        robot.reaches("idle", "cancelled the drive")
        robot.falls_silent()
        assert set(robot.commands) <= {STOP}

        robot.drives()
        (tmp_path / "raise").touch()
        robot.reaches("fault", "the flow stage failed: ZeroDivisionError")
        robot.stops()


def test_the_chain_drives_from_three_processes_and_outlives_one():
    with Robot() as robot:
        robot.start("run", "--nodes", "guard,ingest,steering", *PATIENT)
        robot.start("run", "--nodes", "heading,memory,mission", *PATIENT)
        robot.reaches("starting", "--nodes", COMPILE_S)
        middle = ("run", "--nodes", "flow,segmentation", *PATIENT)
        first = robot.start(*middle)
        robot.is_ready()
        robot.camera = "halved"
        robot.drives()
        first.end(signal.SIGKILL)
        robot.reaches("fault", "a stage is silent")
        robot.stops()
        robot.start(*middle)
        robot.send_goal(0.4)
        robot.reaches("arrived")


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("run --nodes flw", "did you mean flow"),
        ("run --ros-args -p camera.hieght_m:=0.2", "did you mean camera.height_m"),
        ("run --nodes guard --ros-args -p guard.timeout_s:=99", "from 0.05 to 5"),
        ("guard --ros-args --params-file missing.yaml", "--ros-args"),
        ("play missing.mcap", "missing.mcap"),
        ("demo --suite nowhere", "textured"),
    ],
)
def test_bad_input_gets_one_line(words, fix):
    ended = subprocess.run([*VISTARS, *words.split()], capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert fix in ended.stderr and len(ended.stderr.splitlines()) == 1, ended.stderr
