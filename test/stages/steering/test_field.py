import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_vistars.config import Config
from ros2_vistars.core.obstacles import Mover, Surroundings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Intent, State, Status
from ros2_vistars.core.robot import STOP, RobotSettings
from ros2_vistars.evaluation.drives import walker
from ros2_vistars.stages.steering.settings import SteeringSettings
from ros2_vistars.stages.steering.stage import SteeringStage

DRIVING = Status(State.DRIVING, "")


def steer(points=(), bearing_rad=0.0, movers=(), seen_m=1.2):
    stage = SteeringStage(SteeringSettings(), RobotSettings())
    around = Surroundings(Pose(), np.array(points, np.float32).reshape(-1, 2), movers, seen_m)
    return [stage.step(Intent(DRIVING, i / 20, bearing_rad), around) for i in range(10)][-1]


def test_with_nothing_in_the_way_the_peak_is_the_goal():
    assert steer(bearing_rad=0.3).chosen_rad == pytest.approx(0.3, abs=0.02)
    assert steer().request == pytest.approx((0.2, 0.0), abs=1e-3)


def test_repulsion_falls_with_the_logarithm_of_distance():
    pushes = [
        steer([(0.125 + gap_m, 0.0)]).terms["obstacles"].min() for gap_m in (0.1, 0.2, 0.4, 0.8)
    ]
    np.testing.assert_allclose(np.diff(pushes), 0.8 * math.log(2), rtol=1e-4)


def test_an_obstacle_is_widened_by_the_body():
    chosen_rad = steer([(0.5, 0.03)]).chosen_rad
    assert chosen_rad < 0
    assert abs(Pose(yaw_rad=chosen_rad).to_body(0.5, 0.03)[1]) > 0.125


def test_it_creeps_over_unseen_floor_and_looks_before_a_sharp_turn():
    assert steer(seen_m=0.0).request.linear_m_s == pytest.approx(0.08, abs=1e-3)
    assert steer(bearing_rad=2.0).request == (0.0, 1.0)


def test_it_yields_to_a_crossing_mover_and_sidesteps_an_oncoming_one():
    crossing = steer(movers=(Mover(0.6, 0.6, 0.0, -0.2, 0.12),))
    assert crossing.request == pytest.approx(STOP, abs=1e-3)
    oncoming = steer(movers=(Mover(1.2, 0.03, -0.2, 0.0, 0.12),))
    assert oncoming.chosen_rad < -0.3
    assert oncoming.request.angular_rad_s < 0


def test_a_drive_ends_with_one_stop_and_then_silence():
    stage, around = (
        SteeringStage(SteeringSettings(), RobotSettings()),
        Surroundings(Pose(), np.empty((0, 2), np.float32), (), 1),
    )
    states = (State.IDLE, State.DRIVING, State.ARRIVED, State.ARRIVED)
    requests = [stage.step(Intent(Status(state, ""), 0.0), around).request for state in states]
    assert [requests[0], *requests[2:]] == [None, STOP, None]


@given(
    st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)), max_size=9),
    st.floats(-math.pi, math.pi),
)
def test_a_request_is_within_the_wheel_limit_and_never_into_a_near_obstacle(points, bearing_rad):
    linear, angular = steer(points, bearing_rad).request
    assert 0 <= linear <= 0.2 - 0.08 * abs(angular) + 1e-9
    if any(1e-6 < x < 0.125 and abs(y) < 0.089 for x, y in points):
        assert linear == 0


def test_at_a_walkers_scale_it_follows_fajen_and_warren():
    assert walker.gap_m(Config().updated(walker.WALKER), 4.5, -4.0) < 0.1
