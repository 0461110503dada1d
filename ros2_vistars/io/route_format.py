"""From a route file's header and arrays to a graph. Anything wrong raises `ValueError`."""

import math
from typing import Any

import numpy as np

from ros2_vistars.core.camera import Camera, Lens, Mount
from ros2_vistars.core.contours.settings import ContoursSettings
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.route import (
    CLUSTERS,
    DEPTHS,
    MOST_COMPARTMENTS,
    PATH_STEP_M,
    TAPS,
    Compartments,
    Field,
    Route,
    RoutePath,
)
from ros2_vistars.core.route_graph import Junction, Place, RouteGraph, Spot, checked_name
from ros2_vistars.io.image_size import MAX_SIDE_PX

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

_FARTHEST_M = 1e6  # a larger coordinate means that the file is damaged
# The type of each array that has a row for each compartment, and the shape of a row.
_COMPARTMENTS: dict[str, tuple[type, tuple[int, ...]]] = {
    "kinds": (np.uint8, CLUSTERS),
    "nearness": (np.uint8, DEPTHS),
    "usual": (np.uint8, (2,)),
    "poses": (np.float32, (3,)),
    "along_m": (np.float32, ()),
}


def upgraded(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Return a version 1 file, which is one route, as version 2.

    Its `synapses` hold each kind in the low four bits. The high four are the KC-KC links, which
    follow from the kinds. Its network had what are now the default settings.
    """
    count = len(arrays["synapses"])
    route = {
        **header,
        "outward": count,
        "homeward": 0,
        "points": len(arrays["path_m"]),
        "end_yaw_rad": arrays["poses"][-1, 2],
        "spacing_m": 0.1 if header["by_frames"] else 0.22,
    }
    graph = {"contours": None, **header, "routes": [route], "junctions": [], "places": []}
    learnt = {"kinds": arrays["synapses"] & 15, "usual": np.zeros((count, 2), np.uint8)}
    return {**graph, "mushroom": {"order": True}}, {**arrays, **learnt}


def graph_from(header: Header, arrays: Arrays, name: str) -> RouteGraph:
    """Return the graph that a version 2 file describes."""
    mushroom, listed = MushroomSettings(**header["mushroom"]), header["routes"]
    count = sum(route["outward"] + route["homeward"] for route in listed)
    _within("the number of compartments", count, 1, MOST_COMPARTMENTS)
    shapes = {key: (kind, (count, *row)) for key, (kind, row) in _COMPARTMENTS.items()}
    shapes["wiring"] = np.float32, (mushroom.cells_per_cluster // 2, *TAPS)
    shapes["path_m"] = np.float32, (sum(route["points"] for route in listed), 2)
    for key, (kind, shape) in shapes.items():
        if arrays[key].dtype != kind or arrays[key].shape != shape:
            raise ValueError(f"{key} is {arrays[key].dtype} {arrays[key].shape}")
        if kind is np.float32 and not (np.abs(arrays[key]) < _FARTHEST_M).all():
            raise ValueError(f"{key} is out of range")
    if arrays["kinds"].max() > mushroom.cells_per_cluster:
        raise ValueError("a synapse names no cell")

    table, points_m = Compartments(*(arrays[key] for key in _COMPARTMENTS)), arrays["path_m"]
    routes: list[Route] = []
    for stored in listed:
        routes.append(_route(stored, table, points_m))
        table = table[stored["outward"] + stored["homeward"] :]
        points_m = points_m[stored["points"] :]
    junctions = tuple(
        Junction(
            _spot(here, routes),
            _spot(there, routes),
            *(_within("a junction", s, 0, 10) for s in sigmas),
        )
        for here, there, *sigmas in header["junctions"]
    )
    places = tuple(Place(_name(place), _spot(spot, routes)) for place, spot in header["places"])
    if len(dict(places)) < len(places):
        raise ValueError("two places have one name")
    field, contours = _field(*header["field"]), _contours(header["contours"])
    return RouteGraph(
        field, mushroom, arrays["wiring"], tuple(routes), junctions, places, contours, name
    )


def _route(stored: Header, table: Compartments, points_m: np.ndarray) -> Route:
    """Return the route whose compartments and points come first in these."""
    for key, least in (("outward", 1), ("homeward", 0), ("points", 2)):
        _within(f"a route's count of {key}", stored[key], least, math.inf)
    outward, rest = table[: stored["outward"]], table[stored["outward"] :]
    path = RoutePath(points_m[: stored["points"]], _within("a yaw", stored["end_yaw_rad"], -7, 7))
    steps_m = np.linalg.norm(np.diff(path.points_m, axis=0), axis=1)
    if steps_m.max() > 1.5 * PATH_STEP_M or (np.diff(outward.along_m) < 0).any():
        raise ValueError("the path is broken")
    return Route(
        _camera(stored["camera"]),
        path,
        outward,
        rest[: stored["homeward"]],
        _within("the spacing", stored["spacing_m"], 0.01, 100),
        bool(stored["by_frames"]),
        _within("the duration", stored["duration_s"], 0, 1e10),
    )


def _spot(stored: list[Any], routes: list[Route]) -> Spot:
    route, along_m, pose = stored
    _within("a route's number", route, 0, len(routes) - 1)
    along_m = _within("a distance along a route", along_m, 0, routes[route].length_m + 1)
    x_m, y_m, yaw_rad = (_within("a pose", each, -_FARTHEST_M, _FARTHEST_M) for each in pose)
    return Spot(route, along_m, Pose(x_m, y_m, yaw_rad))


def _name(stored: str) -> str:
    try:
        return checked_name(stored, ())
    except RouteError:
        raise ValueError(f"a place is named {stored[:40]!r}") from None


def _contours(stored: list[Any] | None) -> tuple[str, float] | None:
    if stored is None:
        return None
    checked = ContoursSettings(stored[0], stored[1], for_routes=True)
    return checked.method, checked.faintest


def _field(half_width_rad: float, top_slope: float, bottom_slope: float) -> Field:
    return Field(
        _within("the field's width", half_width_rad, 1e-3, math.pi / 2),
        _within("the field's top", top_slope, bottom_slope + 1e-3, 10),
        _within("the field's bottom", bottom_slope, -10, 10),
    )


def _camera(stored: Header) -> Camera:
    """The limits are far wider than any camera's."""
    lens = Lens(**{**stored["lens"], "distortion": tuple(stored["lens"]["distortion"])})
    camera = Camera(**{**stored, "mount": Mount(*map(float, stored["mount"])), "lens": lens})
    _within("the camera's width", camera.width, 1, MAX_SIDE_PX)
    _within("the camera's height", camera.height, 1, MAX_SIDE_PX)
    _within("the focal length", camera.focal_px, 1, 100 * MAX_SIDE_PX)
    _within("the centre's column", camera.cx, 0, camera.width)
    _within("the centre's row", camera.cy, 0, camera.height)
    _within("the mount's height", camera.mount.height_m, 1e-3, 100)
    _within("the mount", float(np.abs(camera.mount).max()), 0, 100)
    return camera


def _within(what: str, value: float, low: float, high: float) -> float:
    if not low <= value <= high:  # NaN is within no limits
        raise ValueError(f"{what} is {value:g}, which is out of range")
    return float(value)
