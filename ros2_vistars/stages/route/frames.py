"""Repeating with no odometry: each frame is one step, of unknown length, along the compartments."""

import math

import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, State, Status, View
from ros2_vistars.core.route import Route
from ros2_vistars.stages.route.network import Axons, KenyonCells
from ros2_vistars.stages.route.retina import Retina
from ros2_vistars.stages.route.scan import Scanner
from ros2_vistars.stages.route.teacher import FRAME_M

_STEPS = np.array([0.02, 0.25, 0.3, 0.2, 0.12, 0.06, 0.03, 0.02])  # from one back to six ahead
_STEPS_BY_DISTANCE = np.array([0.01, 0.75, 0.2, 0.04])  # a compartment then lasts many frames
_LEAVING, _JOINING = 1e-4, 0.02  # the chance, at a step, of leaving the route and of coming onto it
_SHARPNESS = 25.0  # nats for each unit of mean drive
_ABOVE_USUAL = 0.1  # of mean drive: what a match must beat the middling compartment by
_FOLLOWED, _SWEPT = 60, 200
_NEAR = 6

_LOST = Status(State.LOST, "this view is not on the route")


class FrameFollower:
    """A hidden Markov model over the compartments, with one more state for being off the route."""

    def __init__(self, route: Route, view: View) -> None:
        self.route = route
        self._retina = Retina.for_route(view.camera, route)
        self._scanner, self._cells, self._axons = (
            Scanner(route, view.camera),
            KenyonCells(route.wiring),
            Axons(route.field),
        )
        count = len(route.poses)
        self._belief = np.full(count, 0.3 / count)
        self._belief[:_NEAR] += 0.3 / min(_NEAR, count)
        self._frames = 0

    def step(self, view: View) -> Cue:
        """Weigh one frame."""
        self._retina = self._retina.through(view.camera, self.route)
        contrast = self._retina(view.image, view.is_brightness)
        belief, count = self._predicted(), len(self._belief)
        stride = math.ceil(count / _SWEPT)
        swept = np.arange(self._frames % stride, count, stride)
        which = np.union1d(swept, np.argpartition(belief, -min(_FOLLOWED, count))[-_FOLLOWED:])
        drives, yaws_rad = self._scanner.sweep(contrast, which.astype(np.int32))
        usual = min(float(np.median(drives[np.isin(which, swept)])), 0.2)
        elsewhere = max(1 - belief.sum(), _LEAVING)
        belief[which] *= np.exp(_SHARPNESS * np.maximum(drives - usual - _ABOVE_USUAL, -0.1))
        self._belief, self._frames = belief / (belief.sum() + elsewhere), self._frames + 1

        best = int(self._belief[which].argmax())
        compartment, turned = int(which[best]), Pose(0.0, 0.0, float(yaws_rad[best]))
        burst = self._cells.fire(self._scanner.as_taught(contrast, compartment, turned))
        response = self._axons.respond(burst, self.route.synapses[compartment])
        self._axons.remember(burst, FRAME_M)
        if self._belief[max(compartment - _NEAR, 0) : compartment + _NEAR + 1].sum() < 0.5:
            return Cue(_LOST, response.familiarity, spikes=burst, drives=False)
        along_m, progress = float(self.route.along_m[compartment]), compartment / max(count - 1, 1)
        if not self.route.by_frames and self.route.length_m:
            progress = along_m / self.route.length_m
        state = State.ARRIVED if compartment == count - 1 else State.REPEATING
        status = Status(state, f"{progress:.0%} of the route, with no odometry to drive by")
        return Cue(
            status, response.familiarity, progress, along_m=along_m, spikes=burst, drives=False
        )

    def _predicted(self) -> np.ndarray:
        count = len(self._belief)
        spread = np.convolve(self._belief, _STEPS if self.route.by_frames else _STEPS_BY_DISTANCE)
        belief = spread[1 : count + 1].copy()
        belief[0] += spread[0]
        belief[-1] += spread[count + 1 :].sum()
        return belief * (1 - _LEAVING) + (_LEAVING + _JOINING * max(1 - belief.sum(), 0.0)) / count
