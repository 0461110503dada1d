"""Keeping `route.file` and the route stage's graph alike, without ever losing what either holds."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ros2_vistars.core.camera import Camera
from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.route_graph import RouteGraph, tidy_name
from ros2_vistars.io.route_file import check_vacant, read_route, write_route
from ros2_vistars.stages.route.retina import Retina
from ros2_vistars.stages.route.settings import RouteSettings
from ros2_vistars.stages.route.stage import RouteStage

_LOG = logging.getLogger(__name__)
_OVERWRITE = "set route.overwrite"
_SHORTEST_SEEN_PATH_M = 0.3  # a route with no odometry needs this much seen travel to be driven

_Version = tuple[Path, int, int, int]  # of a file: its path, inode, size and time of change


class Routes(Protocol):
    """What the mission node needs of a `RouteStore`, which may be in another process."""

    teaching: bool

    def begin(self, camera: Camera | None = None) -> None:
        """Start teaching."""

    def save(self) -> str:
        """End any teaching, write the route, and say what was done."""

    def load(self, camera: Camera | None) -> None:
        """Make ready for an order to repeat."""

    def find(self, name: str) -> str:
        """Make ready to visit a place, and return its stored name, or "" if there is no file."""

    def mark(self, name: str) -> str:
        """Name the spot where the robot stands, and say what was done."""


class RouteStore:
    """Opens the file in the stage, so that orders need not carry it, and writes what is learnt.

    A taught route is held until it is safely written, so that a failed save can be retried.
    """

    def __init__(
        self, stage: Callable[[], RouteStage], settings: Callable[[], RouteSettings]
    ) -> None:
        self._stage, self._settings = stage, settings
        self.teaching = False
        self._unsaved: RouteGraph | None = None
        self._stored: RouteGraph | None = None  # what the file held at `_version`
        self._version: _Version | None = None
        self._unreadable: _Version | None = None

    def begin(self, camera: Camera | None = None) -> None:
        """Start a route that is added to the file's, or replaces them with `route.overwrite`."""
        if self.teaching:
            raise RouteError("teaching is under way: call vistars/stop to save the route")
        self.save()
        if self._settings().overwrite or not self._path.is_file():
            check_vacant(self._path, self._settings().overwrite, _OVERWRITE)
            self._stage().open(None)
            self._stored = self._version = None
        else:
            try:
                self._open(camera)
            except RouteError as error:
                raise RouteError(f"{error}. To replace the file, {_OVERWRITE}") from None
        self._stage().begin_teaching()
        self.teaching = True

    def save(self) -> str:
        """End any teaching, write any route that is not yet written, and say what was done."""
        if self.teaching:
            self.teaching = False
            self._unsaved = self._stage().finish_teaching()
        if self._unsaved is None:
            self._keep_learning()
            return ""
        try:
            if self._version is None or self._version != self._present_version():
                check_vacant(self._path, self._settings().overwrite, _OVERWRITE)
            self._write(self._unsaved)
        except RouteError as error:
            raise RouteError(
                f"{error}. The route is kept: mend that or set route.file, and call vistars/stop"
            ) from None
        graph, self._unsaved = self._unsaved, None
        return f"saved {graph.latest_extent} to {self._path}"

    def load(self, camera: Camera | None) -> None:
        """Make ready for an order to repeat, if this camera can drive the file's routes."""
        if self.teaching or self._unsaved:
            self.save()
        graph = self._open(camera)
        if all(
            route.by_frames and route.length_m < _SHORTEST_SEEN_PATH_M for route in graph.routes
        ):
            raise RouteError(
                f"{graph.name} has no path to drive, for it was taught with no odometry and no "
                "floor in sight: teach it live, or from a bag"
            )

    def find(self, name: str) -> str:
        """Make ready to visit a place, and return its stored name, or "" if there is no file."""
        if self.teaching:
            raise RouteError("a route is being taught: call vistars/stop first, to save it")
        if not self._unsaved and self._present_version() is None:
            return ""
        self.load(None)
        self._open(None).find(name)
        return tidy_name(name)

    def mark(self, name: str) -> str:
        """Name the spot where the robot stands, and say what was done."""
        if self.teaching:
            return f"marked {self._stage().mark(name)}, which is saved at vistars/stop"
        self.load(None)
        before, name = self._stage().graph, self._stage().mark(name)
        try:
            self._write(self._open(None))
        except RouteError:
            self._stage().graph = before
            raise
        return f"marked {name} in {self._path}"

    def tend(self) -> None:
        """While the robot rests, write what it has learnt, and open a new or changed file."""
        if self.teaching or self._unsaved or self._stage().is_driving:
            return
        self._keep_learning()
        if (version := self._present_version()) not in (None, self._unreadable):
            try:
                self._open(None)
            except RouteError:
                self._unreadable = version  # an order that needs the file will say why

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

    def _open(self, camera: Camera | None) -> RouteGraph:
        """Return the stage's graph, after reading the file again if it has changed."""
        stage, version = self._stage(), self._present_version()
        if version is None or version != self._version or stage.graph is None:
            self._stored, self._version = read_route(self._path), version
            stage.open(self._stored)
        assert stage.graph is not None
        if camera:
            Retina.for_graph(camera, stage.graph)
        return stage.graph

    def _keep_learning(self) -> None:
        """Write what drives have learnt. It is no fault if that cannot be done."""
        graph, is_same_file = self._stage().graph, self._version == self._present_version()
        if graph and self._stored and graph is not self._stored and is_same_file:
            try:
                if os.access(self._path, os.W_OK):
                    self._write(graph)
            except RouteError as error:
                _LOG.warning("%s, so what was learnt on the way lasts only for this run", error)
            self._stored = graph

    def _write(self, graph: RouteGraph) -> None:
        write_route(self._path, graph)
        self._stored, self._version = graph, self._present_version()

    def _present_version(self) -> _Version | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return self._path, status.st_ino, status.st_size, status.st_mtime_ns

    @property
    def _path(self) -> Path:
        return Path(os.path.abspath(os.path.expanduser(self._settings().file)))
