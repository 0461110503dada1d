"""`vistars run` in other set-ups, and how it starts and ends."""

import os
import signal
import subprocess
import termios
from unittest.mock import patch

import pytest
from geometry_msgs.msg import Vector3
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros.harness import COMPILE_S, EXTENDED, PATIENT, VISTARS, Robot, running, until

from ros2_vistars.core.robot import STOP, Command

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

# `vistars`, on a machine that runs out of memory once the first guard has started.
ONE_GUARD_ONLY = """
import subprocess
from ros2_vistars.cli.main import main

def popen(words, sound=subprocess.Popen, guards=[], **options):
    if "guard" in words and guards.append(words) is None and len(guards) > 1:
        raise OSError(12, "Cannot allocate memory")
    return sound(words, **options)

from ros2_vistars.ros.guard import supervisor
supervisor.subprocess = type("subprocess", (), {"Popen": popen, "DEVNULL": subprocess.DEVNULL})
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


def test_it_is_not_idle_while_the_guard_may_yet_discover_the_base():
    """The stages are ready first here, and the base is found late, as Fast DDS often finds it."""
    with Robot(base=False) as robot:
        robot.start("run", "--nodes", "stages", "--set", "guard.timeout_s=1")
        robot.reaches("starting", "the guard is silent", COMPILE_S)
        robot.start("guard", *PATIENT)
        robot.reaches("starting", "nobody is listening")
        robot.start_base()
        robot.is_ready()
        robot.drives()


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


def test_the_chain_drives_from_three_processes_and_outlives_one(tmp_path):
    file = tmp_path / "route.npz"
    with Robot() as robot:
        robot.start("run", "--nodes", "guard,ingest,steering", *PATIENT)
        robot.start("run", "--nodes", "stages,-ingest,-steering,-flow,-route", *PATIENT)
        robot.reaches("starting", "--nodes", COMPILE_S)
        middle = ("run", "--nodes", "flow,route", "--set", f"route.file={file}", *PATIENT)
        first = robot.start(*middle)
        robot.is_ready()
        robot.camera = "halved"
        robot.drives()
        first.end(signal.SIGKILL)
        robot.reaches("fault", "a stage is silent")
        robot.stops()
        robot.start(*middle)
        robot.send_goal(0.3)
        robot.reaches("arrived")

        assert robot.call("vistars/teach").success
        robot.reaches("teaching", "m so far")
        start = robot.world.truth.pose
        while robot.world.truth.pose.distance_m(*start[:2]) < 0.4:
            robot.teleop(Command(0.2, 0.0))
            robot.lasts(1)
        robot.teleop(STOP)
        assert "saved" in robot.call("vistars/stop").message and file.exists()
        assert robot.call("vistars/repeat").success


def test_a_users_own_timer_and_subscription_are_served():
    """They are counted against the robot's frames, so a busy machine changes nothing."""
    with Robot(rate_hz=30) as robot:
        counts = robot.listen(Vector3, "counts")
        robot.start(ros=("-p", "use_sim_time:=true"), program=EXTENDED)
        robot.is_ready()
        until(lambda: counts)
        before, frames = counts[-1], robot.frames
        robot.lasts(45)
        frames = robot.frames - frames
        assert min(counts[-1].x - before.x, counts[-1].y - before.y) > 0.7 * frames


def test_a_killed_guard_is_covered_for_with_a_stalled_terminal_and_no_new_guard(tmp_path):
    (tmp_path / "vistars.py").write_text(ONE_GUARD_ONLY)
    _, terminal = os.openpty()
    with Robot() as robot, patch.dict(os.environ, HOME="/proc"):  # nor can it write a log file
        program = (VISTARS[0], tmp_path / "vistars.py")
        stack = robot.start("run", *PATIENT, program=program, terminal=terminal)
        robot.is_ready()
        termios.tcflow(terminal, termios.TCOOFF)  # as Ctrl-S does
        try:
            robot.drives()
            os.kill(stack.child_pid(), signal.SIGKILL)
            robot.stops()
            robot.reaches("fault", "the guard is silent")
        finally:
            termios.tcflow(terminal, termios.TCOON)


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
