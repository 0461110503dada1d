"""Messages of what the robot remembers and plans."""

from typing import NamedTuple

from std_msgs.msg import Float32, Header

from ros2_vistars.config import Config
from ros2_vistars.core.obstacles import Segments, Surroundings
from ros2_vistars.core.records import Intent, State, View
from ros2_vistars.stages.guard.brake import safe_speed_m_s

_CANNOT_SEE = (State.STARTING, State.BLIND, State.FAULT)


class Setup(NamedTuple):
    """What an output may need besides the stages' records."""

    config: Config
    base_frame: str
    world_frame: str  # odometry's


def speed_limit(
    _: Header, setup: Setup, view: View, segments: Segments, around: Surroundings, intent: Intent
) -> Float32 | None:
    """Return the guard's limit for another planner. With no limit, it lets nothing through."""
    if view.fault or intent.status.state in _CANNOT_SEE:
        return None
    return Float32(data=safe_speed_m_s(around, segments.ttc_s, view.speed_m_s, setup.config.robot))
