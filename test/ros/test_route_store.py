"""The store and the stage together, with no node."""

from dataclasses import replace

import pytest
from routes import taught, world_and_driver

from ros2_vistars.core.errors import RouteError
from ros2_vistars.core.records import Order, Task
from ros2_vistars.core.robot import Command
from ros2_vistars.io.route_file import read_route, write_route
from ros2_vistars.ros.nodes.route_store import RouteStore
from ros2_vistars.stages.route.settings import RouteSettings


@pytest.fixture
def file(tmp_path):
    write_route(tmp_path / "hall.npz", taught().route)
    return tmp_path / "hall.npz"


def teaching(settings):
    world, driver = world_and_driver(taught().course.scene, 1)
    store = RouteStore(lambda: driver.pipeline.routes, lambda: settings[-1])
    store.begin()
    store.mark("dock")
    for _ in range(40):
        driver.step(world.step(Command(0.2, 0.0)), Order(1, Task.TEACH))
    return store


@pytest.mark.parametrize(("overwrite", "routes"), [(False, 2), (True, 1)])
def test_teaching_adds_to_a_file_unless_told_to_replace_it(file, overwrite, routes):
    store = teaching([RouteSettings(str(file), overwrite)])
    assert (", joined" in store.save()) != overwrite
    assert len(read_route(file).routes) == routes and store.find(" dock") == "dock"


def test_a_file_that_changed_during_teaching_is_not_overwritten(file):
    settings = [RouteSettings(str(file))]
    store = teaching(settings)
    write_route(file, taught().route.with_place("theirs", taught().route.find("end")))
    with pytest.raises(RouteError, match="The route is kept"):
        store.save()
    settings.append(replace(settings[0], file=str(file.with_name("ours.npz"))))
    store.save()
    assert read_route(file).find("theirs") and read_route(file.with_name("ours.npz")).find("dock")


def test_teaching_leaves_a_file_that_is_no_route_alone(file):
    file.write_text("mine")
    with pytest.raises(RouteError, match=r"not a route file.*route\.overwrite"):
        teaching([RouteSettings(str(file))])
