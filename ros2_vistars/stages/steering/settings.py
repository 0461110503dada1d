"""The `steering.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class SteeringSettings(Settings):
    """The steering field's terms, and the drive law."""

    speed_m_s: float = setting(0.2, "Cruising speed.", (0.02, 3.0))
    creep_m_s: float = setting(0.08, "Speed over floor that has not been seen.", (0.02, 1.0))
    speed_m_s2: float = setting(0.5, "How fast it may speed up. It brakes at once.", (0.05, 20.0))
    turn_rad_s: float = setting(1.0, "Fastest turn.", (0.1, 5.0))
    turn_gain_per_s: float = setting(2.5, "Turn rate for each radian to the peak.", (0.1, 10.0))
    turn_rad_s2: float = setting(3.5, "How fast the turn rate may change.", (0.5, 50.0))
    heading_weight: float = setting(0.15, "Pull of the present heading; the goal's is 1.", (0, 5))
    obstacle_weight: float = setting(0.8, "Push of obstacles.", (0.0, 20.0))
    mover_weight: float = setting(1.5, "Push of movers.", (0.0, 20.0))
    lookahead_m: float = setting(1.0, "Range at which an obstacle's push falls to 0.", (0.1, 30.0))
    margin_m: float = setting(0.08, "Width of the push's skirt round the body.", (0.01, 3.0))
