"""Random mixes of orders, for the tests and, in larger numbers, for benchmarks/live.py."""

import random
import time

from ros.harness import until
from std_srvs.srv import Trigger

from ros2_vistars.core.robot import STOP, Command

DELIVERY_S = 0.03  # an answer and an earlier command may reach the harness in either order


def moves_when_halted(robot, seed):
    """Send a mix that ends in a stop or a pause. Return the moving commands after its answer."""
    rng = random.Random(seed)
    clients = {name: robot.client(f"vistars/{name}") for name in ("stop", "pause", "resume")}
    sends = {
        "goal": lambda: robot.send_goal(rng.uniform(1, 3), rng.uniform(-1, 1)),
        "teleop": lambda: (robot.teleop(Command(0.03, 0.1)), robot.teleop(STOP)),
        **{name: lambda name=name: robot.call(f"vistars/{name}") for name in clients},
    }
    for name in ["goal", *rng.choices([*sends, "goal"], k=rng.randrange(4))]:
        time.sleep(rng.choice((0, 0, 0.01, 0.15)))
        sends[name]()
    time.sleep(rng.choice((0, 0, 0.002, 0.15)))
    answer = clients[rng.choice(("stop", "pause"))].call_async(Trigger.Request())
    until(answer.done, "an answer")
    assert answer.result().success, answer.result().message
    time.sleep(DELIVERY_S)
    seen, rolling = len(robot.commands), robot.command != STOP
    robot.lasts(6)
    return rolling + sum(command != STOP for command in robot.commands[seen:])


def wrong_results(robot, seed, count):
    """Send goals through `navigate_to_pose`, and return those that got the wrong result."""
    from action_msgs.msg import GoalStatus
    from nav2_msgs.action import NavigateToPose

    expected = {
        "arrive": GoalStatus.STATUS_SUCCEEDED,
        "cancel": GoalStatus.STATUS_CANCELED,
        "preempt": GoalStatus.STATUS_ABORTED,
    }
    rng, sent = random.Random(seed), []
    for fate in [*rng.choices(list(expected), k=count - 1), "arrive"]:
        x_m = rng.choice((0.0, 0.08)) if fate == "arrive" else 5.0
        handle = robot.act("navigate_to_pose", NavigateToPose, pose=robot.pose(x_m))
        sent.append((fate, handle.get_result_async()))
        time.sleep(rng.choice((0, 0.01, 0.1)))
        if fate == "cancel":
            handle.cancel_goal_async()
        if fate != "preempt":
            until(sent[-1][1].done, lambda: f"a result, at {robot.status}")
    until(lambda: all(result.done() for _, result in sent), "every result")
    return [(fate, each.result()) for fate, each in sent if each.result().status != expected[fate]]
