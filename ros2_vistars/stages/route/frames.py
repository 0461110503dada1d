"""Recognising a route with no odometry: each frame is one step, of unknown length, along it."""

import math

import numpy as np

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Cue, State, Status, View
from ros2_vistars.stages.route.evidence import LEAST_CREDIBLE, sweep_evidence
from ros2_vistars.stages.route.localiser import Localiser
from ros2_vistars.stages.route.retina import is_blind, zoomed
from ros2_vistars.stages.route.teacher import FRAME_M

# The chance of each step, from one compartment back onwards.
_STEPS_BY_FRAMES = np.array([0.02, 0.22, 0.36, 0.2, 0.1, 0.05, 0.03, 0.02])
_STEPS_BY_DISTANCE = np.array([0.01, 0.75, 0.2, 0.04])  # a compartment then lasts many frames
_LEAVING = 1e-4  # the chance, at a step, of leaving the routes
_JOINING = 0.02  # and of coming onto one
_AT_START = 0.3  # the prior that a recording begins where the route did
_ZOOMS = (0.84, 1.0, 1.19)  # sparse pictures are seldom taken from the taught distance
_FOLLOWED = 40  # the likeliest compartments are scored at every frame
_SWEPT = 100  # and this many of the rest, in turn
_NEAR = 6  # compartments that count as one place

_LOST = Status(State.LOST, "this view is not on the route")


class FrameReader:
    """Weighs the localiser's belief by a sweep of each frame."""

    def __init__(self, localiser: Localiser) -> None:
        self._localiser, self._frames = localiser, 0
        atlas, belief = localiser.atlas, localiser.belief
        self._axons = atlas.new_axons()
        first = atlas.route_starts[-2]
        belief.mass[:], belief.off = _AT_START / len(atlas), 1 - 2 * _AT_START
        belief.mass[first : first + _NEAR] += _AT_START / _NEAR

    def step(self, view: View) -> Cue:
        """Weigh one frame."""
        atlas, belief = self._localiser.atlas, self._localiser.belief
        graph, count = atlas.graph, len(atlas)
        steps = _STEPS_BY_FRAMES if graph.routes[-1].by_frames else _STEPS_BY_DISTANCE
        belief.spread(steps, _LEAVING, _JOINING)
        stride, followed = math.ceil(count / _SWEPT), min(_FOLLOWED, count)
        swept = np.arange(self._frames % stride, count, stride)
        which = np.union1d(swept, np.argpartition(belief.mass, -followed)[-followed:])
        contrast = atlas.retina(view.image, view.is_brightness)
        views = [zoomed(contrast, graph.field, zoom) for zoom in _ZOOMS]
        scores, yaws_rad = np.stack(
            [
                atlas.scanner.sweep(each, atlas.table.kinds, which.astype(np.int32))
                for each in views
            ],
            axis=1,
        )
        best = scores.max(axis=0)
        belief.weigh(which, sweep_evidence(best, best[np.isin(which, swept)]))
        self._frames += 1

        likeliest = int(belief.mass[which].argmax())
        index, zoom = int(which[likeliest]), int(scores[:, likeliest].argmax())
        turned = Pose(yaw_rad=float(yaws_rad[zoom, likeliest]))
        burst = atlas.cells.fire(
            atlas.scanner.as_taught(views[zoom], atlas.compartment(index), turned)
        )
        familiarity = self._axons.respond(burst, atlas.synapses(index)).familiarity
        self._axons.remember(burst, FRAME_M)
        is_blank = is_blind(view) and familiarity < LEAST_CREDIBLE
        if is_blank or belief.mass[max(index - _NEAR, 0) : index + _NEAR + 1].sum() < 0.5:
            return Cue(_LOST, familiarity, spikes=burst, drives=False)
        number, along_m, _ = atlas.spot(index)
        route, frame = graph.routes[number], index - atlas.route_starts[number]
        progress = min(frame / max(len(route.outward) - 1, 1), 1.0)
        if not route.by_frames and route.length_m:
            progress = along_m / route.length_m
        state = State.ARRIVED if frame == len(route.outward) - 1 else State.REPEATING
        status = Status(state, f"{progress:.0%} of the route, with no odometry to drive by")
        return Cue(
            status, familiarity, progress, None, along_m, route.path, spikes=burst, drives=False
        )
