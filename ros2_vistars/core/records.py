"""What the stages hand to each other, in the order of the chain.

A record is never changed once made. An unknown number is NaN. Grids are (rows, columns, ...)
over the working image, and bearings are positive to the left.
"""

import math
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from ros2_vistars.core.arrays import Bytes, Doubles, Floats, Longs, Words
from ros2_vistars.core.camera import Camera, Lens, Mount
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import Command
from ros2_vistars.core.route import Burst, RoutePath
from ros2_vistars.core.route_graph import RouteGraph
from ros2_vistars.core.self_motion import HeadingCells, WheelSlip

if TYPE_CHECKING:
    from ros2_vistars.core.faults import Fault

NEWS_SCALE = 64  # one event for each pixel is stored as this byte, so that fractions survive

_FARTHEST_M = 2e7  # twice the largest UTM coordinate
_FASTEST_RAD_S = 1000.0  # a gyro that reports degrees stays under it, so that doctor can tell


class State(Enum):
    """What the robot is doing."""

    STARTING = "starting"
    IDLE = "idle"
    TEACHING = "teaching"
    DRIVING = "driving"
    REPEATING = "repeating"
    PAUSED = "paused"
    ARRIVED = "arrived"
    BLOCKED = "blocked"
    LOST = "lost"
    BLIND = "blind"
    FAULT = "fault"

    @property
    def moves(self) -> bool:
        """Whether the stack itself commands the wheels in this state."""
        return self in (State.DRIVING, State.REPEATING)


class Status(NamedTuple):
    """A state with its reason."""

    state: State
    reason: str

    def __str__(self) -> str:
        return f"{self.state.value}: {self.reason}"


class Task(Enum):
    """What a user can ask for."""

    STOP = "stop"
    GOAL = "goal"
    WANDER = "wander"
    TEACH = "teach"
    REPEAT = "repeat"
    VISIT = "visit"
    SEEK = "seek"


@dataclass(frozen=True)
class Order:
    """What the user last asked for. It is passed at every step; a new `serial` starts it."""

    serial: int = 0
    task: Task = Task.STOP
    goal_m: tuple[float, float] = (0.0, 0.0)  # in odometry's frame, or in that of `place`
    route: RouteGraph | None = None  # to repeat, to visit a place of, or to add a taught route to
    pictures: tuple[Bytes, ...] = ()  # grey, of the target to seek
    yaw_rad: float | None = None  # the heading to end a goal with, in the same frame
    teaching: bool = False  # the route is learnt while this order is carried out
    in_map: bool = False  # the goal and its heading are in the corrected frame instead
    place: str = ""  # to visit


@dataclass(frozen=True)
class Frame:
    """A grey image as the camera gave it. `lens` may be for another resolution."""

    stamp_s: float
    image: Bytes
    lens: Lens | None = None
    colour: Bytes | None = None  # the same picture in BGR, at any size; None from a grey camera
    mount: Mount | None = None  # as TF has it
    fault: "Fault | None" = None  # what the decoder found wrong with the picture


class EventArray(NamedTuple):
    """Events in the order of their arrival, as columns. Coordinates are as yet unchecked."""

    t_us: Longs  # on the camera's own clock
    x: Words
    y: Words
    on: Bytes  # 1 for brighter, 0 for darker


@dataclass(frozen=True)
class Events:
    """One window of an event camera, which ends at `stamp_s` on ROS's clock. It may be empty."""

    stamp_s: float
    span_s: float
    end_us: int  # `stamp_s` on the camera's own clock
    width: int
    height: int
    spikes: EventArray
    lens: Lens | None = None
    heard: bool = True  # False when the driver sent nothing at all
    lost_packets: int = 0
    mount: Mount | None = None  # as TF has it


class Odometry(NamedTuple):
    """The base's own idea of its pose."""

    stamp_s: float
    pose: Pose

    @property
    def is_sound(self) -> bool:
        """Whether its numbers are finite, and of a size that some map could have."""
        return math.isfinite(self.stamp_s) and math.hypot(*self.pose) < _FARTHEST_M


class Gyro(NamedTuple):
    """The body's turn rate."""

    stamp_s: float
    yaw_rad_s: float

    @property
    def is_sound(self) -> bool:
        """Whether its numbers are finite, and of a size that some gyro could give."""
        return math.isfinite(self.stamp_s) and abs(self.yaw_rad_s) < _FASTEST_RAD_S


@dataclass(frozen=True)
class Sensed:
    """One frame or window, with the odometry and gyro readings that came in since the last."""

    frame: Frame | Events
    odometry: tuple[Odometry, ...] = ()
    gyro: tuple[Gyro, ...] = ()


class Trace(NamedTuple):
    """What flow is measured on when the sensor gives no picture. Images are the working size."""

    contrast: Bytes  # brightness less its recent mean, about mid grey
    news: Bytes  # this step's events for each pixel, less noise, times `NEWS_SCALE`
    halves: tuple[Bytes, ...] = ()  # if `contrast` is too young or too slow: two spans' own events
    half_s: float = 0.0


@dataclass(frozen=True)
class View:
    """The working image, and where the robot was when it was taken."""

    stamp_s: float
    image: Bytes
    camera: Camera
    pose: Pose | None  # None with no odometry
    speed_m_s: float = 0.0
    turn_rad_s: float = 0.0
    epoch: int = 0  # grows when time or odometry jumps, after which earlier poses mean nothing
    fault: "Fault | None" = None  # why this view cannot be driven on
    is_brightness: bool = True  # if not, `image` is black but where edges have lately moved
    trace: Trace | None = None  # for the flow stage alone
    tally: dict[str, int] = field(default_factory=dict)  # what ingest took and dropped this step
    colour: Bytes | None = None  # `image` in BGR, at a quarter of its size
    gyro_rad: float = math.nan  # the integral of the gyro, from any start


class Stride(NamedTuple):
    """What odometry says of the time that a flow field spans."""

    whole: Pose  # the step since the reference view
    last: Pose  # the step since the previous view
    turn_change_rad_s: float  # a timing error shows as rotation in proportion to this
    speed_change_m_s: float  # and as travel in proportion to this


@dataclass(frozen=True)
class Flow:
    """Image motion since a reference view: what is now at `xy` was at `xy - flow_px`."""

    camera: Camera
    span_s: float  # since the reference view; 0 when there is none
    step_s: float  # since the previous view
    stride: Stride | None
    xy: Floats  # (rows, columns, 2): where in its cell each vector was measured
    flow_px: Floats  # (rows, columns, 2)
    precision: Floats  # (rows, columns, 3): xx, xy and yy of the inverse covariance, 1/px^2
    noise_misfit: float = 0.0  # a chi-square that is no sign of travel, for a noisy sensor

    @property
    def cell_px(self) -> tuple[float, float]:
        """The width and height of the cells, which tile the working image."""
        return self.camera.width / self.xy.shape[1], self.camera.height / self.xy.shape[0]


@dataclass(frozen=True)
class SelfMotion:
    """How the camera moved, and how fast each part of the view expands because of it."""

    azimuth_rad: float  # of travel since the previous view, from the optical axis
    elevation_rad: float  # positive up
    rotation_rad_s: Doubles  # (3,) optical axes
    curvature_per_m: float  # of the path, positive to the left
    mount: Mount  # as the floor's flow shows it
    turn_rad: Doubles  # (3,) rotation vector over the flow's span, optical axes
    turn_covariance: Doubles  # (3, 3)
    travel_m: Doubles  # (3,) over the flow's span, in this view's optical axes
    travel_sd_m: float
    span_s: float
    parallax_px: Floats  # (rows, columns, 2): the flow with rotation taken out
    expansion: Floats  # (rows, columns) 1/s, the inverse of time to contact
    expansion_variance: Floats
    inverse_depth: Floats  # (rows, columns) 1/m, the inverse depth of a still surface
    inverse_depth_variance: Floats
    stalled: bool = False  # the wheels turn while the image stands still
    fault: "Fault | None" = None  # why this estimate cannot be driven on
    pose: Pose | None = None  # the view's, less odometry's slip and drift: the `map` frame
    slip: WheelSlip = field(default_factory=WheelSlip)
    cells: HeadingCells | None = None  # MSTd's activity, from vision alone


@dataclass(frozen=True)
class Cue:
    """What the mushroom body makes of a view, while teaching or repeating."""

    status: Status | None = None
    familiarity: float = math.nan  # from 0 to 1, at the latest look
    progress: float = math.nan  # from 0 to 1; unknown until the route is recognised
    pose: Pose | None = None  # the best guess at the robot's, in the frame of `path`
    along_m: float = 0.0  # and how far along the path that is
    path: RoutePath | None = None  # to drive along
    turn_rad: float | None = None  # stand, and turn towards this bearing to look
    spikes: Burst | None = None  # if the network ran at this step
    drives: bool = True  # false with no odometry, when the route is only recognised
    advances: bool = False  # with `turn_rad`: drive that way, since events show only in motion


class Glimpse(NamedTuple):
    """Something like the target, as one look saw it."""

    eye: Pose  # the camera's place then, facing it, in the frame of `Surroundings`
    range_m: float
    timed: bool  # the range is speed times time to contact, and not a guess from its foot
    likeness: float  # 1 is enough to be the target
    close: bool  # it was large enough to be told from things like it


@dataclass(frozen=True)
class Sighting:
    """What recognition has to tell, while seeking. Most steps bring no news."""

    status: Status | None = None  # why it cannot look
    glimpses: tuple[Glimpse, ...] = ()


@dataclass(frozen=True)
class Intent:
    """The state, and where the robot should make for while it moves."""

    status: Status
    stamp_s: float
    bearing_rad: float = 0.0  # of the next point on the way
    reach_m: float = math.inf  # to that point; what lies beyond it does not repel
    remaining_m: float = math.inf  # to the end of the drive
    hold: bool = False  # face that way, but go no farther
    retreat: bool = False  # back away over floor that was just crossed
    detour: bool = False  # it has left its route, to pass something
    rejoined_m: float = math.nan  # how far along the route that detour has just come out
    shut: bool = False  # it has just found no way on along its route, and asks for another
    path_m: Floats | None = None  # (points, 2) the planned path, in the frame of `Surroundings`


@dataclass(frozen=True)
class Steering:
    """The steering field, term by term, and the request that follows from its peak."""

    bearing_rad: Floats  # (bearings,) increasing, once round the robot
    terms: dict[str, Floats] = field(default_factory=dict)
    chosen_rad: float = math.nan
    request: Command | None = None  # None unless the state moves, or has just stopped

    @property
    def total(self) -> Floats:
        """The field itself: the sum of its terms."""
        return sum(self.terms.values(), start=0 * self.bearing_rad)
