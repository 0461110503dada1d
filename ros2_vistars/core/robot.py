"""The robot's body and wheels."""

from dataclasses import dataclass
from typing import NamedTuple

from ros2_vistars.core.settings import Settings, setting


class Command(NamedTuple):
    """Forward speed and turn rate, positive to the left."""

    linear_m_s: float
    angular_rad_s: float


STOP = Command(0.0, 0.0)


@dataclass(frozen=True)
class RobotSettings(Settings):
    """A differential-drive base. The defaults are a TurtleBot3 Burger's."""

    radius_m: float = setting(0.125, "Radius that the body sweeps about the axle.", (0.02, 1.0))
    half_width_m: float = setting(0.089, "Half the width over the wheels.", (0.02, 1.0))
    height_m: float = setting(0.2, "Height, camera included. It passes under the rest.", (0.02, 3))
    wheel_separation_m: float = setting(0.16, "Distance between the wheels.", (0.02, 2.0))
    wheel_limit_m_s: float = setting(0.2, "Fastest that either wheel may roll.", (0.02, 3.0))

    def within_wheel_limit(self, command: Command) -> Command:
        """Slow both speeds alike until the outer wheel can follow, which keeps the curve."""
        outer = abs(command.linear_m_s) + abs(command.angular_rad_s) * self.wheel_separation_m / 2
        if outer <= self.wheel_limit_m_s:
            return command
        scale = self.wheel_limit_m_s / outer
        return Command(command.linear_m_s * scale, command.angular_rad_s * scale)
