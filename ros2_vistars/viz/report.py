"""The report of a drive or a replay: one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.pose import Pose
from ros2_vistars.pipeline import Step
from ros2_vistars.viz.history import History
from ros2_vistars.viz.page import page_data, render_page
from ros2_vistars.viz.plan import Plan


class Report:
    """Collects steps, thinning them so that its size is bounded however many come."""

    def __init__(self, title: str, taught_m: Doubles | None = None) -> None:
        """`taught_m` is a route's path in the true pose's frame. Without it, its own is drawn."""
        self._title, self._taught_m = title, taught_m
        self._history = History()

    def add(
        self, step: Step, true_pose: Pose | None = None, clearance_m: float | None = None
    ) -> None:
        """Take the next step. With no truth, the path and the closest pass are as it believed."""
        self._history.add(step, true_pose, clearance_m)

    def write(
        self,
        path: Path,
        verdict: str,
        ok: bool,
        facts: dict[str, str],
        outlines: Sequence[Doubles] = (),
        goal_m: tuple[float, float] | None = None,
    ) -> None:
        """Write the page. `outlines` are (n, 2) polygons in the frame of the true pose."""
        data = page_data(self._history, self._plan(outlines, goal_m))
        page = render_page(self._title, verdict, ok, facts, data)
        path.write_text(page, encoding="utf-8", errors="replace")

    def write_animation(
        self,
        path: Path,
        outlines: Sequence[Doubles] = (),
        goal_m: tuple[float, float] | None = None,
    ) -> None:
        """Write the same frames as a looping .webp or .gif of at most 1.5 MB."""
        from ros2_vistars.viz.animation import encode_animation  # only this needs Pillow

        plan = self._plan(outlines, goal_m)
        path.write_bytes(encode_animation(path, self._history.moments(), plan))

    def _plan(self, outlines: Sequence[Doubles], goal_m: tuple[float, float] | None) -> Plan:
        route, taught_m = self._history.route, self._taught_m
        if route and taught_m is None:
            taught_m = route.points_m.astype(float)
        return Plan.of(self._history.samples(), outlines, goal_m, taught_m)
