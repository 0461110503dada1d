"""Every reason why the robot may not drive, by name, with its text in one table.

To add one, add a member to `FaultKind` and put `Fault(FaultKind.NAME)` on the stage's record.
"""

from collections.abc import Iterable
from enum import Enum, unique
from typing import NamedTuple

from ros2_vistars.core.records import State, Status


@unique
class FaultKind(Enum):
    """The state that a fault shows, and its cause and fix. Each `{}` takes one detail."""

    # Found by the stages, in a replay as on a robot.
    UNCALIBRATED = (
        State.FAULT,
        "the camera is not calibrated: set camera.calibration to its YAML, or camera.hfov_deg",
    )
    BLACK = State.BLIND, "the picture is black: check the light and the lens cap"
    FROZEN = State.BLIND, "the picture is frozen: restart the camera's driver"
    WRONG_BYTE_ORDER = (
        State.BLIND,
        "the picture's encoding is called {}, but its bytes are in {} order: "
        "set the camera's driver to rgb8 or mono8, or correct its encoding",
    )
    STAMPS_STAND_STILL = (
        State.FAULT,
        "the camera's stamps do not advance: make its driver stamp each frame",
    )
    UNFIT_MOUNT = (
        State.FAULT,
        "TF gives a mount that cannot be driven with ({}): mend TF, or set the camera.* mount",
    )
    NO_EVENTS_WHILE_MOVING = (
        State.BLIND,
        "the event camera is silent though the robot moved: restart its driver",
    )
    ONLY_NOISE_EVENTS = (
        State.BLIND,
        "the event camera shows only noise though the robot moved: "
        "check the light and the lens cap",
    )
    STAMPS_DISAGREE = (
        State.FAULT,
        "odometry's stamps are {:.1f} s {} the camera's: "
        "check that the base is running and that both use one clock",
    )
    MOUNT_AT_LIMIT = (
        State.FAULT,
        "the camera is far from where the settings put it: "
        "measure camera.height_m and camera.pitch_rad, or run `vistars calibrate`",
    )
    JUMPED = State.FAULT, "odometry or the clock jumped, which ended the drive: give it again"

    # Found by the ROS nodes, which see what fails to arrive.
    LOADING = State.STARTING, "loading the kernels"
    COMPILING = State.STARTING, "compiling the kernels, which later starts reuse: {:.0f} %"
    FINDING_CAMERA = State.STARTING, "looking for the camera"
    NO_FRAMES = State.BLIND, "no frames from {}: {}"
    NO_EVENTS = State.BLIND, "no events from {}: {}"
    EVENTS_NOT_READY = State.BLIND, "{} is silent, and has no calibration yet or no running clock"
    FRAMES_LATE = (
        State.FAULT,
        "frames come {:.1f} s late, going by odometry: "
        "shrink or compress them, and check the clocks",
    )
    NO_ODOMETRY = State.FAULT, "no odometry on {}: start the robot's base, or check the link"
    ODOMETRY_NOT_FINITE = State.FAULT, "the odometry on {} is not finite: restart the base"
    CLOCK_STOPPED = (
        State.FAULT,
        "/clock is not running: start or resume the simulator, or drop --sim-time",
    )
    NO_BASE = (
        State.FAULT,
        "nobody is listening on {}: start the robot's base, in this namespace and ROS_DOMAIN_ID",
    )
    GUARD_SILENT = (
        State.FAULT,
        "the guard is silent: start `vistars guard` on the robot, or check the link",
    )
    NO_VIEW = (
        State.BLIND,
        "no view comes from the ingest node: check the camera, that node and the link",
    )
    STAGE_SILENT = (
        State.FAULT,
        "a stage is silent: check that every node runs somewhere (--nodes), and the link",
    )
    EXCEPTION = State.FAULT, "{} failed: {}"

    def __init__(self, state: State, text: str) -> None:
        self.state, self.text = state, text


class Fault(NamedTuple):
    """One occurrence of a fault."""

    kind: FaultKind
    details: tuple[str | float, ...] = ()
    awaited: bool = False  # the input has not come yet, so the robot is only starting

    @property
    def state(self) -> State:
        """The state to show."""
        return State.STARTING if self.awaited else self.kind.state

    @property
    def reason(self) -> str:
        """The cause and the fix, for a person."""
        return self.kind.text.format(*self.details)

    @property
    def status(self) -> Status:
        """The state and the reason together."""
        return Status(self.state, self.reason)

    def __str__(self) -> str:
        return str(self.status)


def worst(faults: Iterable[Fault | None]) -> Fault | None:
    """Return the first real fault, or else the first thing that is still awaited."""
    return min(filter(None, faults), key=lambda fault: fault.state is State.STARTING, default=None)
