"""The upper baseline: our own memory, mission and steering, with perception made perfect."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles, Mask
from ros2_vistars.core.obstacles import LAYERS, Kind, Observation, Scan, SeenObject, Segments
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order, Sensed, Status
from ros2_vistars.core.robot import Command
from ros2_vistars.pipeline import WIRING, Pipeline
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.scene import Door, Walker
from ros2_vistars.sim.world import RiggedWorld
from ros2_vistars.stages.guard.stepped import SteppedGuard

_BEARING_RAD = np.radians(np.arange(-180.0, 180.0) + 0.5)
_REACH_M = 8.0  # of the ideal range sensor
_RANGE_STEP_M = 0.02  # the resolution at which its ranges go to memory
_RANGE_M = np.arange(_RANGE_STEP_M, 2.5, _RANGE_STEP_M, dtype=np.float32)
_SURE = 10.0  # the log-likelihood ratio of a perfect range
_PERCEPTION = ("flow", "motion", "looming", "segments")


class RangeDriver:
    """Reads a flawless 360 degree scan, and the velocity of each mover in it, from the truth.

    Odometry and the base keep their flaws. What it fails at, better vision would not mend.
    """

    def __init__(self, config: Config, world: RiggedWorld) -> None:
        self._config, self._world = config, world
        self._oracle = Oracle(world.scene, world.rig)
        self._stages = [(w, w.build(config)) for w in WIRING if w.gives not in _PERCEPTION]
        self._guard = SteppedGuard(config.guard, config.robot)
        self._records: dict[str, Any] = {}

    def step(self, sensed: Sensed, order: Order) -> tuple[Command, Status]:
        """Return the next command."""
        now = self._records
        if not now:  # memory also reads the mount from perception, so that runs on one frame
            now.update(vars(Pipeline(self._config).step(sensed, order)))
        now.update(sensed=sensed, order=order, segments=self._perfected(now["segments"]))
        for wire, stage in self._stages:
            now[wire.gives] = stage.step(*[now[name] for name in wire.takes])
            if wire.gives == "view":  # with no vision, odometry is the pose and the travel
                pose, travel_m = now["view"].pose, np.array([0.0, 0.0, now["view"].speed_m_s])
                now["motion"] = replace(now["motion"], pose=pose, travel_m=travel_m)
        return self._guard.step(sensed, now["steering"].request), now["intent"].status

    def _perfected(self, seen: Segments) -> Segments:
        scene, exposure = self._world.scene, self._world.exposure
        time_s, pose = exposure.mover_s, exposure.pose
        range_m, solid = self._oracle.ranges_m(pose, time_s, _BEARING_RAD)
        movers = tuple(
            _sighting(mover, pose, time_s, range_m, solid == index)
            for index, mover in enumerate(scene.movers, len(scene.solids))
            if index in solid
        )
        obstacle_m = np.where(range_m < _REACH_M, range_m, np.nan).astype(np.float32)
        free_m, kind = np.fmin(obstacle_m, _REACH_M), np.zeros(len(range_m), np.uint8)
        scan = Scan(0.0, _BEARING_RAD.astype(np.float32), obstacle_m, free_m, 0 * obstacle_m, kind)
        short = (range_m - _RANGE_M[:, None]) / _RANGE_STEP_M
        evidence = np.zeros((len(_RANGE_M), LAYERS, len(range_m)), np.float32)
        evidence[:, Kind.UPRIGHT] = _SURE * np.select([short > 0.5, short > -1.5], [-1, 1])
        blind_m, since_s = (0.0,) * LAYERS, 1 / self._world.rig.rate_hz
        observation = Observation(_RANGE_M, evidence, blind_m, since_s)
        return replace(seen, objects=movers, scan=scan, observation=observation)


def _sighting(
    mover: Walker | Door, pose: Pose, time_s: float, range_m: Doubles, rays: Mask
) -> SeenObject:
    times_s = (max(time_s - 0.01, 0.0), time_s)
    before, now = (np.array(pose.to_body(*mover.at(t).pose[:2])) for t in times_s)
    forward_m_s, left_m_s = ((now - before) / 0.01).tolist()
    return SeenObject(
        bearing_rad=math.atan2(now[1], now[0]),
        width_rad=float(rays.mean()) * math.tau,
        range_m=float(range_m[rays].min()),
        ttc_s=math.inf,
        box_px=(0.0, 0.0, 0.0, 0.0),
        mover_probability=float(bool(forward_m_s or left_m_s)),
        velocity_m_s=(forward_m_s, left_m_s),
        velocity_sd_m_s=(0.0, 0.0),
    )
