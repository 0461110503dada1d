"""Every topic that shows the stages' work. A message is built only while someone subscribes.

To add a topic, write a function from records to a message, and add a row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import Vector3Stamped
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Float32
from visualization_msgs.msg import MarkerArray

from ros2_vistars.ros import names
from ros2_vistars.ros.outputs import navigation, perception


class Output(NamedTuple):
    """One topic of one node. `build` takes a header in the robot's frame, then the records.

    The name `setup` among the records stands for a `navigation.Setup`.
    """

    topic: str
    kind: type
    node: str
    takes: tuple[str, ...]
    build: Callable[..., Any]
    period_s: float = 0.0  # the least time between two messages, for a costly one


# fmt: off
OUTPUTS = (
    Output("vistars/flow", Image, "flow", ("flow",), perception.flow_image),
    Output("vistars/expansion", Image, "heading", ("motion",), perception.expansion_image),
    Output("vistars/heading", Vector3Stamped, "heading", ("motion",), perception.heading_vector),
    Output("vistars/objects", MarkerArray, "segmentation", ("segments",),
           perception.object_markers),
    Output("vistars/scan", LaserScan, "segmentation", ("segments",), perception.camera_scan),
    Output("vistars/familiarity", Float32, "route", ("cue",), perception.familiarity),
    Output("vistars/steering_field", LaserScan, "steering", ("steering",), perception.field_scan),
    Output("vistars/debug_image", Image, "steering", perception.PICTURED, perception.debug_image),
    Output(names.SPEED_LIMIT, Float32, "mission",
           ("setup", "view", "segments", "surroundings", "intent"), navigation.speed_limit),
)
# fmt: on
