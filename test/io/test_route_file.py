import json
import resource
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from routes import network, taught

from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.mushroom import MushroomSettings
from ros2_vistars.io import route_file
from ros2_vistars.io.route_file import read_route, write_route
from ros2_vistars.stages.route.atlas import Atlas
from ros2_vistars.stages.route.retina import Retina


@pytest.fixture
def file(tmp_path):
    write_route(tmp_path / "hall.npz", taught().route)
    return tmp_path / "hall.npz"


def rewrite(file, **changes):
    with np.load(file) as stored:
        arrays = {**stored, **changes}
    np.savez(file, **{name: value for name, value in arrays.items() if value is not None})


def kinds_of(graph):
    return graph.routes[0].outward.kinds


def test_a_graph_comes_back_whole(file):
    graph = network()
    route = replace(graph.routes[0], homeward=graph.routes[0].outward[3:0:-1])
    before = replace(graph, routes=(route, *graph.routes[1:]), mushroom=MushroomSettings(seed=5))
    write_route(file, before)
    after = read_route(file)
    for name in ("field", "mushroom", "places", "junctions"):
        assert getattr(after, name) == getattr(before, name)
    for one, other in zip(after.routes, before.routes, strict=True):
        assert (one.camera, one.end) == (other.camera, other.end)
        assert np.array_equal(one.path.points_m, other.path.points_m)
        np.testing.assert_equal(one.outward.arrays(), other.outward.arrays())
        np.testing.assert_equal(one.homeward.arrays(), other.homeward.arrays())
    assert [path.name for path in file.parent.iterdir()] == ["hall.npz"]


def test_a_released_file_opens_whole_and_survives_saving(data, tmp_path):
    released = data / "routes/version_1/low_wall.npz"
    write_route(tmp_path / "new.npz", read_route(released))
    graph = read_route(tmp_path / "new.npz")
    (route,), atlas = graph.routes, Atlas(graph, graph.routes[0].camera)
    kinds, links = np.moveaxis([atlas.synapses(index) for index in range(len(atlas))], 1, 0)
    with np.load(released) as stored:
        assert np.array_equal(kinds | links << 4, stored["synapses"])
        for name in ("nearness", "poses", "along_m"):
            assert np.array_equal(getattr(route.outward, name), stored[name])
        assert np.array_equal(route.path.points_m, stored["path_m"])
        assert np.array_equal(graph.wiring, stored["wiring"])


def test_every_cut_and_flipped_byte_is_refused_by_name_or_harmless(file):
    whole = file.read_bytes()
    for at in range(0, len(whole), 97):
        file.write_bytes(whole[:at])
        with pytest.raises(RouteError, match=r"hall\.npz is cut short"):
            read_route(file)
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert np.array_equal(kinds_of(read_route(file)), kinds_of(taught().route))
        except RouteError as error:
            assert "hall.npz" in str(error)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 3}, "version 3"),
        ({"format": None}, "not a route file"),
        ({"poses": None}, "damaged"),
        ({"header": json.dumps({"field": []})}, "damaged"),
        ({"wiring": np.array([{}], object)}, "damaged"),
        ({"wiring": np.full((7, 5, 5), np.nan, np.float32)}, "out of range"),
        ({"nearness": np.zeros((1, 10, 15), np.uint8)}, "nearness"),
        ({"path_m": np.array([[0, 0], [9, 9]], np.float32)}, "path_m"),
    ],
)
def test_a_wrong_file_is_refused(file, changes, words):
    rewrite(file, **changes)
    with pytest.raises(RouteError, match=rf"hall\.npz.*{words}"):
        read_route(file)


@pytest.mark.parametrize("number", [1e9, -1e300, float("nan")])
def test_a_wild_number_in_the_header_is_refused(file, number):
    route = read_route(file)
    camera = route.routes[0].camera
    fields = [route.field._replace(**{name: number}) for name in route.field._fields]
    mounts = [camera.mount._replace(**{name: number}) for name in camera.mount._fields]
    cameras = [replace(camera, **{name: number}) for name in ("width", "focal_px", "cx", "cy")]
    cameras += [replace(camera, mount=mount) for mount in mounts]
    routes = [(replace(route.routes[0], camera=camera),) for camera in cameras]
    for change in [*({"field": f} for f in fields), *({"routes": r} for r in routes)]:
        write_route(file, replace(route, **change))
        with pytest.raises(RouteError, match="out of range"):
            read_route(file)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("places", [["<b>", [0, 0, [0, 0, 0]]]]),
        ("places", [["hall", [7, 0, [0, 0, 0]]]]),
        ("junctions", [[[0, 1e9, [0, 0, 0]], [0, 0, [0, 0, 0]], 0.1, 0.1]]),
        ("mushroom", {"cells_per_cluster": 4}),
        ("routes", []),
    ],
)
def test_a_wrong_header_is_refused(file, key, value):
    with np.load(file) as stored:
        header = json.loads(str(stored["header"]))
    rewrite(file, header=json.dumps({**header, key: value}))
    with pytest.raises(RouteError, match=r"hall\.npz.*damaged"):
        read_route(file)


def test_other_things_are_refused(file, monkeypatch):
    with pytest.raises(RouteError, match="there is no route file"):
        read_route(file.with_name("none.npz"))
    rewrite(file, kinds=kinds_of(taught().route) | 15)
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
    camera, mount = route.routes[0].camera, route.routes[0].camera.mount
    assert Retina.for_graph(replace(camera, focal_px=0.7 * camera.focal_px), route)
    for other in (
        replace(camera, focal_px=3 * camera.focal_px),
        replace(camera, mount=mount._replace(pitch_rad=0.9)),
        replace(camera, mount=mount._replace(height_m=1.0)),
    ):
        with pytest.raises(RouteError, match=r"hall\.npz"):
            Retina.for_graph(other, route)


def test_a_full_disk_leaves_the_earlier_file_and_can_be_retried(file):
    before, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    later = taught().route.with_place("hall", taught().route.find("end"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(RouteError, match=r"cannot write .*hall\.npz"):
            write_route(file, later)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_bytes() == before and len(list(file.parent.iterdir())) == 1
    write_route(file, later)
    assert read_route(file).places == later.places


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
