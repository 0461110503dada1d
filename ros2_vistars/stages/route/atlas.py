"""All the compartments of a route graph in one table, and one camera's means of reading them."""

import math

import numpy as np

from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Camera
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import Compartments
from ros2_vistars.core.route_graph import RouteGraph, Spot
from ros2_vistars.models.mushroom_body import Axons, KenyonCells, Synapses, learn
from ros2_vistars.stages.route.retina import Retina, floor_row
from ros2_vistars.stages.route.scan import Compartment, Scanner

NEAR_M = 0.6  # along a route: compartments this near can be seen from a spot

_METRES_PER_RAD = 0.4  # how a difference of heading weighs against one of place
_PRESUMED_FAMILIARITY = 0.5  # of a well-filled lobe, where teaching did not measure it
_FILLED_CELLS = 150  # a lobe with this many active KCs counts as fully textured


class Atlas:
    """Numbers the compartments route by route, each outwards and then homewards."""

    def __init__(self, graph: RouteGraph, camera: Camera) -> None:
        self.graph, self.camera = graph, camera
        self.retina = Retina.for_graph(camera, graph)
        self.scanner = Scanner(graph.field, graph.wiring)
        self.cells = KenyonCells(graph.mushroom, graph.wiring)
        runs = [run for route in graph.routes for run in (route.outward, route.homeward)]
        self.table = Compartments.joined(runs)
        self._run_starts = np.cumsum([0, *map(len, runs)])
        self.route_starts: list[int] = self._run_starts[::2].tolist()

    def __len__(self) -> int:
        return len(self.table)

    def new_axons(self) -> Axons:
        """Return axons that remember no burst."""
        return Axons(self.graph.mushroom, floor_row(self.graph.field))

    def spot(self, index: int) -> Spot:
        """Return where the robot stood when it learnt a compartment."""
        pose = Pose(*self.table.poses[index].tolist())
        return Spot(self._run(index) // 2, float(self.table.along_m[index]), pose)

    def viewpoint(self, index: int) -> Pose:
        """Return where the camera was then, in the route's frame."""
        route, _, pose = self.spot(index)
        return pose.then(Pose(self.graph.routes[route].camera.mount.forward_m))

    def compartment(self, index: int) -> Compartment:
        """Return what a scan needs."""
        taught = self.graph.routes[self._run(index) // 2].camera
        rise_m = float(self.camera.mount.height_m - taught.mount.height_m)
        return Compartment(self.table.kinds[index], self.table.nearness[index], rise_m)

    def synapses(self, index: int) -> Synapses:
        """Return what the spiking network learnt there."""
        run = self._run(index)
        first, end = self._run_starts[run : run + 2].tolist()
        gap_m = self.graph.routes[run // 2].spacing_m
        return learn(self.table.kinds[first:end], index - first, gap_m, self.graph.mushroom)

    def usual(self, index: int) -> Doubles:
        """Return how familiar each lobe (2,) should find a view from near by."""
        if self.table.usual[index].any():
            return self.table.usual[index] / 100
        lobes = np.split(self.table.kinds[index], [self.scanner.skyline_rows])
        filled = np.array([np.count_nonzero(lobe) for lobe in lobes]) / _FILLED_CELLS
        return _PRESUMED_FAMILIARITY * np.minimum(filled, 1.0)

    def nearest(self, spot: Spot) -> int:
        """Return the compartment close by whose view should be most like that from a spot."""
        first, end = self.route_starts[spot.route : spot.route + 2]
        poses, along_m = self.table.poses[first:end], self.table.along_m[first:end]
        return first + _nearest(poses, along_m, *map(float, (spot.along_m, *spot.pose)))

    def around(self, spot: Spot, reach_m: float) -> list[int]:
        """Return the compartments near a spot along its route, facing any way, nearest first."""
        first, end = self.route_starts[spot.route : spot.route + 2]
        near = first + np.flatnonzero(abs(self.table.along_m[first:end] - spot.along_m) < reach_m)
        gaps_m = np.linalg.norm(self.table.poses[near, :2] - spot.pose[:2], axis=1)
        return list(near[gaps_m.argsort()].tolist())

    def _run(self, index: int) -> int:
        return int(self._run_starts.searchsorted(index, "right")) - 1


@kernel
def _nearest(poses: Floats, along_m: Floats, at_m: float, x: float, y: float, yaw: float) -> int:
    reach_m = math.inf
    for i in range(len(along_m)):
        reach_m = min(reach_m, abs(along_m[i] - at_m))
    best, least = 0, math.inf
    for i in range(len(along_m)):
        if abs(along_m[i] - at_m) <= max(reach_m, NEAR_M):
            turn = (poses[i, 2] - yaw + math.pi) % math.tau - math.pi
            cost = (poses[i, 0] - x) ** 2 + (poses[i, 1] - y) ** 2 + (_METRES_PER_RAD * turn) ** 2
            if cost < least:
                best, least = i, cost
    return best
