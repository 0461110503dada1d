"""Elementary motion detectors of flies, rabbits and primates. docs/detectors.md is the guide."""

from ros2_vistars.models.detectors.signals import CIRCUITS, opponent_signals

__all__ = ["CIRCUITS", "opponent_signals"]
