"""Nav2's `navigate_to_pose` and `follow_waypoints`. Importing this needs `nav2_msgs`.

Its types differ from one ROS release to the next, so a field is set only where it exists.
"""

import math
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav2_msgs import msg as nav2_messages
from nav2_msgs.action import FollowWaypoints, NavigateToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future

from ros2_vistars.core.errors import VistarsError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import State
from ros2_vistars.core.requests import Goal
from ros2_vistars.core.results import Ending, Result
from ros2_vistars.ros import names
from ros2_vistars.ros.convert import to_header, to_pose_message
from ros2_vistars.ros.nodes.goals import GoalError, to_goal
from ros2_vistars.ros.nodes.mission import MissionInterface

_NO_VALID_PATH = 208  # the error code of Nav2's planners for a goal that cannot be reached
_UNKNOWN = 9000  # and of NavigateToPose for anything else
_MOST_WAYPOINTS = 10_000  # in one goal; more is refused


class _PoseGoal:
    """One goal of `navigate_to_pose`."""

    def __init__(self, mission: MissionInterface, handle: Any) -> None:
        self.mission, self.handle = mission, handle
        self.serial = -1  # of its order
        self.ended = Future()  # gives the `Result` that ended it
        self._started = mission.now

    def start(self) -> None:
        self.serial = self.mission.go_to(to_goal(self.handle.request.pose), self.ended.set_result)

    def feedback(self) -> Any:
        mission, motion = self.mission, self.mission.motion
        now, left_m = mission.now, mission.remaining_m if math.isfinite(mission.remaining_m) else 0
        spent_s = now.since(self._started) if now.sim_s is None else now.sim_since(self._started)
        header = to_header(motion.stamp_s or 0.0, motion.world_frame)
        return NavigateToPose.Feedback(
            current_pose=PoseStamped(header=header, pose=to_pose_message(motion.pose or Pose())),
            navigation_time=_duration(spent_s),
            estimated_time_remaining=_duration(left_m / mission.config.steering.speed_m_s),
            distance_remaining=float(left_m),
        )

    def result(self, result: Result) -> Any:
        return _filled(NavigateToPose.Result(), **_error(result, _UNKNOWN))


class _WaypointsGoal(_PoseGoal):
    """One goal of `follow_waypoints`. As in Nav2, a waypoint that is shut off is skipped."""

    def start(self) -> None:
        request = self.handle.request
        self._index: int = getattr(request, "goal_index", 0)
        self._loops_left: int = getattr(request, "number_of_loops", 0)
        self._missed: list[tuple[int, Result]] = []
        self._reached = 0  # in this loop
        try:
            self.mission.check_ready()
            self._goals = self._checked(request.poses)
        except VistarsError as error:
            self.mission.refuse(error, self.ended.set_result)
        else:
            self._set_off()

    def feedback(self) -> Any:
        return FollowWaypoints.Feedback(current_waypoint=self._index)

    def result(self, result: Result) -> Any:
        missed = [self._missed_message(*each) for each in self._missed]
        unknown = getattr(FollowWaypoints.Result, "UNKNOWN", _UNKNOWN)
        return _filled(FollowWaypoints.Result(missed_waypoints=missed), **_error(result, unknown))

    def _checked(self, poses: list[PoseStamped]) -> list[Goal]:
        if not 0 < len(poses) <= _MOST_WAYPOINTS:
            how_many = f"{len(poses)} waypoints" if poses else "an empty list of waypoints"
            raise GoalError(f"it has {how_many}: send from 1 to {_MOST_WAYPOINTS}")
        if self._index >= len(poses):
            raise GoalError(f"its goal_index is {self._index}, past the last waypoint")
        goals = []
        for index, pose in enumerate(poses):
            try:
                goals.append(self.mission.frames.pinned(to_goal(pose)))
            except VistarsError as error:
                raise GoalError(f"at waypoint {index}, {error}") from None
        return goals

    def _set_off(self) -> None:
        self.serial = self.mission.go_to(self._goals[self._index], self._end_leg)

    def _end_leg(self, result: Result) -> None:
        if result.ending is Ending.SUCCEEDED:
            self._reached += 1
        elif result.ending is Ending.FAILED and result.status.state in (State.BLOCKED, State.LOST):
            self._missed.append((self._index, result))
        else:  # after a stop or a long fault, the robot must not set off again by itself
            self.ended.set_result(result)
            return
        if self._index + 1 < len(self._goals):
            self._index += 1
        elif self._loops_left and self._reached:
            self._index, self._loops_left, self._reached = 0, self._loops_left - 1, 0
        else:
            self.ended.set_result(
                result._replace(ending=Ending.SUCCEEDED) if self._reached else result
            )
            return
        self._set_off()

    def _missed_message(self, index: int, result: Result) -> Any:
        pose, error = self.handle.request.poses[index], _error(result, _UNKNOWN)
        if kind := getattr(nav2_messages, "WaypointStatus", None):  # since Kilted
            fields = {"waypoint_status": kind.FAILED, "waypoint_index": index, **error}
            return kind(waypoint_pose=pose, **fields)
        if kind := getattr(nav2_messages, "MissedWaypoint", None):  # Jazzy
            return kind(index=index, goal=pose, error_code=error["error_code"])
        return index


class Nav2Actions:
    """Both servers. Each goal is accepted, so that a refusal can give its reason in the result."""

    def __init__(self, mission: MissionInterface) -> None:
        self._mission = mission
        self._goals: dict[bytes, _PoseGoal] = {}
        self._servers = [
            ActionServer(
                mission.node,
                kind,
                mission.node.resolve_topic_name(name),  # Humble does not remap actions itself
                self._await_result,
                callback_group=ReentrantCallbackGroup(),
                handle_accepted_callback=partial(self._start, begin),
                cancel_callback=self._cancel,
            )
            for kind, name, begin in (
                (NavigateToPose, names.NAVIGATE_TO_POSE, _PoseGoal),
                (FollowWaypoints, names.FOLLOW_WAYPOINTS, _WaypointsGoal),
            )
        ]

    @property
    def busy(self) -> bool:
        """Whether any goal still waits for its result."""
        return bool(self._goals)

    def publish_feedback(self) -> None:
        """Tell each client how its goal is going."""
        for goal in self._goals.values():
            if not goal.ended.done():
                goal.handle.publish_feedback(goal.feedback())

    def _start(self, begin: type[_PoseGoal], handle: Any) -> None:
        self._goals[_key(handle)] = goal = begin(self._mission, handle)
        goal.start()
        handle.execute()

    def _cancel(self, handle: Any) -> CancelResponse:
        goal = self._goals.get(_key(handle))
        if goal is None or goal.ended.done():
            return CancelResponse.REJECT
        self._mission.cancel(goal.serial)
        return CancelResponse.ACCEPT

    async def _await_result(self, handle: Any) -> Any:
        goal = self._goals[_key(handle)]
        result = await goal.ended
        del self._goals[_key(handle)]
        if result.ending is Ending.SUCCEEDED:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return goal.result(result)


def _key(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)


def _duration(seconds: float) -> Any:
    return Duration(seconds=max(seconds, 0.0)).to_msg()


def _error(result: Result, unknown_code: int) -> dict[str, Any]:
    if result.ending is Ending.SUCCEEDED:
        return {}
    code = _NO_VALID_PATH if result.status.state is State.BLOCKED else unknown_code
    return {"error_code": code, "error_msg": result.ending.describe(result.status)}


def _filled(message: Any, **fields: Any) -> Any:
    for name, value in fields.items():
        if hasattr(message, name):
            setattr(message, name, value)
    return message
