"""What part of a recording could not be taught, and whether its odometry fits its pictures."""

import math
from collections import Counter
from collections.abc import Iterator

from ros2_vistars.calibration.survey import Survey
from ros2_vistars.config import Config
from ros2_vistars.core.records import Sensed, State, View
from ros2_vistars.doctor.findings import Verdict
from ros2_vistars.doctor.motion import check_motion

_OTHER_CLOCK_S = 2.0  # stamps farther apart than this, on messages that came together
_UNREMARKED_FRAMES = 2  # a recorder often loses so many readings at either end


class TeachingCheck:
    """Give it each frame of a teaching, with the view that ingest made of it."""

    def __init__(self, config: Config) -> None:
        self._survey = Survey(config.camera)
        self._frames = self._with_pose = self._before_pose = 0
        self._blind: Counter[str] = Counter()
        self._lag_s = math.nan  # of the latest odometry behind the frame that it came with

    def add(self, sensed: Sensed, view: View) -> None:
        """Count one frame."""
        self._frames += 1
        if sensed.odometry:
            self._lag_s = view.stamp_s - sensed.odometry[-1].stamp_s
        if view.pose is None:
            self._before_pose += not self._with_pose
            return
        self._with_pose += 1
        self._survey.add(sensed)
        if view.fault and view.fault.state is State.BLIND:
            self._blind[view.fault.reason] += 1

    def warnings(self, has_odometry: bool) -> Iterator[str]:
        """Yield a sentence for each problem. `has_odometry` is whether the recording claims any."""
        if not self._with_pose:
            if has_odometry:
                yield (
                    f"odometry was of no use for any of the {self._frames} frames, so the route "
                    f"has no distances and cannot be driven: {self._why_no_pose()}"
                )
            return
        left_out = {
            "they come before the first odometry: start the base before the recording": (
                self._before_pose
            ),
            "odometry stops or has gaps there: check the base and its link, and record again": (
                self._frames - self._with_pose - self._before_pose
            ),
            **self._blind,
        }
        for reason, count in left_out.items():
            if count > _UNREMARKED_FRAMES:
                share = f"{count} of {self._frames} frames ({count / self._frames:.0%})"
                yield f"{share} were left out of the route, because {reason}"
        for finding in check_motion(self._survey):
            if finding.verdict in (Verdict.WARNING, Verdict.FAULT):
                yield f"the route may be wrong ({finding.check}: {finding.seen}): {finding.fix}"

    def _why_no_pose(self) -> str:
        if abs(self._lag_s) > _OTHER_CLOCK_S:
            side = "behind" if self._lag_s > 0 else "ahead of"
            return (
                f"its stamps are {abs(self._lag_s):.1f} s {side} the camera's; "
                "put both on one clock, and record again"
            )
        return "it has no sound reading at the time of any frame; see `vistars doctor`"
