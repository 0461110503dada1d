import math

import numpy as np
import pytest

from ros2_vistars.core.obstacles import NEAR_DROP, Kind, Mover, Observation, Scan, SeenObject
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.memory.cells import CELL_M
from ros2_vistars.stages.memory.grid import OccupancyGrid
from ros2_vistars.stages.memory.movers import MoverTracker
from ros2_vistars.stages.memory.rays import Look, Rays

BEARINGS = np.linspace(-0.5, 0.5, 48, dtype=np.float32)
RANGES_M = np.geomspace(0.08, 1.6, 40, dtype=np.float32)
BLIND_M = (0.25, 0.4, 0.25, 0.25)


class Robot:
    def __init__(self, pose=Pose()):  # noqa: B008
        self.grid, self.pose, self.time_s = OccupancyGrid(RobotSettings(), pose), pose, 0.0

    def look(self, times=5, at_m=math.inf, kind=Kind.UPRIGHT, strength=5.0, floor=-4.0):
        """Look at an arc of obstacles, or at open floor. Return the obstacles, from the robot."""
        evidence, foot = np.zeros((40, 4, 48), np.float32), np.searchsorted(RANGES_M, at_m)
        evidence[:foot], evidence[foot : foot + 1, kind] = floor, strength
        obstacle_m = np.full(48, at_m if foot < 40 else np.nan, np.float32)
        scan = Scan(
            0.0,
            BEARINGS,
            obstacle_m,
            np.fmin(obstacle_m, 1.6),
            obstacle_m,
            np.full(48, Kind.UPRIGHT),
        )
        self.grid.follow(self.pose)
        for _ in range(times):
            self.time_s += 0.1
            look = Look(*map(float, self.pose), self.time_s, 0.0, 1.5, True)
            self.grid.add(Rays.of(scan, Observation(RANGES_M, evidence, BLIND_M, 0.1)), 0.1, look)
        return self.grid.obstacles(0.0, self.time_s)[0] - self.pose[:2]


@pytest.mark.parametrize("pose", [Pose(), Pose(-6.39, 1234.0, 2.0)])
def test_an_obstacle_is_placed_and_is_cleared_when_floor_is_seen_there(pose):
    robot = Robot(pose)
    points = robot.look(at_m=0.6) @ (1, 1j) * np.exp(-1j * pose.yaw_rad)
    assert np.abs(points) == pytest.approx(0.62, abs=0.06)
    assert np.abs(np.angle(points)).max() == pytest.approx(0.5, abs=0.04)
    assert not len(robot.look())


def test_a_weak_hint_never_becomes_an_obstacle_however_often_it_is_repeated():
    assert not len(Robot().look(200, at_m=0.6, strength=0.7))


def test_a_look_that_cannot_tell_clears_nothing():
    robot = Robot()
    assert len(robot.look(at_m=0.6, kind=Kind.DROP)) == len(robot.look(100, floor=0.0)) > 0


@pytest.mark.parametrize(("kind", "range_m"), [(Kind.UPRIGHT, 0.15), (Kind.OVERHANG, 0.3)])
def test_what_has_left_the_view_is_kept_unless_it_was_seen_from_there(kind, range_m):
    robot = Robot()
    robot.look(at_m=0.6, kind=kind)
    robot.pose = Pose(0.62 - range_m)
    assert (np.abs(robot.look(20) @ (1, 1j) - range_m) < 0.05).any()
    hand = Robot()
    assert len(hand.look(at_m=range_m, kind=kind)) and not len(hand.look())


def test_unseen_floor_behind_a_drop_is_missing_close_to_it_and_doubtful_beyond():
    robot = Robot(Pose(0.0, 0.0, 0.1))
    solid_m = robot.look(at_m=0.6, kind=[Kind.DROP, NEAR_DROP]) @ (1, 1j)
    doubtful_m = robot.grid.obstacles(0.0, robot.time_s).doubtful_m @ (1, 1j)
    assert 1.1 < np.abs(solid_m).max() < np.abs(doubtful_m).max() < 1.6
    assert np.abs(solid_m[np.abs(np.angle(solid_m) - 0.1) < 0.4]).min() > 0.55


def test_only_seen_floor_is_free():
    robot = Robot()
    assert robot.grid.track_m(Pose(), 0.0)[0] == RobotSettings().radius_m
    robot.look(at_m=0.8)
    assert robot.grid.track_m(Pose(0.4), 0.4)[0] == pytest.approx(0.4, abs=0.06)
    (x_m, y_m), cell_m, percent = robot.grid.occupancy()
    ahead = percent[round(-y_m / cell_m), round(-x_m / cell_m) :]
    assert ahead[round(0.6 / cell_m)] == 0 and ahead[round(1.0 / cell_m)] == -1


def test_the_grid_forgets_what_falls_behind_it_and_never_wraps_it_round():
    robot = Robot()
    robot.look(at_m=0.6)
    for x_m in np.arange(0.5, 14, 0.5):
        robot.pose = Pose(x_m)
        points_m = robot.look(0) + robot.pose[:2]
        assert (points_m[:, 0] < 0.7).all()
    assert not len(points_m)


def test_the_map_is_the_same_grid():
    robot = Robot(Pose(3.0, -2.0, 1.0))
    points_m = robot.look(at_m=0.6) + robot.pose[:2]
    origin_m, cell_m, percent = robot.grid.occupancy()
    occupied_m = (np.argwhere(percent > 50)[:, ::-1] + 0.5) * cell_m + origin_m
    assert len(occupied_m) == len(points_m)
    assert occupied_m.mean(axis=0) == pytest.approx(points_m.mean(axis=0), abs=CELL_M / 10)
    assert set(np.unique(percent[percent <= 50])) == {-1, 0}


def test_a_movers_trail_is_erased_but_not_what_it_is_heading_for():
    robot = Robot()
    robot.look(at_m=0.6)
    robot.grid.erase(Mover(0.62, 0.0, 0.0, 0.3, 0.1))
    left_m = robot.look(0)[:, 1]
    assert len(left_m) and left_m.min() > 0.1


def tracked(places, chance, width_m=0.2):
    tracker = MoverTracker(coast_s=2.0, slowest_m_s=0.06)
    for place in places:
        tracker.advance(0.1)
        face_m = abs(place) - width_m / 2 * math.pi / 4  # the mean range of a cylinder's face
        angles = (float(np.angle(place)), width_m / face_m)
        tracker.see([SeenObject(*angles, face_m, math.inf, (), chance)], Pose(), 0.1)
    return tracker


def test_a_mover_gets_its_velocity_and_size_and_is_followed_out_of_sight_for_a_while():
    tracker = tracked(1 + 1j * np.arange(-0.4, 0.4, 0.08), 0.9, width_m=0.4)
    (mover,) = tracker.movers()
    assert mover[2:] == pytest.approx((0.0, 0.8, 0.2), abs=0.12)
    tracker.advance(1.0)
    assert tracker.movers()[0].y_m == pytest.approx(mover.y_m + mover.vy_m_s)
    tracker.advance(1.5)
    assert not tracker.movers()


def test_neither_a_thing_that_stays_put_nor_one_that_looks_still_is_a_mover():
    assert not tracked([1 + 0j] * 20, 0.9).movers()
    assert not tracked(1 + 1j * np.arange(-0.4, 0.4, 0.04), 0.1).movers()
