import math

import pytest
from recordings import START_S, BagMaker, approach

from ros2_vistars.core.camera import Mount
from ros2_vistars.core.faults import FaultKind
from ros2_vistars.core.pose import Pose
from ros2_vistars.io.config_file import load_config
from ros2_vistars.io.recording import open_recording
from ros2_vistars.io.tf_tree import TfTree
from ros2_vistars.stages.ingest.stage import IngestStage

OPTICAL = (-math.pi / 2, 0.0, -math.pi / 2)
ZERO = (0.0, 0.0, 0.0)
MOUNT = Mount(0.16, 0.07, 0.2, 0.05, -0.1)


def robot(maker, rpy=(0.05, 0.2, -0.1), prefix=""):
    links = (
        ("base_footprint", "base_link", (0.0, 0.0, 0.01), ZERO),
        ("base_link", "camera_link", (0.07, 0.0, 0.15), rpy),
        ("camera_link", "camera_optical", ZERO, OPTICAL),
    )
    return [
        maker.tf(0, prefix + a, prefix + b, *place, topic="/tf_static") for a, b, *place in links
    ]


def tree_of(*messages):
    tree = TfTree()
    for message in messages:
        tree.add(message)
    return tree


def test_poses_chain_either_way_and_across_branches():
    tf = BagMaker().tf
    tree = tree_of(
        tf(0, "/map", "odom", (1.0, 0.0, 0.0), (0.0, 0.0, math.pi / 2)),
        tf(0, "odom", "base", (2.0, 0.0, 0.0)),
        tf(0, "map", "dock", (0.0, 5.0, 0.0)),
        tf(0, "a", "b", ZERO),
        tf(0, "b", "a", ZERO),
        tf(0, "map", "nowhere", (math.nan, 0.0, 0.0)),
    )
    assert tree.pose("map", "base") == pytest.approx(Pose(1, 2, math.pi / 2))
    assert tree.pose("base", "dock") == pytest.approx(Pose(3, 1, -math.pi / 2))
    assert tree.pose("odom", "/odom") == Pose() and tree.parent("odom") == "map"
    assert [tree.pose("map", other) for other in ("a", "nowhere", "unknown")] == [None] * 3


@pytest.mark.parametrize("frame", ["two/camera_optical", "two/camera_link"])
def test_the_mount_is_found_once_its_links_have_come(frame):
    maker = BagMaker()
    tree = tree_of(*robot(maker, ZERO, "one/"))
    assert tree.camera_mount(frame) is None
    placed = [maker.tf(0, "odom", f"{n}/base_footprint", (3.0, 0.0, 0.0)) for n in ("one", "two")]
    for message in (*placed, *robot(maker, prefix="two/")):
        tree.add(message)
    assert tree.camera_mount(frame) == pytest.approx(MOUNT)
    for pitch_rad, expected_rad in ((0.201, 0.2), (0.3, 0.3)):
        tree.add(robot(maker, (0.05, pitch_rad, -0.1), "two/")[1])
        assert tree.camera_mount(frame).pitch_rad == expected_rad


def test_a_placeholder_of_zeros_is_no_mount(caplog):
    assert tree_of(BagMaker().tf(0, "base_link", "camera", ZERO)).camera_mount("camera") is None
    assert "on the floor" in caplog.text


def views(path, *settings):
    config = load_config(None, ["camera.hfov_deg=60", *settings])
    with open_recording(path, config) as recording:
        return list(map(IngestStage(config.camera).step, recording))


def bag(path, ros1=False, **mounted):
    maker = BagMaker(ros1)
    for index, frame in enumerate(approach(5)):
        maker.image(START_S + index / 10, frame)
        maker.tf(START_S + index / 10, "odom", "base_footprint", (index / 100, 0.0, 0.0))
        maker.tf(START_S + index / 10, "base_link", "wheel", ZERO, (0.0, index, 0.0))
        maker.arrival_s += 0.1
    robot(maker, **mounted)
    return maker.write(path)


@pytest.mark.parametrize("ros1", [False, True])
def test_a_bag_gives_its_mount_and_odometry_unless_the_config_has_a_mount(tmp_path, ros1):
    path = bag(tmp_path / ("a.bag" if ros1 else "a"), ros1)
    found = views(path)
    assert found[0].camera.mount == pytest.approx(MOUNT) and not found[-1].fault
    assert [view.pose.x_m for view in found] == pytest.approx([0, 0.01, 0.02, 0.03, 0.04])
    for setting in ("camera.height_m=0.1", "camera.pitch_rad=0.1", "camera.mount_from_tf=false"):
        assert views(path, setting)[0].camera.mount.height_m == 0.1


def test_an_inverted_camera_is_righted_and_a_backward_one_is_a_fault(tmp_path):
    camera = views(bag(tmp_path / "a", rpy=(math.pi, 0.2, 0.0)))[0].camera
    assert camera.upside_down and camera.mount[2:] == pytest.approx((0.2, 0, 0), abs=1e-3)
    assert (
        views(bag(tmp_path / "b", rpy=(0.0, 0.0, math.pi)))[0].fault.kind is FaultKind.UNFIT_MOUNT
    )
