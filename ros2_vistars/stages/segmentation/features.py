"""The evidence for and against something standing at each range on each ray.

Each feature is one channel, pooled over a stretch of the ray that is named by where it would lie
on a thing that stood there. Most compare two such stretches.
"""

from typing import NamedTuple

import numpy as np

from ros2_vistars.core.arrays import Floats, Ints
from ros2_vistars.core.jit import kernel
from ros2_vistars.core.lanes import WIDTH, absolute, load, positive, store, zeros
from ros2_vistars.stages.segmentation import channels as c
from ros2_vistars.stages.segmentation import parallax
from ros2_vistars.stages.segmentation.lines import MARGIN, PADDED, fill_in, pool
from ros2_vistars.stages.segmentation.polar import DIPS, FEET, HORIZON, RAYS, ROWS

_HALF_WAY_UP = np.searchsorted(DIPS, DIPS[FEET] / 2)
# The first row of each stretch and the row after its last, for each foot.
_MOST_WAY_UP = np.searchsorted(DIPS, DIPS[FEET] / 4)
STRETCHES = {
    "sky": (0 * FEET + 2, 0 * FEET + HORIZON - 1),  # just above the horizon
    "horizon": (0 * FEET + HORIZON - 3, 0 * FEET + HORIZON + 4),
    "upper": (0 * FEET + HORIZON, _MOST_WAY_UP),  # from the camera's height down to 3/4 of it
    "middle": (_MOST_WAY_UP, _HALF_WAY_UP),  # down to half of it
    "lower": (_HALF_WAY_UP, FEET - 3),  # from there down to a fifth of it
    "base": (FEET - 3, FEET),  # the rest, down to the floor
    "base_top": (FEET - 3, FEET - 1),
    "clear_of_foot": (FEET - 4, FEET - 2),  # above the flow cells that lie on the foot's contour
    "row_above": (FEET - 1, FEET),
    "row_below": (FEET, FEET + 1),
    "edge": (FEET - 1, FEET + 1),
    "apron": (FEET, FEET + 3),  # the floor just before it
    "apron_rest": (FEET + 1, FEET + 3),
    "floor": (FEET + 3, 0 * FEET + ROWS),  # and from there to the bottom of the view
    "none": (0 * FEET, 0 * FEET),
}
MEAN, SIZE, COLOUR, SUM, SHARE = range(5)


class Feature(NamedTuple):
    """One channel over one stretch, less the same over another if that is named."""

    reading: int  # the signed mean, its size, the same for two colours, the sum, or the share seen
    channel: int
    stretch: str
    less: str = "none"
    half: float = 1.0  # the value that is mapped to a half; larger ones saturate towards 1
    pooled: bool = False  # its mean over the neighbouring rays is a feature too


def _each(reading: int, channel: int, stretches: str, half: float = 1.0) -> list[Feature]:
    """Return a feature for each word: `a`, or `a-b` for a difference. A `*` adds the pooled one."""
    words = ((*word.rstrip("*").split("-"), "none") for word in stretches.split())
    pooled = (word.endswith("*") for word in stretches.split())
    return [
        Feature(reading, channel, first, less, half, wide)
        for (first, less, *_), wide in zip(words, pooled, strict=True)
    ]


FEATURES = (
    *_each(SHARE, c.SEEN, "upper base apron"),
    *_each(MEAN, c.BRIGHTNESS, "base-apron middle-floor", 0.3),
    *_each(SIZE, c.BRIGHTNESS, "row_above-row_below base-apron* apron-floor", 0.08),
    *_each(SIZE, c.BRIGHTNESS, "row_above-base_top row_below-apron_rest", 0.08),
    *_each(SIZE, c.BRIGHTNESS, "base-lower* lower-middle* middle-upper upper-sky", 0.08),
    *_each(SIZE, c.BRIGHTNESS, "lower-floor", 0.08),
    *_each(COLOUR, c.REDNESS, "base-apron* base-lower lower-middle middle-upper", 0.12),
    *_each(COLOUR, c.REDNESS, "apron-floor middle-floor", 0.12),
    *_each(MEAN, c.TEXTURE, "sky upper middle lower* base_top apron_rest floor"),
    *_each(SUM, c.STEP, "horizon* upper middle lower* base_top apron_rest"),
    *_each(SIZE, c.SLOPE, "sky upper middle lower* base apron"),
    *_each(SIZE, c.RIDGE, "upper middle lower base apron", 0.5),
    *_each(MEAN, c.TOP, "base_top* apron_rest", 0.4),
    *_each(MEAN, c.SURFACE_SURE, "clear_of_foot*"),
    *_each(MEAN, c.SURFACE_STANDS, "clear_of_foot*", 0.4),
    *_each(MEAN, c.SURFACE_LIES, "clear_of_foot*", 0.4),
    *_each(MEAN, c.CLIPPED, "lower base"),
    *_each(MEAN, c.CHANGE, "middle* floor", 0.3),
    *_each(MEAN, c.FLOOR_GREY, "upper middle lower* base apron"),
    *_each(MEAN, c.FLOOR_COLOUR, "middle lower base apron"),
    *_each(SUM, c.ON_FLOOR, "middle* lower* base* edge apron* floor"),
    *_each(SUM, c.RAISED, "apron"),
    *_each(SUM, c.SUNKEN, "middle* lower* base* apron* floor*"),
    *_each(SUM, c.DISTANT, "lower base"),
    *_each(SUM, c.MIRRORED, "lower base*"),
    *_each(SUM, c.ASTRAY, "sky* middle* lower*"),
    *_each(SUM, c.FIXED, "lower*"),
)
_NEAR_RAYS = 3  # a feature is pooled over this many rays to each side
_FAR_RAYS = 10  # and flow's support also over this many: a blank face has flow only at its ends
_TABLE = np.array(
    [
        (f.reading, f.channel, *map(list(STRETCHES).index, (f.stretch, f.less)), f.pooled)
        for f in FEATURES
    ],
    np.int32,
)
_HALVES = np.array([feature.half for feature in FEATURES], np.float32)
_BOUNDS = np.array(list(STRETCHES.values()), np.int32)
_ASIDE = np.abs(np.linspace(-1, 1, RAYS, dtype=np.float32))


class Circumstances(NamedTuple):
    """What holds for a whole look, and decides how much its evidence can show."""

    baseline: float  # the travel that the flow spans, in camera heights
    turn_rad: float  # and the turn
    has_colour: float
    cell_rad: float  # the width of a flow cell
    top_slope: float  # of the top of the view, as rise over range
    robot_height: float  # in camera heights


def _index(channel: int, stretch: str, reading: int) -> int:
    """Return where a feature is in `measure`'s result."""
    wanted = (reading, channel, stretch)
    count = next(i for i, feature in enumerate(FEATURES) if feature[:3] == wanted)
    return count + sum(feature.pooled for feature in FEATURES[:count])


# The features that belong to a place on the floor, and so can be averaged over several looks.
LASTING = (
    _index(c.BRIGHTNESS, "base", SIZE),
    _index(c.ON_FLOOR, "base", SUM),
    _index(c.SUNKEN, "base", SUM),
)
# Where a lamp is reflected, whose flow lies below the floor as a drop's does.
HIGHLIGHTS = (_index(c.CLIPPED, "base", MEAN), _index(c.CLIPPED, "lower", MEAN))
_SEEN = _index(c.SEEN, "base", SHARE)
_FLOOR_GREY = _index(c.FLOOR_GREY, "base", MEAN)
_FLOOR_COLOUR = _index(c.FLOOR_COLOUR, "base", MEAN)
_BASE_TEXTURE = _index(c.TEXTURE, "base_top", MEAN)
_FLOOR_TEXTURE = _index(c.TEXTURE, "floor", MEAN)
_TEXTURED = 0.3  # wood or carpet has at least this much of that feature
_BLANK = 0.03  # and paint has less than this
_STEEP_DIP = 1 / 7  # farther off than 7 camera heights, any floor may look blank
_MOSTLY_SEEN = np.float32(0.3)  # a stretch that is wholly in view reads 0.5
_USUAL = np.float32(0.25)  # and so does one that looks wholly like the floor
_BORDERS = _index(c.SLOPE, "sky", SIZE)  # upright edges at the camera's height, which bound a face
_LEVEL_EDGE = _index(c.STEP, "horizon", SUM) + 1  # an edge at that height, over several rays
_LEG_RIDGE = _index(c.RIDGE, "upper", SIZE)  # something narrow that reaches up to that height
_LEG_SLOPE = _index(c.SLOPE, "upper", SIZE)
# When the self-motion is wrong, flow misleads everywhere at once. These shares of the view show it.
_OVERALL = (c.ON_FLOOR, c.RAISED, c.SUNKEN, c.ASTRAY)
_OF_FEATURES = len(FEATURES) + sum(feature.pooled for feature in FEATURES)
COUNT = _OF_FEATURES + 3 * parallax.SUPPORTS + len(Circumstances._fields) + len(_OVERALL) + 5


# The features that say how far the context should be trusted over this look.
FOR_CONTEXT = (
    _LEVEL_EDGE,
    _index(c.TEXTURE, "sky", MEAN),
    _index(c.SEEN, "apron", SHARE),
    _OF_FEATURES + 3 * parallax.SUPPORTS,  # the baseline
    _OF_FEATURES + 3 * parallax.SUPPORTS + len(Circumstances._fields),  # the range
)


def measure(planes: Floats, support: Floats, now: Circumstances) -> Floats:
    """Return the features (feet, COUNT, RAYS), each between about -1 and 1."""
    return _measure(planes, support, now, _TABLE, _HALVES, _BOUNDS)


@kernel
def unlike_floor(features: Floats) -> Floats:
    """Return (feet, RAYS), from 0 to 1: how surely what lies just behind each range looks new.

    Far floor is blank, so blankness is usual. But it is new where floor at that range is textured.
    """
    unlike = np.empty((len(features), RAYS), np.float32)
    for foot, of_foot in enumerate(features):
        texture = min(of_foot[_BASE_TEXTURE].mean(), of_foot[_FLOOR_TEXTURE].mean())
        shows_texture = texture > _TEXTURED and DIPS[FEET[foot]] > _STEEP_DIP
        for ray in range(RAYS):
            usual = min(of_foot[_FLOOR_GREY, ray], of_foot[_FLOOR_COLOUR, ray])
            is_blank = np.float32(shows_texture and of_foot[_BASE_TEXTURE, ray] < _BLANK)
            is_judged = of_foot[_SEEN, ray] > _MOSTLY_SEEN and not of_foot[HIGHLIGHTS[0], ray]
            unlike[foot, ray] = max(1 - usual / _USUAL, is_blank) * is_judged
    return unlike


@kernel
def fill_surfaces(features: Floats, standing: Floats, out: Floats, first: int) -> None:
    """Spread (feet, RAYS) along surfaces, and from legs, into four features of `out`.

    An edge at the camera's height has no flow, and a blank sofa above it has none either. Only its
    legs range it, so their range is spread along such an edge.
    """
    borders, on_legs = _borders(features), np.empty_like(standing)
    fill_in(standing, borders, out, first)
    for ray in range(RAYS):
        borders[ray] = max(borders[ray], 1 - 2 * features[0, _LEVEL_EDGE, ray])
    for foot in range(len(standing)):
        for ray in range(RAYS):
            leg = features[foot, _LEG_RIDGE, ray] + features[foot, _LEG_SLOPE, ray]
            on_legs[foot, ray] = standing[foot, ray] * min(leg, np.float32(1))
    fill_in(on_legs, borders, out, first + 2)


@kernel
def _borders(features: Floats) -> Floats:
    """Return how surely each ray lies on an upright edge that ends a surface."""
    borders = np.empty(RAYS, np.float32)
    for ray in range(RAYS):
        borders[ray] = min(3 * features[0, _BORDERS, ray], 1.0) ** 2
    return borders


@kernel
def _measure(
    planes: Floats, support: Floats, now: Circumstances, table: Ints, halves: Floats, bounds: Ints
) -> Floats:
    # Row `channel * (ROWS + 1) + row` is the channel's sum over the seen cells above that row.
    sums = np.empty((c.POOLED * (ROWS + 1), RAYS), np.float32)
    flat = planes.reshape(-1, RAYS)
    for channel in range(c.POOLED):
        for ray in range(0, RAYS, WIDTH):
            running = zeros()
            store(sums, channel * (ROWS + 1), ray, running)
            for row in range(ROWS):
                running += load(flat, channel * ROWS + row, ray) * load(flat, row, ray)
                store(sums, channel * (ROWS + 1) + row + 1, ray, running)

    overall = np.array([sums[(channel + 1) * (ROWS + 1) - 1].sum() for channel in _OVERALL])
    overall /= overall.sum() + 30
    features = np.empty((len(FEET), COUNT, RAYS), np.float32)
    seen = np.empty((len(bounds), RAYS), np.float32)  # 1 where any of a stretch is in view
    weights = np.empty_like(seen)  # 1 over the number of its cells that are
    lines = np.zeros((len(table) + parallax.SUPPORTS, PADDED), np.float32)
    raised = np.empty((len(FEET), RAYS), np.float32)
    for foot in range(len(FEET)):
        out = features[foot]
        for stretch in range(len(bounds)):
            first, end = bounds[stretch, 0, foot], bounds[stretch, 1, foot]
            for ray in range(0, RAYS, WIDTH):
                cells = load(sums, end, ray) - load(sums, first, ray)
                store(weights, stretch, ray, 1 / (cells + 1e-4))
                store(seen, stretch, ray, cells - positive(cells - 1) + 1.0 * (end == first))
        count = 0
        for index in range(len(table)):
            reading, start = table[index, 0], table[index, 1] * (ROWS + 1)
            one, other = table[index, 2], table[index, 3]
            first, end = start + bounds[one, 0, foot], start + bounds[one, 1, foot]
            less, less_end = start + bounds[other, 0, foot], start + bounds[other, 1, foot]
            for ray in range(0, RAYS, WIDTH):
                value = load(sums, end, ray) - load(sums, first, ray)
                if reading == SHARE:
                    value = value * (1 / (end - first))
                elif reading != SUM:
                    weight, less_weight = load(weights, one, ray), load(weights, other, ray)
                    value = value * weight
                    value = (
                        value - (load(sums, less_end, ray) - load(sums, less, ray)) * less_weight
                    )
                    if reading == COLOUR:
                        up = ROWS + 1
                        blue = (load(sums, end + up, ray) - load(sums, first + up, ray)) * weight
                        other_blue = load(sums, less_end + up, ray) - load(sums, less + up, ray)
                        value = absolute(value) + absolute(blue - other_blue * less_weight)
                    elif reading == SIZE:
                        value = absolute(value)
                    value = value * load(seen, one, ray) * load(seen, other, ray)
                value = value / (absolute(value) + halves[index])
                store(out, count, ray, value)
                store(lines, index, MARGIN + ray, value)
            count += 1
            if table[index, 4]:
                pool(lines, index, _NEAR_RAYS, out, count)
                count += 1
        for plane in range(parallax.SUPPORTS):
            for ray in range(RAYS):
                share = support[plane, foot, ray] / (support[plane, foot, ray] + np.float32(1))
                out[count + 3 * plane, ray] = lines[len(table) + plane, MARGIN + ray] = share
        for plane in range(parallax.SUPPORTS):
            pool(lines, len(table) + plane, _NEAR_RAYS, out, count + 1)
            pool(lines, len(table) + plane, _FAR_RAYS, out, count + 2)
            count += 3
        for ray in range(RAYS):
            tall = support[parallax.HIGH, foot, ray] + support[parallax.OVER, foot, ray]
            raised[foot, ray] = tall / (tall + np.float32(2))
        dip = DIPS[FEET[foot]]
        top_seen = min((1 + now.top_slope / dip) / now.robot_height, 2.0) - 1
        values = (
            min(now.baseline / 0.4, 1.5),
            min(now.turn_rad / 0.14, 1.5),
            now.has_colour,
            min(now.cell_rad / 0.06, 1.5),
            top_seen,
            min(now.robot_height, 3.5) / 2,
            foot / len(FEET),
            min(dip * now.baseline * 4, 1.5),
        )
        for value in values:
            for ray in range(RAYS):
                out[count, ray] = value
            count += 1
        for value in overall:
            for ray in range(RAYS):
                out[count, ray] = value
            count += 1
        for ray in range(RAYS):
            out[count, ray] = _ASIDE[ray]
    fill_in(raised, _borders(features), features, COUNT - 2)
    return features
