import numpy as np
import pytest
from rooms import box, room, watch

from ros2_vistars.core.robot import Command


@pytest.mark.parametrize(
    ("command", "span_s"),
    [(Command(0.2, 0), 0.25), (Command(0.05, 0), 0.4), (Command(0, 1.0), 0.1)],
)
def test_the_reference_is_a_few_centimetres_back_but_not_old_or_much_turned(command, span_s):
    assert watch(room(), command, 20)[0].flow.span_s == pytest.approx(span_s, abs=0.051)


@pytest.mark.parametrize("method", ["dis", "farneback", "ros2_vistars.stages.flow.opencv:DisFlow"])
def test_other_methods_drive_the_same_chain(method):
    step, exposure = watch(room(box(0.9, width_m=1.0)), frames=15, settings={"flow.method": method})
    true_s = (0.9 - exposure.pose.x_m - step.motion.mount.forward_m) / 0.2
    assert step.segments.ttc_s == pytest.approx(true_s, rel=0.2)
    assert np.isfinite(step.flow.flow_px).all()
