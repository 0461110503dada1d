"""The `guard.*` settings."""

from dataclasses import dataclass

from ros2_vistars.core.settings import Settings, setting


@dataclass(frozen=True)
class GuardSettings(Settings):
    """When the guard stops the robot."""

    timeout_s: float = setting(
        0.25,
        "Longest silence of an input. One that comes faster than 12 Hz gets four fifths of it.",
        (0.05, 5.0),
    )
    slow_simulator_s: float = setting(
        2.0, "Longest silence in real time, under `--sim-time`, of a slow simulator.", (0.05, 60.0)
    )
    teleop_hold_s: float = setting(
        1.0, "How long the robot waits, still, for a teleop that fell silent.", (0.0, 60.0)
    )
    shadow: bool = setting(
        False, "Only show what would be commanded, while a person drives. Only teleop passes."
    )
    needs_base: bool = setting(True, "A drive is a fault while nobody subscribes to `cmd_vel`.")
