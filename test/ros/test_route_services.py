"""Teaching and repeating, through the public services alone."""

import signal

from geometry_msgs.msg import Twist
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros.harness import PATIENT, Robot, until
from std_msgs.msg import Float32, String

from ros2_vistars.core.robot import STOP
from ros2_vistars.io.route_file import read_route


def by_hand(robot, metres, speed_m_s):
    teleop, start = robot.node.create_publisher(Twist, "cmd_vel_teleop", 1), robot.world.truth.pose
    message = Twist()
    message.linear.x = speed_m_s
    while robot.world.truth.pose.distance_m(*start[:2]) < metres:
        teleop.publish(message)
        robot.lasts(1)
    teleop.publish(Twist())
    robot.stops()
    robot.node.destroy_publisher(teleop)


def use_file(robot, path):
    parameters = [Parameter("route.file", value=str(path)).to_parameter_msg()]
    answer = robot.call("vistars_route/set_parameters", SetParameters, parameters=parameters)
    assert answer.results[0].successful


def test_teach_fail_to_save_retry_repeat_and_interrupt(tmp_path):
    file = tmp_path / "routes" / "hall.npz"
    with Robot() as robot:
        stack = robot.start("run", *PATIENT, "--set", f"route.file={file}")
        robot.is_ready()
        refusal = robot.call("vistars/repeat")
        assert not refusal.success and "hall.npz" in refusal.message
        robot.lasts(5)
        assert set(robot.commands) <= {STOP}

        assert robot.call("vistars/teach").success
        robot.reaches("teaching")
        by_hand(robot, 0.7, 0.2)
        file.parent.write_text("in the way")
        failure = robot.call("vistars/stop")
        assert not failure.success and "The route is kept" in failure.message
        file.parent.unlink()
        assert robot.call("vistars/stop").success and 0.65 < read_route(file).length_m < 0.9
        end = robot.world.truth.pose

        by_hand(robot, 0.7, -0.2)
        familiarity = robot.listen(Float32, "vistars/familiarity")
        assert robot.call("vistars/repeat").success
        robot.reaches("repeating")
        robot.reaches("arrived")
        assert robot.world.truth.pose.distance_m(*end[:2]) < 0.15
        assert max(message.data for message in familiarity) > 0.3

        use_file(robot, tmp_path / "second.npz")
        assert robot.call("vistars/teach").success
        until(lambda: robot.status.startswith("teaching"))
        by_hand(robot, 0.3, 0.2)
        assert stack.end(signal.SIGINT) == 0
        assert read_route(tmp_path / "second.npz").length_m > 0.25


def test_a_route_is_taught_by_a_goal_and_its_places_are_visited(tmp_path):
    file = tmp_path / "flat.npz"
    with Robot() as robot:
        robot.start("run", *PATIENT, "--set", f"route.file={file}")
        robot.is_ready()

        def command(*words):
            process = robot.start(*words)
            return process.child.wait(120), process.output

        marks = robot.node.create_publisher(String, "vistars/mark", 1)
        assert robot.call("vistars/teach").success
        until(marks.get_subscription_count)
        marks.publish(String(data="dock"))
        robot.reaches("teaching", "marked dock")
        dock = robot.world.truth.pose
        assert command("go", "0.9", "0", "--frame", "base_link")[0] == 0
        assert command("mark", "desk") == (0, "marked desk, which is saved at vistars/stop\n")
        marks.publish(String(data="Desk"))
        robot.reaches("teaching", "there is already a place desk")
        assert robot.call("vistars/stop").success

        robot.send_goal(0.0, frame="dek")
        robot.reaches("idle", "did you mean desk?")
        assert command("go", "dock")[0] == 0
        assert robot.world.truth.pose.distance_m(*dock[:2]) < 0.1
        until(lambda: len(read_route(file).routes[0].homeward), "the way home to be saved")
        marks.publish(String(data="charger"))
        robot.reaches("arrived", "marked charger")
        assert [place.name for place in read_route(file).places] == ["dock", "desk", "charger"]
