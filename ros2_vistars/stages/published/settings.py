"""The `model.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, Value, setting

# What the published profile changes in the stages that it shares with the default one.
PUBLISHED_DEFAULTS: dict[str, dict[str, Value]] = {
    "heading": {"method": "inner_product", "recurrence": 0.2, "correct_pose": False},
    "mission": {"search": False},
}


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which models drive: see [the published profile](published.md)."""

    profile: str = setting(
        "default",
        "`published` drives with the papers' models alone, with no map and no search.",
        choices=("default", "published"),
    )
    differential_motion: bool = setting(True, "`published`: find low obstacles by their edges.")
    persistence_m: float = setting(
        0.6, "`published`: travel for which an object stays active out of view.", (0.0, 5.0)
    )
