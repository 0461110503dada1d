"""Where a lens, a mount and odometry say that each match should have been in its earlier frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ros2_vistars.calibration.survey import Pair
from ros2_vistars.calibration.track import Track
from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.camera import Camera, Mount

# What odometry misses in one pair: a small turn about each optical axis, some travel, and a
# rolling shutter's shear.
SLIPS = 5
# The inverse depth that is assumed for whatever is not floor. It is not fitted, because one near
# obstacle would then set it for the walls too.
ROOM_PER_M = 0.4

_SHAKE_RAD = 0.003  # the standard deviation of the camera's shake in one frame


class Unknowns(NamedTuple):
    """What is fitted, or each one's deviation."""

    log_zoom: float  # the true focal length over the assumed one
    barrel: float  # radial distortion, as k1
    pitch_rad: float
    roll_rad: float
    yaw_rad: float
    log_height: float
    forward_m: float
    delay_s: float
    readout_s: float  # of a rolling shutter, from the top of the upright picture to its bottom
    turn_ratio: float  # the true turn over odometry's

    @property
    def mount(self) -> Mount:
        """The mount among them."""
        angles_rad = self.pitch_rad, self.roll_rad, self.yaw_rad
        return Mount(math.exp(self.log_height), self.forward_m, *angles_rad)


class Matches:
    """Pairs as arrays of (..., pairs, matches), turned upright."""

    def __init__(
        self, pairs: Sequence[Pair], track: Track, camera: Camera, upside_down: bool
    ) -> None:
        self._track, self._camera = track, camera
        self.stamps_s = np.array([pair[:2] for pair in pairs]).T
        pixels = np.array([(pair.before_px, pair.after_px) for pair in pairs], float)
        self._px = np.ascontiguousarray(pixels.transpose(1, 3, 0, 2)) * (-1 if upside_down else 1)
        self._row_share = self._px[:, 1] / camera.height
        whitening = np.array([pair.whitening for pair in pairs], float)
        self._whitening = np.ascontiguousarray(whitening.transpose(2, 3, 0, 1))
        self.strength = np.sqrt((self._whitening**2).sum(axis=(0, 1)))  # deviations for a pixel
        self.time_shutter(0.0)

    def slip_covariances(self, delay_s: float) -> list[Doubles]:
        """Return how each kind of slip varies, as (pairs, pairs).

        Shake belongs to a frame, so what one pair gains the next gives back. Where the turn rate
        changes between two readings, odometry is less sure of the angle, and of the shear.
        """
        frames_s, index = np.unique(self.stamps_s, return_inverse=True)
        first, second = index.reshape(self.stamps_s.shape)
        own = np.eye(len(frames_s))
        between = own[second] - own[first]
        rates = [self._track.rates(frames_s - delay_s + lead_s)[2] for lead_s in (-0.06, 0, 0.06)]
        change_rad_s = np.ptp(rates, axis=0)
        still = np.zeros(len(frames_s))
        by_frame = (  # each with what is left over in a pair
            (still + _SHAKE_RAD, 0.001),
            (np.hypot(_SHAKE_RAD, 0.006 * change_rad_s), 0.001),
            (still + _SHAKE_RAD, 0.001),
            (still, 0.001),
            (0.02 * change_rad_s, 0.0002),
        )
        return [between * sd**2 @ between.T + rest**2 * np.eye(len(first)) for sd, rest in by_frame]

    def time_shutter(self, delay_s: float) -> None:
        """Fix the rates that shear each frame. They are too rough to say anything of the delay."""
        self._rates = [self._track.rates(at_s)[..., None] for at_s in self.stamps_s - delay_s]

    def dip(self, guess: Unknowns) -> Doubles:
        """Return the camera's height over the depth at which each match's ray meets the floor."""
        x, y = self._rays(guess, self._px[1])
        up = guess.mount.rotation()[2]
        return np.asarray(-(up[0] * x + up[1] * y + up[2]))

    def errors(self, guess: Unknowns, slips: Doubles, nearer_per_m: float = 0.0) -> Doubles:
        """Return errors (2, pairs, matches) in deviations, for floor up to the room's depth."""
        axes = guess.mount.rotation()
        x, y = self._rays(guess, self._px[1])
        ahead, left, up = (row[0] * x + row[1] * y + row[2] for row in axes)
        inverse_depth = np.maximum(-up / guess.mount.height_m, ROOM_PER_M) + nearer_per_m

        forward_m, left_m, turn_rad = self._exposed_steps(guess)
        turn_rad = turn_rad * guess.turn_ratio + slips[4, :, None] * self._row_share[1]
        sin = turn_rad - turn_rad * turn_rad * turn_rad / 6  # a pair turns by a few degrees
        cos = 1 - turn_rad * turn_rad / 2
        ahead = ahead + inverse_depth * guess.forward_m
        travel_m = forward_m + slips[3, :, None] - guess.forward_m
        ahead, left = (
            cos * ahead - sin * left + inverse_depth * travel_m,
            sin * ahead + cos * left + inverse_depth * left_m,
        )
        x, y, z = (column[0] * ahead + column[1] * left + column[2] * up for column in axes.T)
        a, b, c = slips[:3, :, None]
        x, y, z = x + b * z - c * y, y + c * x - a * z, np.maximum(z + a * y - b * x, 0.1)

        seen_x, seen_y = self._rays(guess, self._px[0])
        focal_px = self._camera.focal_px * math.exp(guess.log_zoom)
        # Back to the picture's own pixels, or squeezing it would seem to fit better.
        scale = focal_px * (1 + 2 * guess.barrel * (seen_x * seen_x + seen_y * seen_y))
        dx, dy = (x / z - seen_x) * scale, (y / z - seen_y) * scale
        return np.asarray(self._whitening[:, 0] * dx + self._whitening[:, 1] * dy)

    def _rays(self, guess: Unknowns, px: Doubles) -> Doubles:
        bent = px / (self._camera.focal_px * math.exp(guess.log_zoom))
        bend = guess.barrel * (bent[0] * bent[0] + bent[1] * bent[1])
        return np.asarray(bent * (1 - bend + 3 * bend * bend))

    def _exposed_steps(self, guess: Unknowns) -> Doubles:
        """Return the step between the instants at which each match's two rows were exposed."""
        late_s = self._row_share * guess.readout_s
        whole = self._track.steps(*(self.stamps_s - guess.delay_s))[..., None]
        return whole + self._rates[1] * late_s[1] - self._rates[0] * late_s[0]
