"""Every topic that shows the stages' work. A message is built only while someone subscribes.

To add a topic, write a function from records to a message, add a row, and run
`python docs/topics_page.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import Vector3Stamped
from nav_msgs.msg import OccupancyGrid, Path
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
    doc: str  # for docs/topics.md
    period_s: float = 0.0  # the least time between two messages, for a costly one


# fmt: off
OUTPUTS = (
    Output("vistars/flow", Image, "flow", ("flow",), perception.flow_image,
           "32FC2: the flow grid, in working pixels a second; NaN where unknown"),
    Output("vistars/expansion", Image, "heading", ("motion",), perception.expansion_image,
           "32FC1: the inverse of time to contact, in 1/s"),
    Output("vistars/heading", Vector3Stamped, "heading", ("motion",), perception.heading_vector,
           "The camera's direction of travel, as a unit vector in the robot's axes"),
    Output("vistars/objects", MarkerArray, "segmentation", ("segments",), perception.object_markers,
           "Orange cylinders; purple for movers"),
    Output("vistars/scan", LaserScan, "segmentation", ("segments",), perception.camera_scan,
           "Ranges from the axle; infinite over clear floor, and NaN where unknown"),
    Output("vistars/map", OccupancyGrid, "memory", ("setup", "view", "surroundings"),
           navigation.grid,
           "The remembered obstacles round the robot, once a second; -1 where never seen"),
    Output("vistars/familiarity", Float32, "route", ("cue",), perception.familiarity,
           "From 0 to 1, while a route is followed"),
    Output("vistars/route", Path, "route", ("setup", "view", "cue"), navigation.route,
           "The taught path that is being followed; empty if there is none", period_s=1.0),
    Output("vistars/plan", Path, "mission", ("setup", "view", "surroundings", "intent"),
           navigation.plan,
           "The planned way round the obstacles; empty if there is none", period_s=0.2),
    Output(names.SPEED_LIMIT, Float32, "mission",
           ("setup", "view", "looming", "surroundings", "intent"), navigation.speed_limit,
           "The forward speed, in m/s, that the guard allows another planner"),
    Output("vistars/steering_field", LaserScan, "steering", ("steering",), perception.field_scan,
           "The field in `intensities`, and scaled to 0.2-1 m in `ranges`"),
    Output("vistars/debug_image", Image, "steering", ("setup", *perception.PICTURED),
           perception.debug_image,
           "bgr8: the view with its flow and objects, the steering field, and the view from above"),
)
# fmt: on
