import math
import signal
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from ros.harness import PATIENT, Robot, until
from ros.twists import to_twist

from ros2_vistars.core.robot import STOP, Command
from ros2_vistars.ros.convert import to_header
from ros2_vistars.ros.inbox import qos

AHEAD = Command(0.1, 0.0)


def keep_sending(robot, topic, command, stamped=True, reliable=True):
    kind = TwistStamped if stamped else Twist
    publisher = robot.node.create_publisher(kind, topic, qos(reliable=reliable))
    message = to_twist(command, to_header(0, "") if stamped else None)
    timer = robot.node.create_timer(0.05, lambda: publisher.publish(message))
    return timer, message


@pytest.mark.parametrize(("stamped", "ending"), [(True, signal.SIGINT), (False, signal.SIGTERM)])
def test_it_speaks_the_type_of_a_late_base_and_ends_with_zero(stamped, ending):
    with Robot(stamped=stamped, base=False) as robot:
        guard = robot.start("guard", *PATIENT)
        keep_sending(robot, "vistars/cmd_vel_request", AHEAD)
        until(lambda: robot.node.count_publishers("cmd_vel"))
        robot.start_base()
        robot.moves()
        loaded = Path(f"/proc/{guard.pid}/maps").read_text()
        assert "cv2" not in loaded and "llvmlite" not in loaded
        assert guard.end(ending) == 0
        robot.stops()
        assert "Traceback" not in guard.output


def test_a_nan_a_paused_clock_and_silence_each_stop_it():
    with Robot() as robot:
        robot.start("guard", "--sim-time", *PATIENT)
        until(lambda: robot.commands)
        assert robot.commands[0] == STOP
        timer, request = keep_sending(robot, "vistars/cmd_vel_request", AHEAD)
        robot.moves()
        request.twist.angular.y = math.nan
        robot.stops()
        request.twist.angular.y = 0.0
        robot.moves()
        robot.clock = "paused"
        robot.stops()
        robot.clock = "running"
        robot.moves()
        timer.cancel()
        robot.falls_silent()


@pytest.mark.parametrize("stamped", [True, False])
def test_teleop_of_either_type_wins_within_the_wheel_limit_and_times_out(stamped):
    with Robot() as robot:
        robot.odometry = "silent"
        robot.start("guard", *PATIENT)
        timer, _ = keep_sending(robot, "cmd_vel_teleop", Command(0.22, 0), stamped, stamped)
        robot.moves()
        assert max(robot.commands) == pytest.approx((0.2, 0))
        timer.cancel()
        robot.falls_silent()
