import tarfile
import zipfile
from dataclasses import replace

import pytest

from ros2_vistars.core.errors import RecordingError, SettingError
from ros2_vistars.sim.body import Body
from ros2_vistars.sim.hazards import HAZARDS
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import SUITES, make_scene, seconds_in_view
from ros2_vistars.sim.ways import has_way, straight_drive

WORLD = """<sdf><world>
<model name="c"><pose frame=''>-2 {y} 0 0 0 0</pose><link><collision><geometry>
<cylinder><radius>0.075</radius><length>1</length></cylinder></geometry></collision></link></model>
<state><model name="c"><pose>9 9 9 0 0 0</pose></model></state></world></sdf>"""


@pytest.mark.parametrize("suite", [s for s in SUITES if s not in ("barn", "wander", *HAZARDS)])
def test_scenes_are_seeded_solvable_and_in_the_way(suite):
    scenes = [make_scene(suite, seed) for seed in range(12)]
    assert scenes[3] == make_scene(suite, 3)
    assert len({scene.solids for scene in scenes}) == 12
    for scene in scenes:
        assert scene.start.distance_m(*scene.goal_m) == 5
        assert has_way(scene, 0.4) != scene.shut
        assert has_way(scene, 0.05) != scene.shut
        assert straight_drive(scene)[1]


@pytest.mark.parametrize("suite", HAZARDS)
def test_hazards_start_clear_and_have_a_way_unless_shut(suite):
    for seed in range(8):
        mild, harsh = make_scene(suite, seed), make_scene(suite, seed, harsh=True)
        assert Body(mild, Rig.mount).clearance_m(mild.start, 0.0) > 0.1
        ended = replace(mild, solids=mild.solids_at(100.0), movers=())
        assert has_way(ended, 0.45) != mild.shut
        assert [o.tolist() for o in harsh.outlines()] == [o.tolist() for o in mild.outlines()]


def test_the_door_is_as_narrow_as_it_says():
    assert not any(has_way(make_scene("door", seed), 0.5) for seed in range(6))


def test_movers_are_seen_for_two_seconds_and_some_cross():
    scenes = [make_scene("movers", seed) for seed in range(16)]
    assert min(map(seconds_in_view, scenes)) >= 2
    movers = [scene.movers[0] for scene in scenes]
    assert all(0.1 <= mover.speed_m_s <= 0.3 for mover in movers)
    assert 3 <= sum(abs(mover.end_m[1]) > 2 for mover in movers) <= 13


def test_wandering_starts_in_the_clear():
    for scene in (make_scene("wander", seed) for seed in range(6)):
        assert scene.goal_m is None
        assert Body(scene, Rig.mount).clearance_m(scene.start, 0.0) > 0.3


def test_upstreams_barn_worlds_load_half_textured(data):
    scenes = [make_scene("barn", seed, data / "worlds" / "barn") for seed in range(6)]
    assert [s.solids[-1].material.pattern == "plain" for s in scenes] == [False, True] * 3
    assert len({tuple(solid.pose for solid in s.solids) for s in scenes}) == 6
    for scene in scenes:
        assert {(s.length_m, s.top_m) for s in scene.solids if s.round} == {(0.15, 0.5)}
        assert has_way(scene, 0.35)


def test_a_barn_folder_and_its_archives_agree(tmp_path):
    folder = tmp_path / "worlds"
    folder.mkdir()
    (folder / "._world_2.world").write_bytes(b"\0macOS")
    with (
        tarfile.open(tmp_path / "w.tgz", "w:gz") as tar,
        zipfile.ZipFile(tmp_path / "w.zip", "w") as z,
    ):
        for y in (10, 2):
            (folder / f"world_{y}.world").write_text(WORLD.format(y=y))
            z.write(folder / f"world_{y}.world")
        tar.add(folder)
    for source in (folder, tmp_path / "w.tgz", tmp_path / "w.zip"):
        assert [make_scene("barn", seed, source).solids[-1].pose.y_m for seed in (0, 1)] == [2, 10]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("absent", None, "cannot read"),
        ("worlds.tar.xz", "junk", "cannot read"),
        ("a.world", WORLD[:90], "damaged"),
        ("b.world", "<sdf/>", "not a field of cylinders"),
        ("c.world", WORLD.format(y="nan"), "not a field of cylinders"),
        (".", None, "no .world file"),
    ],
)
def test_bad_barn_files_are_named(tmp_path, name, text, cause):
    if text:
        (tmp_path / name).write_text(text)
    with pytest.raises(RecordingError, match=cause):
        make_scene("barn", 0, tmp_path / name)


def test_barn_with_no_worlds_says_what_to_give(monkeypatch):
    monkeypatch.delenv("VISTARS_DATA", raising=False)
    with pytest.raises(SettingError, match="--barn"):
        make_scene("barn", 0)
