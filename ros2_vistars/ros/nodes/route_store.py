"""The route file's side of `teach`, `stop` and `repeat`."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.route import Route
from ros2_vistars.io.route_file import check_vacant, read_route, write_route
from ros2_vistars.stages.route.retina import Retina
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.stage import RouteStage

_LOG = logging.getLogger(__name__)
_OVERWRITE = "set route.overwrite"
_SHORTEST_SEEN_PATH_M = 0.3


class Routes(Protocol):
    """What the mission node needs of a `RouteStore`, which may be in another process."""

    teaching: bool

    def begin(self) -> None:
        """Start teaching."""

    def save(self) -> str:
        """End any teaching, write the route, and say what was done."""

    def load(self, camera: Camera | None) -> Route:
        """Return the route to repeat."""


class RouteStore:
    """Holds a taught route until it is safely written, so that a failed save can be retried."""

    def __init__(
        self, stage: Callable[[], RouteStage], settings: Callable[[], RouteSettings]
    ) -> None:
        self._stage, self._settings = stage, settings
        self.teaching = False
        self._unsaved: Route | None = None

    def begin(self) -> None:
        """Start teaching, unless that would lose a route or could not be saved."""
        if self.teaching:
            raise RouteError("teaching is under way: call vistars/stop to save the route")
        self.save()
        check_vacant(self._path, self._settings().overwrite, _OVERWRITE)
        self._stage().forget()
        self.teaching = True

    def save(self) -> str:
        """End any teaching, write any route that is not yet written, and say what was done."""
        if self.teaching:
            self.teaching = False
            self._unsaved = self._stage().taught()
        if self._unsaved is None:
            return ""
        path = self._path
        try:
            check_vacant(path, self._settings().overwrite, _OVERWRITE)
            write_route(path, self._unsaved)
        except RouteError as error:
            raise RouteError(
                f"{error}. The route is kept: mend that or set route.file, and call vistars/stop"
            ) from None
        route, self._unsaved = self._unsaved, None
        return f"saved {route.extent} to {path}"

    def load(self, camera: Camera | None) -> Route:
        """Return the route to repeat, if this camera can drive it."""
        self.save()
        route = read_route(self._path)
        if route.by_frames and route.length_m < _SHORTEST_SEEN_PATH_M:
            raise RouteError(
                f"{route.name} has no path to drive, for it was taught with no odometry and no "
                "floor in sight: teach it live, or from a bag"
            )
        if camera:
            Retina.for_route(camera, route)
        return route

    def close(self) -> None:
        """Save before the process ends: in a temporary folder, if there is nowhere better."""
        try:
            if saved := self.save():
                _LOG.info("%s", saved)
        except RouteError as error:
            if self._unsaved is None:
                _LOG.warning("%s", error)
                return
            rescue = Path(tempfile.mkdtemp(prefix="vistars-"), "route.npz")
            write_route(rescue, self._unsaved)
            raise RouteError(f"could not save {self._path}: the route is in {rescue}") from None

    @property
    def _path(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self._settings().file)))
