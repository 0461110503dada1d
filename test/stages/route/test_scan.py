import math
from dataclasses import replace

import numpy as np
import pytest
from routes import taught, world_and_driver

from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Order
from ros2_vistars.core.robot import STOP
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.fix import find_tilt, locate
from ros2_vistars.stages.route.retina import raised

PRIOR = np.diag([0.06, 0.06, 0.12]) ** 2


def seen_from(pose):
    lesson = taught()
    world, driver = world_and_driver(replace(lesson.course.scene, start=pose), 1)
    driver.step(world.step(STOP), Order())
    atlas = Atlas(lesson.route, driver.last.view.camera)
    return atlas.scanner, atlas.retina(driver.last.view.image), atlas.compartment(0)


@pytest.mark.parametrize("pose", [Pose(), Pose(0.07, 0.0, -0.2), Pose(-0.04, 0.08, 0.15)])
def test_a_scan_tells_a_turn_from_a_step(pose):
    scanner, contrast, first = seen_from(pose)
    eye = Pose(taught().route.routes[0].camera.mount.forward_m)
    found, true = Pose(), pose.then(eye).since(eye)
    for look in range(3):  # each starts from the last, as a track's do
        found = locate(scanner, contrast, first, found, PRIOR, look).likeliest
    assert math.dist(found[:2], true[:2]) < 0.025 and abs(found.yaw_rad - true.yaw_rad) < 0.03


def test_a_sweep_finds_the_compartment_and_the_turn():
    route = taught().route.routes[0].outward
    scanner, contrast, _ = seen_from(Pose(float(route.poses[3, 0]), 0.0, 0.2))
    drives, yaws_rad = scanner.sweep(
        contrast, route.kinds, np.arange(len(route.poses), dtype=np.int32)
    )
    assert drives.argmax() == 3 and yaws_rad[3] == pytest.approx(0.2, abs=0.04)


def test_the_skyline_shows_a_tilt():
    scanner, contrast, first = seen_from(Pose())
    assert find_tilt(scanner, raised(contrast, -2.5), first, Pose()) == pytest.approx(2.5, abs=0.4)
    assert find_tilt(scanner, 0 * contrast, first, Pose()) == 0


@pytest.mark.parametrize("eye", [Pose(50.0, -50.0, 3.0), Pose(0.3, 0.0, 0.0), Pose(math.nan)])
def test_a_wild_guess_stays_in_bounds(eye):
    scanner, contrast, first = seen_from(Pose())
    offsets_m = np.array([[0.0, 0.0], [9.0, -9.0], [math.inf, math.nan]])
    assert scanner.around(contrast, first, eye, offsets_m, 64).shape == (3, 64)
