"""The `route.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class RouteSettings(Settings):
    """Where routes are kept, how densely they are learnt, and when the robot counts as lost."""

    file: str = setting("route.npz", "The routes and places: read at `repeat`, written at `stop`.")
    overwrite: bool = setting(False, "Let teaching replace `route.file`, and not add to it.")
    refresh: bool = setting(True, "Let a drive that arrives relearn views that have changed.")
    spacing_m: float = setting(0.22, "Travel between compartments, when teaching.", (0.05, 5.0))
    spacing_rad: float = setting(0.25, "Turn between compartments, when teaching.", (0.05, 0.5))
    search_m: float = setting(
        0.9, "Travel before `lost`, while the route has not been recognised yet.", (0.0, 50.0)
    )
    coast_m: float = setting(
        2.5, "Travel before `lost`, once a recognised route stops looking familiar.", (0.2, 50.0)
    )
