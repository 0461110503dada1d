import json
import math
from pathlib import Path

import numpy as np
import pytest

from ros2_vistars.cli.main import main
from ros2_vistars.core.errors import SettingError
from ros2_vistars.core.pose import Pose
from ros2_vistars.core.robot import RobotSettings
from ros2_vistars.evaluation.drives.venue import Venue
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.oracle import DROP, Oracle
from ros2_vistars.sim.rig import Rig

EXAMPLE = Path(__file__).parents[2] / "config" / "scene.yaml"
ITSELF = "<include><uri>a.sdf</uri></include>"
WALL = "things:\n  w: {kind: wall, from: [2, -1], to: [2, 1]}\n"


def shape(geometry, pose="0 0 0 0 0 0"):
    collision = f"<pose>{pose}</pose><geometry>{geometry}</geometry>"
    return f"<link name='l'><collision name='c'>{collision}</collision></link>"


def load(path, text=None, seed=0, **choices):
    if text is not None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return Venue(path, **choices).scene("", seed, RobotSettings(), False)


def test_an_old_sdf_world_loads_offline_with_its_floor_at_zero(tmp_path, caplog):
    model = tmp_path / "models" / "wedge"
    model.mkdir(parents=True)
    (model / "wedge.obj").write_text("v 0 -9 0\nv 0 9 0\nv 10 0 10\nf 1 2 3\n")
    mesh = "<mesh><uri>model://wedge/wedge.obj</uri><scale>.1 .1 .1</scale></mesh>"
    (model / "model.sdf").write_text(f"<sdf><model name='w'>{shape(mesh)}</model></sdf>")
    world = f"""
    <?xml version="1.0"?><sdf><world name="w"><!-- a -- b --><gz:policies/>
    <include><uri>https://fuel.gazebosim.org/1.0/OpenRobotics/models/Ground Plane</uri></include>
    <include><uri>https://fuel.gazebosim.org/1.0/someone/models/Absent</uri></include>
    <model name="deck">{shape("<box><size>8 8 0.5</size></box>", "0 0 0.25 0 0 0")}</model>
    <model name="outer"><pose degrees="true">0 2 0.5 0 0 90</pose>
      <include><uri>model://wedge</uri><pose>1 0 0 0 0 0</pose></include></model>
    <model name="post"><pose relative_to="outer">-2 -2 0 0 0 0</pose>
      {shape("<cylinder><radius>0.2</radius><length>1</length></cylinder>")}</model>
    <model name="shelf">{shape("<box><size>1 1 0.1</size></box>", "-2 0 0.8 0 0 0")}</model>
    </world></sdf>"""
    scene = load(tmp_path / "worlds" / "old.world", world, start=Pose(), goal_m=(3.0, 0.0))
    range_m, what = Oracle(scene, Rig()).ranges_m(Pose(), 0.0, np.array([0, math.pi / 2, math.pi]))
    np.testing.assert_allclose(range_m, [1.8, 3.012, 4.0], atol=0.015)
    assert (what == DROP).tolist() == [False, False, True]
    assert "Absent" in caplog.text
    assert "Ground" not in caplog.text
    assert "://" not in scene.sdf
    assert 3.05 < scene.shortest_m < 3.3
    with pytest.raises(SettingError, match="try --start"):
        load(tmp_path / "worlds" / "old.world", start=Pose(1.75, 0.0))


@pytest.mark.parametrize("name", ["small_house", "turtlebot3_world"])
def test_errands_drawn_in_published_worlds_are_long_and_start_clear(name, unpacked):
    path = unpacked(name)
    scenes = [load(path, seed=seed) for seed in range(2)]
    assert scenes[0].start != scenes[1].start
    for scene in scenes:
        assert 4 <= scene.shortest_m <= 15
        assert scene.shortest_m > 0.97 * scene.start.distance_m(*scene.goal_m)
        assert Body(scene, Rig.mount).clearance_m(scene.start, 0.0) > 0.2


def test_the_shortest_way_goes_round_a_wall_and_a_shut_scene_is_known(tmp_path):
    scene = load(tmp_path / "wall.yaml", WALL + "goal: [4, 0]")
    assert scene.shortest_m == pytest.approx(2 * math.hypot(2, 1.2), rel=0.03)
    cell = "things:\n  cell: {kind: room, from: [-1, -1], to: [1, 1]}"
    assert load(tmp_path / "cell.yaml", cell, goal_m=(3.0, 0.0)).shut


def test_bench_drives_the_example_scene_from_a_given_start(tmp_path):
    words = ["--world", str(EXAMPLE), "--start", "-.5,-1.5,0", "--goal", "0.5,-1.5"]
    fixed = ["--drivers", "blind", "--drives", "1", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["bench", *words, *fixed]) == 0
    (drive,) = json.loads((tmp_path / "results.json").read_text())["drives"]
    assert (drive["suite"], drive["ending"]) == ("scene", "arrived")
    assert drive["time_ratio"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", WALL + "gaol: [1, 1]", "line 3.*did you mean goal"),
        ("a.yaml", WALL + "goal: [1, nan]", "line 3: goal is"),
        ("a.yaml", WALL.replace("wall", "pond"), "use one of room"),
        ("a.yaml", WALL.replace("to:", "till:"), "has no `to`"),
        ("a.yaml", "things:\n- {kind: box}", "under a name of its own"),
        ("a.yaml", "", "under a name of its own"),
        ("a.sdf", "<sdf><world>", "not SDF"),
        ("a.sdf", "<sdf><model/></sdf>", "no <world>"),
        ("a.sdf", "<sdf><world/></sdf>", "no floor"),
        ("a.sdf", "<sdf><world><model><pose>1 2</pose></model></world></sdf>", "<pose>1 2<"),
        ("a.sdf", f"<sdf><world><model>{shape('<heightmap/>')}</model></world></sdf>", "heightmap"),
        ("a.sdf", f"<sdf><world>{ITSELF}</world><model>{ITSELF}</model></sdf>", "includes itself"),
        ("a.urdf", "", "give a .sdf"),
    ],
)
def test_a_faulty_world_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(SettingError, match=cause):
        load(tmp_path / name, text)
