from dataclasses import replace

import numpy as np
import pytest
from rooms import AHEAD, PLAIN, box, room, watch

from ros2_vistars.config import Config
from ros2_vistars.core.contours import hexagonal
from ros2_vistars.core.contours.settings import DETECTORS, contour_map
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.robot import STOP
from ros2_vistars.evaluation.perception import contour_error
from ros2_vistars.evaluation.perception.footage import film
from ros2_vistars.io.route_file import read_route, write_route
from ros2_vistars.pipeline import Pipeline
from ros2_vistars.sim.rig import Rig


@pytest.mark.parametrize("method", DETECTORS)
def test_a_step_is_marked_where_it_is_and_a_faint_one_is_not(method):
    image = np.full((60, 80), 100, np.uint8)
    image[:, 40:] = 125
    for turn in (np.asarray, np.transpose):
        marked = turn(contour_map(turn(image).copy(), method, 10.0))[4:-4]
        assert marked[:, 38:42].any(axis=1).all()
        assert not marked[:, :37].any() and not marked[:, 43:].any()
    assert not contour_map(image, method, 40.0).any()
    assert contour_error.best_merit(method, 2.0, seed=0) > 0.9


@pytest.mark.parametrize("method", DETECTORS)
def test_a_still_robot_finds_the_foot_of_a_blank_box(method):
    scene, rig = room(box(0.8, material=PLAIN)), Rig()
    step, _ = watch(scene, STOP, frames=3, rig=rig, settings={"contours.method": method})
    assert np.nanmedian(step.segments.scan.obstacle_m[21:27]) == pytest.approx(0.76, rel=0.12)


def test_inhibition_leaves_under_half_of_cannys_texture_edges():
    views = [contour_error.room(suite, 0) for suite in ("textured", "plain")]
    ours, cannys = (
        contour_error.texture_edges(method, views) for method in ("inhibition", "canny")
    )
    assert ours[1] < 0.5 * cannys[1]


def test_a_neurons_rate_is_that_of_its_equation_in_small_steps():
    potential, time_ms = -70.0, 0.0
    while potential < -60:
        potential += 0.001 / 40 * (-70 - potential - 2.5 * potential + 4 * 2.0 * (-75 - potential))
        time_ms += 0.001
    assert hexagonal.rate_per_ms.py_func(2.5, 2.0) == pytest.approx(1 / time_ms, rel=0.01)


def test_a_route_taught_from_contours_is_repeated_from_them_whatever_the_settings(tmp_path):
    rig = Rig.draw(1)
    shots, plain = list(film(room(box(1.5, 0.4)), rig, AHEAD, 60)), rig.told(Config())
    teacher = Pipeline(plain.updated({"contours.method": "canny", "contours.for_routes": True}))
    for shot in shots:
        teacher.step(shot.sensed, Order(1, Task.TEACH))
    write_route(tmp_path / "route.npz", teacher.taught())
    route = read_route(tmp_path / "route.npz")
    assert route.contours == ("canny", 10.0)

    def repeated(route):
        follower, order = Pipeline(plain), Order(1, Task.REPEAT, route=route)
        cues = [follower.step(shot.sensed, order).cue for shot in shots]
        return np.nanmean([cue.familiarity for cue in cues]), cues[-1].progress

    familiarity, progress = repeated(route)
    assert progress > 0.8 and familiarity > 1.5 * repeated(replace(route, contours=None))[0]


def test_bad_settings_name_the_detectors():
    for change in ({"contours.method": "prewitt"}, {"contours.for_routes": True}):
        with pytest.raises(SettingError, match="canny, inhibition"):
            Config().updated(change)
