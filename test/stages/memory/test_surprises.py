"""What memory does when the brake, or a later look, contradicts it."""

from dataclasses import replace

import numpy as np
import pytest
from rooms import box, room, watch

from ros2_vistars.core.looming import Looming
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.stages.memory.settings import MemorySettings
from ros2_vistars.stages.memory.stage import MemoryStage


def looked_at(scene):
    """Return a memory that has had several looks at a scene from one spot, and the last step."""
    step, _ = watch(scene, frames=21)
    memory = MemoryStage(MemorySettings(), RobotSettings(), 0.05)
    for _ in range(5):
        around = memory.step(step.view, step.motion, step.segments, Looming())
    assert not around.startled
    return memory, step


def test_what_only_the_brake_sees_startles_and_leaves_a_strip_of_doubt_that_looks_do_not_clear():
    memory, step = looked_at(room())
    assert memory.step(step.view, step.motion, step.segments, Looming(0.5, 0.08)).startled
    for _ in range(20):
        around = memory.step(step.view, step.motion, step.segments, Looming())
    ahead_m, left_m = around.pose.to_body(*around.doubtful_m.T)
    assert ahead_m == pytest.approx(0.22, abs=0.13)
    assert left_m.min() < -0.5 and left_m.max() > 0.5


def test_braking_for_a_known_obstacle_startles_nobody():
    memory, step = looked_at(room(box(0.52)))
    assert not memory.step(step.view, step.motion, step.segments, Looming(0.5, 0.08)).startled


@pytest.mark.parametrize(("body_share", "is_kept"), [(0.0, True), (0.05, False)])
def test_looks_from_before_the_robots_own_body_was_known_are_forgotten(body_share, is_kept):
    memory, step = looked_at(room(box(0.7)))
    seen = step.segments.observation
    seen = replace(seen, evidence=np.zeros_like(seen.evidence), body_share=body_share)
    around = memory.step(
        step.view, step.motion, replace(step.segments, observation=seen), Looming()
    )
    assert bool(len(around.obstacles_m)) == is_kept
