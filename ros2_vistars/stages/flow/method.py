"""What a flow method must do, and finding one by its name or path."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from ros2_vistars.core.arrays import Bytes, Floats
from ros2_vistars.core.plugins import load_class
from ros2_vistars.stages.flow.settings import DETECTORS, METHODS, FlowSettings


class Vectors(NamedTuple):
    """The grids of a `Flow` record."""

    xy: Floats
    flow_px: Floats
    precision: Floats


@runtime_checkable
class FlowMethod(Protocol):
    """All that a method needs. Its class is called with no arguments."""

    def dense(self, first: Bytes, second: Bytes) -> Floats:
        """Return how far each pixel of `first` moves, as (height, width, 2)."""


@runtime_checkable
class GridMethod(FlowMethod, Protocol):
    """A method that measures the grid and its precision itself."""

    def prepare(self, image: Bytes) -> Any:
        """Do the work that one image needs, once."""

    def measure(self, reference: Any, current: Any, guesses_px: Floats) -> Vectors:
        """Measure between two prepared images, given likely flows (guesses, rows, columns, 2)."""


def load_method(name: str, settings: FlowSettings | None = None) -> FlowMethod:
    """Return a new instance of the method with this name or `module:Class` path."""
    arguments = (settings or FlowSettings(),) if name in DETECTORS else ()
    method: FlowMethod = load_class(METHODS.get(name, name), "flow.method", "dense")(*arguments)
    return method
