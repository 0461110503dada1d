import json
import resource
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from routes import taught

from ros2_vistars.core.errors import RouteError
from ros2_vistars.io import route_file
from ros2_vistars.io.route_file import read_route, write_route
from ros2_vistars.stages.route.retina import Retina


@pytest.fixture
def file(tmp_path):
    write_route(tmp_path / "hall.npz", taught().route)
    return tmp_path / "hall.npz"


def rewrite(file, **changes):
    with np.load(file) as stored:
        arrays = {**stored, **changes}
    np.savez(file, **{name: value for name, value in arrays.items() if value is not None})


def test_a_route_comes_back_whole(file):
    before, after = taught().route, read_route(file)
    assert (after.camera, after.field) == (before.camera, before.field)
    for name in ("wiring", "synapses", "nearness", "poses", "along_m", "path_m"):
        assert np.array_equal(getattr(after, name), getattr(before, name))
    assert [path.name for path in file.parent.iterdir()] == ["hall.npz"]


def test_every_cut_and_flipped_byte_is_refused_by_name_or_harmless(file):
    whole = file.read_bytes()
    for at in range(0, len(whole), 97):
        file.write_bytes(whole[:at])
        with pytest.raises(RouteError, match=r"hall\.npz is cut short"):
            read_route(file)
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert np.array_equal(read_route(file).synapses, taught().route.synapses)
        except RouteError as error:
            assert "hall.npz" in str(error)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2}, "version 2"),
        ({"format": None}, "not a route file"),
        ({"poses": None}, "damaged"),
        ({"header": json.dumps({"field": []})}, "damaged"),
        ({"wiring": np.array([{}], object)}, "damaged"),
        ({"wiring": np.full((7, 5, 5), np.nan, np.float32)}, "out of range"),
        ({"nearness": np.zeros((1, 10, 15), np.uint8)}, "nearness"),
        ({"path_m": np.array([[0, 0], [9, 9]], np.float32)}, "broken"),
    ],
)
def test_a_wrong_file_is_refused(file, changes, words):
    rewrite(file, **changes)
    with pytest.raises(RouteError, match=rf"hall\.npz.*{words}"):
        read_route(file)


@pytest.mark.parametrize("number", [1e9, -1e300, float("nan")])
def test_a_wild_number_in_the_header_is_refused(file, number):
    route = read_route(file)
    camera = route.camera
    fields = [route.field._replace(**{name: number}) for name in route.field._fields]
    mounts = [camera.mount._replace(**{name: number}) for name in camera.mount._fields]
    cameras = [replace(camera, **{name: number}) for name in ("width", "focal_px", "cx", "cy")]
    cameras += [replace(camera, mount=mount) for mount in mounts]
    for change in [*({"field": f} for f in fields), *({"camera": c} for c in cameras)]:
        write_route(file, replace(route, **change))
        with pytest.raises(RouteError, match="out of range"):
            read_route(file)


def test_other_things_are_refused(file, monkeypatch):
    with pytest.raises(RouteError, match="there is no route file"):
        read_route(file.with_name("none.npz"))
    rewrite(file, synapses=taught().route.synapses | 15)
    with pytest.raises(RouteError, match="names no cell"):
        read_route(file)
    monkeypatch.setattr(route_file, "LARGEST_BYTES", 1000)
    with pytest.raises(RouteError, match="unpacks to over"):
        read_route(file)
    file.write_text("hello")
    with pytest.raises(RouteError, match="not a route file"):
        read_route(file)


def test_a_camera_that_cannot_be_mapped_is_refused(file):
    route = read_route(file)
    camera, mount = route.camera, route.camera.mount
    assert Retina.for_route(replace(camera, focal_px=0.7 * camera.focal_px), route)
    for other in (
        replace(camera, focal_px=3 * camera.focal_px),
        replace(camera, mount=mount._replace(pitch_rad=0.9)),
        replace(camera, mount=mount._replace(height_m=1.0)),
    ):
        with pytest.raises(RouteError, match=r"hall\.npz"):
            Retina.for_route(other, route)


def test_a_full_disk_leaves_the_earlier_file_and_can_be_retried(file):
    before, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    later = replace(taught().route, duration_s=77.0)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(RouteError, match=r"cannot write .*hall\.npz"):
            write_route(file, later)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_bytes() == before and len(list(file.parent.iterdir())) == 1
    write_route(file, later)
    assert read_route(file).duration_s == 77.0


def test_a_kill_while_saving_leaves_the_earlier_file(file):
    script = (
        "import pathlib, resource, signal, sys\n"
        "from ros2_vistars.io.route_file import read_route, write_route\n"
        "path = pathlib.Path(sys.argv[1]); route = read_route(path)\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); write_route(path, route)"
    )
    before = file.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, file]).returncode == -signal.SIGXFSZ
    assert file.read_bytes() == before
