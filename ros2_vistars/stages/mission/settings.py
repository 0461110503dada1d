"""The `mission.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class MissionSettings(Settings):
    """When a drive ends, and how its way is sought."""

    arrive_within_m: float = setting(0.06, "A drive ends this near its goal.", (0.02, 2.0))
    resume_within_s: float = setting(
        3.0, "A drive survives a fault that clears this soon.", (0, 60)
    )
    patience_s: float = setting(20.0, "Time with no way forward before `blocked`.", (1.0, 600.0))
    seek_s: float = setting(60.0, "Time spent looking for a target before `lost`.", (5.0, 3600.0))
    stand_off_m: float = setting(0.28, "From the axle to a target, on arrival.", (0.2, 0.6))
    search: bool = setting(True, "Search the grid for a way; if false, make straight for the goal.")
    berth_m: float = setting(0.2, "Room beside the robot that the search prefers.", (0.01, 1.0))
