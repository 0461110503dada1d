"""The client against a stack that shows a fault on its way through `starting`."""

import sys

from ros.harness import Robot, until
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ros2_vistars.ros import names
from ros2_vistars.ros.client import REQUEST_QOS
from ros2_vistars.ros.inbox import qos

TEACH = """
import sys
from ros2_vistars.ros.client import connect
with connect(sys.argv[1:], patience_s=60) as robot:
    print(robot.call("teach"))
"""


def test_a_call_waits_until_a_passing_fault_and_the_start_are_over():
    with Robot() as robot:
        states = ["fault: odometry is late"] * 5 + ["starting: the guard is silent"] * 15
        status = robot.node.create_publisher(String, names.STATUS, qos(latched=True))
        robot.node.create_subscription(String, names.ORDERS, lambda _: None, REQUEST_QOS)

        def answer(_, response):
            response.success, response.message = not states, "teach: accepted"
            return response

        robot.node.create_service(Trigger, "vistars/teach", answer)
        client = robot.start(program=(sys.executable, "-c", TEACH))
        until(lambda: status.get_subscription_count() > 1, "the client")
        robot.node.create_timer(
            0.1, lambda: status.publish(String(data=states.pop(0) if states else "idle: waiting"))
        )
        assert client.child.wait(60) == 0, client.output
        assert "teach: accepted" in client.output
