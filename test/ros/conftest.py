import os
from unittest.mock import patch

import pytest

pytest.importorskip("rclpy", reason="source ROS, or install the [all] extra")


@pytest.fixture(scope="module", autouse=True)
def private_graph():
    """No test's cmd_vel may reach a robot."""
    from ros2_vistars.ros.tools.private import go_private

    with patch.dict(os.environ):
        go_private()
        yield
