import math
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from ros2_vistars.core.errors import SetupError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import Command
from ros2_vistars.evaluation.drives.trials import Conditions, Trial, run_trial
from ros2_vistars.evaluation.drives.venue import Venue
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.io.config_file import load_config
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.furniture import drop
from ros2_vistars.sim.gazebo import burger
from ros2_vistars.sim.gazebo.process import environment, find_gazebo
from ros2_vistars.sim.gazebo.sdf import write_world
from ros2_vistars.sim.gazebo.world import GazeboWorld
from ros2_vistars.sim.oracle import Oracle
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.scene import Door, Material, Scene, Solid, Walker, cylinder, patch, wall
from ros2_vistars.sim.suites import make_scene

BLACK = Material(0.0)


@pytest.fixture(scope="module")
def prefix():
    try:
        return find_gazebo()
    except SetupError as error:
        pytest.skip(str(error))


def processes_with(mark):
    """Return the ids of live processes whose environment has this text."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [int(path.parent.name)] * (mark.encode() in path.read_bytes())
        except OSError:
            continue
    return found


def until(condition, patience_s=90):
    deadline = time.monotonic() + patience_s
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def test_both_simulators_agree_on_motion_and_geometry(prefix):
    solids = (
        Solid(Pose(1.6, 0.6, 0.5), 0.3, 0.2, 0.3, BLACK),
        Solid(Pose(1.5, 0.0, -0.3), 0.2, 0.3, 0.3, BLACK, bottom_m=0.25),
        cylinder((1.2, -0.3), 0.036, 0.3, BLACK),
    )
    walker = Walker(cylinder((2.2, -0.3), 0.24, 0.15, BLACK), (1.0, 0.5), 0.3)
    scene = Scene(solids, Material(0.3), start=Pose(0.1, -0.1, 0.05), movers=(walker,))
    rig = Rig.draw(2)
    builtin = BuiltinWorld(scene, rig)
    with closing(GazeboWorld(scene, rig)) as gazebo:
        for command in [Command(0.2, 0.0)] * 10 + [Command(0.1, 0.3)] * 8:
            theirs, ours = (world.step(command).frame.image for world in (gazebo, builtin))
    assert math.dist(gazebo.truth.pose, builtin.truth.pose) < 0.005
    for world, image in ((gazebo, theirs), (builtin, ours)):
        solid = Oracle(scene, rig).surfaces(world.exposure).solid
        shaded = image < np.median(image, axis=1, keepdims=True) / 2
        for index in range(4):
            mask = (solid == index).astype(np.uint8)
            near = cv2.dilate(mask, np.ones((7, 7))) > 0
            edge_px = (mask - cv2.erode(mask, np.ones((3, 3)))).sum()
            assert edge_px > 50
            assert (near & (shaded != (solid >= 0))).sum() / edge_px < 0.25  # pixels of shift


def test_gazebos_wall_stops_the_body_and_is_scored(prefix):
    scene = Scene((wall((0.2, -1), (0.2, 1), 1.0, Material()),), Material())
    with closing(GazeboWorld(scene, Rig())) as world:
        touches = [(world.step(Command(0.2, 0.0)), world.truth.contact)[1] for _ in range(25)]
    assert touches.index(True) in (12, 13)
    assert world.truth.pose.x_m < 0.15 < 0.2 < world.truth.odometry.x_m


def test_both_simulators_show_a_drop_a_rug_and_a_swinging_door_alike(prefix):
    def bright(*tint):
        return Material(0.3, tint=tint)

    hole = patch(Pose(0.8, 0.2, 0.3), 0.4, 0.3, bright(1, 0.1, 0.1))
    door = Door(wall((1.2, -0.5), (1.2, 0.0), 1.0, bright(0.1, 1, 0.1)), -1.0, 1.0)
    scene = Scene(
        tuple(drop(hole, 0.1, 1, hole.material)),
        Material(0.3),
        movers=(door,),
        rugs=(patch(Pose(0.6, -0.1), 0.3, 0.1, bright(0.1, 0.1, 1)),),
        holes=(hole,),
    )
    rig, masks = Rig(colour=True), []
    for kind in (GazeboWorld, BuiltinWorld):
        with closing(kind(scene, rig)) as world:
            colour = [world.step(Command(0.2, 0.0)) for _ in range(10)][-1].frame.colour
        masks.append(colour > 2.0 * np.median(colour, axis=2, keepdims=True))
    shared, either = (both.sum(axis=(0, 1)) for both in (masks[0] & masks[1], masks[0] | masks[1]))
    assert min(either) > 200
    assert min(shared / either) > 0.8


def test_turtlebot3s_own_robot_sees_its_own_world_where_we_say(prefix, unpacked):
    path = unpacked("turtlebot3_world")
    config = load_config(Path(__file__).parents[3] / "config" / "burger_cam_fisheye.yaml", [])
    model = path.parents[1] / "models" / "turtlebot3_burger_cam"
    venue = Venue(path, Pose(-1.7, 0.0), (0.5, 0.5), model=model)
    scene, rig = venue.scene("", 0, config.robot, False), venue.rig(Rig(), config.camera)
    with closing(GazeboWorld(scene, rig)) as world:
        image = [world.step(Command(0.2, 0.0)) for _ in range(4)][-1].frame.image
    assert world.truth.pose == pytest.approx((-1.66, 0.0, 0.0), abs=0.005)
    (range_m,), _ = Oracle(scene, rig).scan(world.exposure, np.zeros(1))
    assert range_m == pytest.approx(1.66 - 1.25 - 0.076, abs=0.01)  # to the first pillar
    assert rig.lens == read_calibration(Path(config.camera.calibration))  # which the stack is given
    top_row = rig.lens.project(np.array([0.0, (config.camera.height_m - 0.5) / range_m]))[1]
    assert np.abs(np.diff(image[:100, 160].astype(int))).argmax() + 0.5 == pytest.approx(
        top_row, abs=1.5
    )


def test_the_stack_drives_round_boxes_in_gazebo(prefix):
    outcome = run_trial(
        Trial("textured", "vistars", 0), Conditions(simulator="gazebo", harsh=False)
    )
    assert outcome.ending == "arrived"
    assert outcome.miss_m < 0.4


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_benchmark_leaves_nothing_behind(prefix, tmp_path, ending):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    words = ["bench", "--simulator", "gazebo", "--jobs", "2", "--out", tmp_path / "out"]
    command = [sys.executable, "-m", "ros2_vistars.cli.main", *words]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as bench:
        started = until(lambda: len(processes_with(f"HOME={scratch}")) == 2)
        bench.send_signal(ending)
    assert started
    assert until(lambda: not processes_with(f"TMPDIR={scratch}"), 30)
    assert not list(scratch.rglob("*.obj"))


def test_a_gazebo_that_cannot_render_says_so(prefix, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "/absent.json")
    with pytest.raises(SetupError, match=r"cannot render.*make gazebo"):
        GazeboWorld(Scene((), Material()), Rig())


def test_the_free_running_world_publishes_and_drives(prefix, tmp_path):
    scene = make_scene("movers", 0)
    world = write_world(replace(scene, light=replace(scene.light, shadows=True)), Rig(), tmp_path)
    variables = environment(prefix, tmp_path)

    def topic(*words):
        command = ["gz", "topic", "-t", *words]
        return subprocess.run(command, env=variables, capture_output=True, timeout=60).stdout

    def driven_m():
        topic(burger.COMMAND_TOPIC, "-m", "gz.msgs.Twist", "-p", "linear: {x: 0.15}")
        return float(re.findall(rb"x: (\S+)", topic(burger.TRUE_POSE_TOPIC, "-e", "-n", "1"))[0])

    command = ["gz", "sim", "-s", "-r", "--headless-rendering", world]
    with subprocess.Popen(command, env=variables, start_new_session=True) as server:
        try:
            assert b"width: 320" in topic(burger.IMAGE_TOPIC, "-e", "-n", "1")
            assert b"265.2" in topic(burger.CAMERA_INFO_TOPIC, "-e", "-n", "1")
            assert b"angular_velocity" in topic(burger.IMU_TOPIC, "-e", "-n", "1")
            assert until(lambda: driven_m() > 0.05, 20)
            assert b"base_footprint" in topic(burger.ODOMETRY_TOPIC, "-e", "-n", "1")
        finally:
            os.killpg(server.pid, signal.SIGKILL)
