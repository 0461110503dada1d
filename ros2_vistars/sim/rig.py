"""The simulated robot as it really is: its camera, its mount and its flaws."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ros2_vistars.config import Config
from ros2_vistars.core.arrays import Doubles, Floats
from ros2_vistars.core.camera import Lens, Mount
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.sim.chassis import BURGER, Chassis, chassis_of

PI_CAMERA_HFOV_DEG = 62.2  # of the Raspberry Pi Camera v2


class Starts(NamedTuple):
    """When each sensor gives its first reading."""

    camera_s: float = 0.0
    odometry_s: float = 0.0
    gyro_s: float = 0.0

    @classmethod
    def draw(cls, seed: int) -> "Starts":
        """Return the three in a random order, within a second and a half."""
        rng = np.random.default_rng([seed, 7])
        return cls(*rng.permutation([0.0, *rng.uniform((0.15, 0.8), (0.7, 1.5))]).tolist())


class Slip(NamedTuple):
    """A time in which the wheels turn as they are told, but move the body less."""

    start_s: float = 0.0  # after the last sensor has started
    span_s: float = 0.0
    left_grip: float = 0.0  # the share of the wheel's turning that moves the body
    right_grip: float = 0.0


@dataclass(frozen=True)
class Flaws:
    """How the sensors and the base depart from the ideal. The defaults are no flaws."""

    mount_error: Mount = Mount(0.0, 0.0)  # what the user measured, less the truth
    shake_rad: float = 0.0  # deviation about each axis, anew for each frame, while driving
    stamp_delay_s: float = 0.0
    readout_s: float = 0.0  # from the top row's exposure to the bottom's
    hunting: float = 0.0  # swing of the exposure, as a share
    noise_grey: float = 0.4  # with none at all, a still view would be taken for a frozen camera
    black_share: float = 0.0  # of frames
    sharpness: float = 1.0  # the share of its pixels' detail that a cheap lens resolves
    exposure_s: float = 0.0  # which blurs a moving picture
    flicker: float = 0.0  # swing of the lamps, as a share; the rolling shutter turns it into bands
    flicker_hz: float = 100.0
    jpeg_quality: int = 0  # 0 is no compression
    body_in_view: float = 0.0  # the share of the picture's height that the robot itself reaches
    starts: Starts = Starts()
    odometry_start: Pose = Pose()
    odometry_phase_s: float = 0.0
    distance_error: float = 0.0  # as a share
    turn_error: float = 0.0  # as a share
    veer_rad_per_m: float = 0.0
    shared_veer_rad_per_m: float = 0.0  # a turn that wheels and gyro both report, falsely
    slip: Slip = Slip()
    gyro_bias_rad_s: float = 0.0
    gyro_noise_rad_s: float = 0.0
    command_step: float = 0.0  # commands are truncated to multiples of this
    latency_s: float = 0.0  # from a frame's arrival to its command's effect; at most a frame


class RobotModel(NamedTuple):
    """A user's own robot for Gazebo. Its camera's pictures are delivered as they are."""

    sdf: str  # the links and joints
    lens: Lens  # as its `camera_info` would give it
    wheel_radius_m: float


@dataclass(frozen=True)
class Rig:
    """One robot. Only a simulator may read it; the stack gets `told`."""

    mount: Mount = Mount(0.1, 0.04)
    lens: Lens = Lens.ideal(320, 240, PI_CAMERA_HFOV_DEG)
    flaws: Flaws = Flaws()
    rate_hz: float = 20.0
    seed: int = 0
    colour: bool = False
    robot: RobotSettings = BURGER
    model: RobotModel | None = None

    @property
    def chassis(self) -> Chassis:
        """The body and the wheels."""
        return chassis_of(self.robot)

    @classmethod
    def draw(
        cls,
        seed: int,
        flaws: bool = True,
        lens: Lens | None = None,
        rate_hz: float = 20.0,
        harsh: bool = False,
        robot: RobotSettings = BURGER,
    ) -> "Rig":
        """Return this seed's robot. Its mount is the same with or without flaws.

        A `harsh` robot's camera has a soft lens and, at random, colour, motion blur, flicker, JPEG
        and a part of the robot in view. Its sensors start in a random order.
        """
        rng = np.random.default_rng([seed, 1])
        mount = Mount(rng.uniform(0.08, 0.18), rng.uniform(0.02, 0.08), rng.uniform(-0.05, 0.25))
        mount = mount._replace(  # in proportion to the robot's height, and as near to its front
            height_m=mount.height_m * (robot.height_m / BURGER.height_m),
            forward_m=mount.forward_m + (chassis_of(robot).front_m - chassis_of(BURGER).front_m),
        )
        lens = lens or cls.lens
        extras = np.random.default_rng([seed, 4])
        colour = harsh and extras.random() < 0.75
        if not flaws:
            return cls(mount, lens, Flaws(), rate_hz, seed, colour, robot)
        drawn, barrel = _draw_flaws(rng, mount), rng.uniform(-0.08, 0.08)
        crooked = mount._replace(
            roll_rad=-drawn.mount_error.roll_rad, yaw_rad=-drawn.mount_error.yaw_rad
        )
        if lens.model == "plumb_bob" and not lens.distortion and lens.fx > lens.width / 2:
            lens = replace(lens, distortion=(barrel, -barrel / 4, 0.0, 0.0, 0.0))
        drawn = replace(_harshened(drawn, extras), starts=Starts.draw(seed)) if harsh else drawn
        return cls(crooked, lens, drawn, rate_hz, seed, colour, robot)

    def told(self, config: Config) -> Config:
        """Return `config` with the mount as a user would have measured it."""
        measured = zip(Mount._fields, self.mount, self.flaws.mount_error, strict=True)
        return config.updated({f"camera.{key}": true + error for key, true, error in measured})

    def pixels(self) -> Doubles:
        """Return every pixel's coordinates (height, width, 2)."""
        rows, columns = np.indices((self.lens.height, self.lens.width), np.float64)
        return np.dstack([columns, rows])

    def body_rays(self, xy: Doubles | None = None) -> Doubles:
        """Return unit rays (..., 3) in the body's axes through pixels, by default all of them."""
        return (
            _optical_rays(self.lens, self.pixels() if xy is None else xy) @ self.mount.rotation().T
        )

    def body_cover(self) -> Floats:
        """Return the share of each pixel that shows the robot: a bumper, or two front corners."""
        x, y = np.moveaxis(self.pixels() / (self.lens.width - 1, self.lens.height - 1), -1, 0)
        side = np.abs(2 * x - 1)
        profile = 1 - 0.6 * side**2 if self.seed % 4 < 2 else np.clip(5 * side - 3, 0, 1)
        covered = (1 - y < self.flaws.body_in_view * profile).astype(np.float32)
        return np.asarray(cv2.GaussianBlur(covered, (5, 5), 0), np.float32)  # it is out of focus

    def row_delay_s(self, row: Doubles) -> Doubles:
        """Return how long after the middle row a row is exposed."""
        return ((row + 0.5) / self.lens.height - 0.5) * self.flaws.readout_s


def _draw_flaws(rng: np.random.Generator, mount: Mount) -> Flaws:
    def about(size: float) -> float:
        return float(size * rng.uniform(0.7, 1.3) * rng.choice((-1, 1)))

    degree = math.radians(1)
    return Flaws(
        mount_error=Mount(about(0.05 * mount.height_m), 0.0, *(about(degree) for _ in range(3))),
        shake_rad=0.17 * degree,
        stamp_delay_s=0.025,
        readout_s=0.02,
        hunting=0.1,
        noise_grey=2.0,
        black_share=0.002,
        odometry_start=Pose(rng.uniform(-3, 3), rng.uniform(-3, 3), rng.uniform(-math.pi, math.pi)),
        odometry_phase_s=rng.uniform(0.005, 0.045),
        distance_error=rng.uniform(-0.02, 0.02),
        turn_error=rng.uniform(-0.02, 0.02),
        veer_rad_per_m=rng.uniform(-0.01, 0.01),
        gyro_bias_rad_s=rng.uniform(-0.003, 0.003),
        gyro_noise_rad_s=0.003,
        command_step=0.01,
        latency_s=0.025,
    )


def _harshened(flaws: Flaws, rng: np.random.Generator) -> Flaws:
    def sometimes(chance: float, low: float, high: float) -> float:
        return float(rng.uniform(low, high) * (rng.random() < chance))

    return replace(
        flaws,
        exposure_s=sometimes(0.6, 0.008, 0.03),
        flicker=sometimes(0.3, 0.02, 0.08),
        flicker_hz=float(rng.choice((100, 120)) + rng.uniform(-2, 2)),  # on the camera's clock
        jpeg_quality=round(sometimes(0.35, 40, 90)),
        body_in_view=sometimes(0.25, 0.05, 0.15),
        sharpness=float(rng.uniform(0.55, 0.8)),
    )


def _optical_rays(lens: Lens, xy: Doubles) -> Doubles:
    """Invert `Lens.project`, for mild distortion or an ideal fisheye."""
    focal = np.array([lens.fx, lens.fy])
    flat = (xy - (lens.cx, lens.cy)) / focal
    if lens.model == "equidistant":
        angle = np.linalg.norm(flat, axis=-1, keepdims=True)
        return np.concatenate([flat * np.sinc(angle / np.pi), np.cos(angle)], axis=-1)
    for _ in range(6 if any(lens.distortion) else 0):
        flat += (xy - lens.project(flat)) / focal
    rays = np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1)
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)
