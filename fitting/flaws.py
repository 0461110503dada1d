"""The ways in which real cameras, wheels and flow are worse than the simulator's."""

import math
from dataclasses import replace

import cv2
import numpy as np
from rooms import log_uniform

from ros2_vistars.core.camera import Lens
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.records import Flow, Frame, Odometry, SelfMotion


class CheapCamera:
    """The ways in which small real cameras differ from the simulated one."""

    def __init__(self, seed: int, lens: Lens) -> None:
        self._rng = rng = np.random.default_rng([seed, 23])
        dims, fades, curves, vivid, packs, jumps = rng.random(6) < (0.3, 0.5, 0.5, 0.4, 0.3, 0.3)
        y, x = np.indices((lens.height, lens.width)) / lens.width
        aside2 = (x - 0.5) ** 2 + (y - 0.375) ** 2
        self._shading = (1 - fades * rng.uniform(0, 1.3) * aside2).astype(np.float32)
        self._blur_px = rng.uniform(0.5, 1.3)
        self._sharpness = rng.choice((0.0, 1.0, rng.uniform(1.3, 2.2)), p=(0.35, 0.45, 0.2))
        self._gamma = log_uniform(rng, 0.5, 1.8) if curves else 1.0
        self._gain = rng.uniform(0.2, 0.7) if dims else log_uniform(rng, 0.85, 1.4)
        self._saturation = log_uniform(rng, 0.5, 2.2) if vivid else 1.0
        self._quality = int(packs * rng.uniform(55, 90))
        self._jump_sd, self._jump = jumps * rng.uniform(0.02, 0.12), 0.0

    def __call__(self, frame: Frame) -> Frame:
        """Return the frame shaded at its corners, blurred or sharpened, toned and compressed."""
        self._jump = 0.9 * self._jump + self._rng.normal(0, self._jump_sd)
        curve = 118 * self._gain * math.exp(self._jump) * (np.arange(256) / 118) ** self._gamma
        curve = curve.clip(0, 255).astype(np.uint8)
        image = cv2.LUT(cv2.multiply(frame.image, self._shading, dtype=cv2.CV_8U), curve)
        if self._sharpness != 1:
            blurred = cv2.GaussianBlur(image, (5, 5), self._blur_px)
            image = cv2.addWeighted(image, self._sharpness, blurred, 1 - self._sharpness, 0)
        if self._quality:
            packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, self._quality))[1]
            image = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
        if frame.colour is None:
            return replace(frame, image=image)
        mix = self._saturation * np.eye(3) + (1 - self._saturation) / 3
        return replace(frame, image=image, colour=cv2.LUT(cv2.transform(frame.colour, mix), curve))


class PoorOdometry:
    """In one drive in four, the wheels' distance and turn waver, as they do on a real floor."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 24])
        self._sd = self._rng.uniform(0.05, 0.35) * (self._rng.random() < 0.25)
        self._error = self._rng.normal(size=2)
        self._last: tuple[Pose, Pose] | None = None

    def __call__(self, reading: Odometry) -> Odometry:
        """Return the next reading, spoilt."""
        true, spoilt = self._last or (reading.pose, reading.pose)
        self._error = 0.9 * self._error + 0.44 * self._rng.normal(size=2)
        step, (longer, wider) = reading.pose.since(true), (1 + self._sd * self._error).tolist()
        self._last = (
            reading.pose,
            spoilt.then(Pose(step.x_m * longer, step.y_m, step.yaw_rad * wider)),
        )
        return reading._replace(pose=self._last[1])


class Mismatches:
    """In two drives in five, some flow is matched wrongly, as blur and a carpet's weave cause."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 25])
        self._chance = self._rng.uniform(0.1, 0.6) * (self._rng.random() < 0.4)
        self._jolt_rad = np.zeros(2)

    def __call__(self, flow: Flow, motion: SelfMotion) -> SelfMotion:
        """Return the motion, at times with wrong depths: in clumps, or everywhere after a jolt."""
        rng, inverse_depth = self._rng, motion.inverse_depth.copy()
        self._jolt_rad *= rng.random() < 0.4
        self._jolt_rad += rng.normal(0, 0.008, 2) * (rng.random() < self._chance / 3)
        if abs(forward_m := motion.travel_m[2]) > 0.005:
            outward = flow.camera.rays(flow.xy) - motion.travel_m[:2] / forward_m
            inverse_depth += (
                outward @ self._jolt_rad / ((outward**2).sum(axis=2) + 0.01) / forward_m
            )
        while rng.random() < self._chance:
            row, column = rng.integers(inverse_depth.shape)
            rows, columns = rng.integers(1, np.array(inverse_depth.shape) // 4 + 1)
            clump = inverse_depth[row : row + rows, column : column + columns]
            factor = np.exp(rng.normal(0, 0.6) + rng.normal(0, 0.15, clump.shape))
            clump *= np.where(rng.random(clump.shape) < 0.6, factor, 1)
        return replace(motion, inverse_depth=inverse_depth)
