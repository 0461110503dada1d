"""The `target.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting

# Paths, so that naming a recogniser does not import it.
RECOGNISERS = {
    "hmax": "ros2_vistars.models.hmax.model:Hmax",
    "sparse_hmax": "ros2_vistars.models.hmax.sparse:SparseHmax",
    "orb": "ros2_vistars.stages.recognition.orb:OrbMatcher",
}


@dataclass(frozen=True)
class TargetSettings(Settings):
    """What `seek` looks for, and how."""

    pictures: str = setting("", "A folder with a few pictures of the object: read at `seek`.")
    method: str = setting("hmax", "The recogniser.", choices=tuple(RECOGNISERS))
    look_every_s: float = setting(0.19, "The least time between looks.", (0.01, 1.0))
    strictness: float = setting(
        1.0, "Scales the likeness at which an object is taken for the target.", (0.3, 3.0)
    )
