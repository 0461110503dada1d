"""Robust Gauss-Newton over every match at once, with each depth and each pair's slip taken out.

A match is either floor, whose depth the mount gives, or something else, whose depth is free.
Each round weighs the two anew, and asks the floor to fit more closely than the last did.
"""

import math
from typing import NamedTuple

import numpy as np

from ros2_vistars.calibration.model import ROOM_PER_M, SLIPS, Matches, Unknowns
from ros2_vistars.core.arrays import Doubles

_FREE_ROUNDS = 5  # before anything is taken for floor
# Round by round, the share by which a floor match's inverse depth may differ from the plane's.
_FLOOR_SLACK = (0.3, 0.2, 0.12, 0.08, 0.05, 0.03, 0.02, 0.02, 0.02)
_LEAST_DIP = 0.13  # nearer the horizon, the feet of walls pass for floor and tilt it
# The steps of the numerical derivatives. The delay's must span some change in odometry.
_NUDGES = Unknowns._make([1e-4] * len(Unknowns._fields))._replace(delay_s=5e-3)
_BOUNDS = {  # wider than any real camera and mount, so they only stop a fit that runs away
    "log_zoom": (-1.5, 2.0),
    "barrel": (-0.45, 0.3),
    "pitch_rad": (-0.8, 1.2),
    "roll_rad": (-0.8, 0.8),
    "yaw_rad": (-0.8, 0.8),
    "log_height": (-4.5, 2.0),
    "forward_m": (-1.0, 3.0),
    "delay_s": (-1.5, 1.5),
    "readout_s": (-0.1, 0.1),
    "turn_ratio": (0.1, 10.0),
}
_LOWEST, _HIGHEST = np.array([_BOUNDS[name] for name in Unknowns._fields]).T
_FEWEST_VOTERS = 50  # matches, for a vote on the camera's height
_VOTER_SIGMAS = 10  # a match votes if its inverse depth is this many times its error
_SAMPLES_PER_ERROR = 9.0  # pairs overlap and share their patches, so their errors do too


class Fit(NamedTuple):
    """The best values, and how well they explain the matches."""

    best: Unknowns
    sd: Unknowns
    residual_px: float  # the median, in the working image
    explained: float  # the share of matches within a pixel
    floor: float  # the share of the well measured ones below the horizon that lie on the floor
    slip_rad: float  # the typical turn that odometry missed in a pair


class _Weighed(NamedTuple):
    axes: Doubles  # (2, 2, pairs, matches): across and along the line that depth moves a match on
    weights: Doubles  # (2, pairs, matches)
    missed_px: Doubles
    floor: float


def adjust(matches: Matches, start: Unknowns, prior_sd: Unknowns) -> Fit:
    """Return the best fit, under a prior with the mean `start` and the deviations `prior_sd`."""
    guess, slips = start, np.zeros((SLIPS, matches.stamps_s.shape[1]))
    prior = 1 / np.array(prior_sd) ** 2
    for index, slack in enumerate((*[math.inf] * _FREE_ROUNDS, *_FLOOR_SLACK)):
        if index == _FREE_ROUNDS:
            guess = _with_voted_height(matches, guess, slips)
        matches.time_shutter(guess.delay_s)
        errors = matches.errors(guess, slips)
        weighed = _weigh(matches, guess, slips, errors, slack)
        slopes = _slopes(matches, guess, slips, errors)
        held = prior.copy()
        held[Unknowns._fields.index("log_height")] += 1e9 * (slack == math.inf)
        priors = [np.diag(held), *map(np.linalg.inv, matches.slip_covariances(guess.delay_s))]
        away = [np.subtract(guess, start), *slips]
        step, slip_steps, covariance = _solve(_normal(slopes, errors, weighed), priors, away)
        guess = Unknowns(*np.clip(guess + step, _LOWEST, _HIGHEST).tolist())
        slips = slips + slip_steps
    sd = Unknowns(*np.sqrt(np.diag(covariance)).tolist())
    missed_px = weighed.missed_px[matches.strength > 2]
    quality = np.median(missed_px), np.mean(missed_px < 1), weighed.floor, np.median(abs(slips[1]))
    return Fit(guess, sd, *map(float, quality))


def _by_depth(matches: Matches, guess: Unknowns, slips: Doubles, errors: Doubles) -> Doubles:
    return (matches.errors(guess, slips, 0.01) - errors) / 0.01


def _with_voted_height(matches: Matches, guess: Unknowns, slips: Doubles) -> Unknowns:
    """Let each well measured match below the horizon say how high the camera is, were it floor."""
    errors, dip = matches.errors(guess, slips), matches.dip(guess)
    slope = _by_depth(matches, guess, slips, errors)
    power = (slope**2).sum(axis=0) + 1e-9
    assumed = np.maximum(dip / guess.mount.height_m, ROOM_PER_M)
    inverse_depth = assumed - (slope * errors).sum(axis=0) / power
    voters = (dip > _LEAST_DIP) & (inverse_depth * np.sqrt(power) > _VOTER_SIGMAS)
    if voters.sum() < _FEWEST_VOTERS:
        return guess
    heights = np.log(dip[voters] / inverse_depth[voters])
    votes, edges = np.histogram(heights, 130, _BOUNDS["log_height"], weights=dip[voters])
    return guess._replace(log_height=edges[np.convolve(votes, (1, 2, 1), "same").argmax()] + 0.025)


def _weigh(
    matches: Matches, guess: Unknowns, slips: Doubles, errors: Doubles, slack: float
) -> _Weighed:
    slope = _by_depth(matches, guess, slips, errors) + 1e-9
    gain = np.hypot(*slope)
    x, y = slope / gain
    axes = np.array([[-y, x], [x, y]])
    across, along = (axes * errors).sum(axis=1)
    noise = max(1.0, 1.48 * float(np.median(abs(across[matches.strength > 2])))) ** 2

    floor_per_m = matches.dip(guess) / guess.mount.height_m
    loose = noise + (gain * (0.7 + 0.5 * np.maximum(floor_per_m, 0))) ** 2
    on_floor, tight, share = np.zeros_like(loose), loose, 0.0
    if slack < math.inf:
        tight = noise + (gain * slack * (abs(floor_per_m) + 0.5)) ** 2
        odds = np.sqrt(loose / tight) * np.exp(
            np.minimum(along**2 * (1 / loose - 1 / tight), 0) / 2
        )
        low = floor_per_m > max(ROOM_PER_M, _LEAST_DIP / guess.mount.height_m)
        on_floor = low * odds / (1 + odds)
        decisive = low & (loose > 25 * tight)
        share = float((on_floor[decisive] > 0.5).sum() / (decisive.sum() + 100))
    by_depth = on_floor / tight + (1 - on_floor) / loose
    trust = 1 / (1 + (across**2 / noise + along**2 * by_depth) / 5)
    unexplained = np.sqrt(across**2 + along**2 * by_depth * noise)
    missed_px = unexplained * math.sqrt(2) / (matches.strength + 1e-9)
    return _Weighed(axes, np.array([trust / noise, trust * by_depth]), missed_px, share)


def _slopes(matches: Matches, guess: Unknowns, slips: Doubles, errors: Doubles) -> Doubles:
    """Return the errors' derivatives by each unknown, and then by each slip."""
    slopes = [
        (matches.errors(guess._replace(**{name: value + nudge}), slips) - errors) / nudge
        for name, value, nudge in zip(Unknowns._fields, guess, _NUDGES, strict=True)
    ]
    for nudge in np.eye(SLIPS)[..., None] * 1e-5:
        slopes.append((matches.errors(guess, slips + nudge) - errors) / 1e-5)
    return np.array(slopes)


def _normal(slopes: Doubles, errors: Doubles, weighed: _Weighed) -> Doubles:
    """Return each pair's normal matrix, with its gradient as a last column."""
    stacked = np.concatenate([slopes, errors[None]])
    turn = weighed.axes * np.sqrt(weighed.weights / _SAMPLES_PER_ERROR)[:, None]
    rows = np.concatenate([a * stacked[:, 0] + b * stacked[:, 1] for a, b in turn], axis=-1)
    return np.asarray(rows.transpose(1, 0, 2)[:, :-1] @ rows.transpose(1, 2, 0))


def _solve(
    normal: Doubles, priors: list[Doubles], away: list[Doubles]
) -> tuple[Doubles, Doubles, Doubles]:
    """Return steps for the unknowns and for the slips, and the unknowns' covariance.

    `priors` are the precisions of the unknowns and of each kind of slip, now `away` from its mean.
    """
    pairs, shared = len(normal), len(Unknowns._fields)
    size = shared + SLIPS * pairs
    own = np.arange(shared, size).reshape(SLIPS, pairs)
    places = np.hstack([np.tile(np.arange(shared), (pairs, 1)), own.T])
    whole, gradient = np.zeros((size, size)), np.zeros(size)
    np.add.at(whole, (places[:, :, None], places[:, None]), normal[..., :-1])
    np.add.at(gradient, places, normal[..., -1])
    for place, prior, offset in zip([np.arange(shared), *own], priors, away, strict=True):
        whole[np.ix_(place, place)] += prior
        gradient[place] += prior @ offset
    wanted = np.column_stack([-gradient, np.eye(size, shared)])
    solved = np.asarray(np.linalg.solve(whole, wanted), np.float64)
    return solved[:shared, 0], solved[own, 0], solved[:shared, 1:]
