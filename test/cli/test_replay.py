import csv
import os
import resource
import signal

import numpy as np
import pytest
from recordings import BagMaker, approach, write_folder

from ros2_vistars.cli.main import main

HEADER = (
    "frame,t_s,heading_azimuth_rad,heading_elevation_rad,rotation_x_rad_s,rotation_y_rad_s,"
    "rotation_z_rad_s,ttc_s,familiarity,route_progress,linear_m_s,angular_rad_s,state,"
    "nearest_mover_m"
)


def replay(recording, out, *options):
    return main(["replay", str(recording), "--out", str(out), *options])


def rows(out):
    with (out / "steps.csv").open() as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return BagMaker().drive(approach(12)).write(tmp_path_factory.mktemp("bags") / "drive")


def test_a_bag_gives_the_same_bytes_twice(bag, tmp_path):
    (tmp_path / "a").mkdir()
    assert replay(bag, tmp_path / "a", "--maps") == replay(bag, tmp_path / "b", "--maps") == 0
    first = contents(tmp_path / "a")
    assert set(first) == {"steps.csv", "maps.npz", "report.html"}
    assert first == contents(tmp_path / "b")
    assert first["steps.csv"].decode().splitlines()[0] == HEADER
    steps = rows(tmp_path / "a")
    assert [(int(row["frame"]), float(row["t_s"])) for row in steps] == [
        (index, index / 10) for index in range(12)
    ]
    assert steps[1]["state"] == "driving" and steps[1]["linear_m_s"]
    assert steps[0]["ttc_s"] == steps[1]["familiarity"] == steps[1]["route_progress"] == ""


def test_a_wall_ahead_with_no_odometry(tmp_path):
    folder = write_folder(tmp_path / "wall", approach(10, ttc_s=4.0, size=(640, 480)))
    assert replay(folder, tmp_path, "--fps", "10", "--maps", "--no-report") == 0
    assert not (tmp_path / "report.html").exists()
    assert float(rows(tmp_path)[-1]["ttc_s"]) == pytest.approx(3.1, rel=0.1)
    with np.load(tmp_path / "maps.npz") as maps:
        expansion, cell_xy = maps["expansion"], maps["cell_xy"]
    assert expansion.shape == (10, *cell_xy.shape[:2]) and np.isnan(expansion[0]).all()
    assert np.nanmedian(expansion[-1]) == pytest.approx(1 / 3.1, rel=0.1)
    assert cell_xy.mean(axis=(0, 1)) == pytest.approx([319.5, 239.5], abs=1)
    assert (cell_xy[0, 0] < 32).all() and (cell_xy[-1, -1] > (608, 448)).all()


def test_the_models_activity_is_saved(tmp_path):
    folder, route = write_folder(tmp_path / "in", approach(8, ttc_s=3.0)), str(tmp_path / "r.npz")
    assert main(["teach", str(folder), "--route", route]) == 0
    assert replay(folder, tmp_path, "--route", route, "--activity", "--no-report") == 0
    with np.load(tmp_path / "activity.npz") as saved:
        by_azimuth = saved["mstd_activity"].sum(axis=1)
        assert len(by_azimuth) == 8 and by_azimuth[-1].sum() == pytest.approx(1, abs=1e-3)
        assert abs(saved["mstd_azimuth_rad"][by_azimuth[-1].argmax()]) < 0.15
        assert saved["burst_frame"][-1] == 7 and saved["kc_kind"].shape == saved["kc_time_ms"].shape
        assert len(saved["kc_kind"]) == len(saved["burst_frame"]) and saved["kc_kind"].mean() > 1


def test_wandering_starts_again_after_a_long_blackout(tmp_path, capsys):
    seen = approach(8, ttc_s=40)
    folder = write_folder(tmp_path / "dark", [*seen[:3], *[seen[0] * 0] * 20, *seen[3:]])
    assert replay(folder, tmp_path, "--fps", "5", "--no-report") == 0
    steps = rows(tmp_path)
    assert (steps[20]["state"], steps[20]["linear_m_s"]) == ("blind", "")
    assert steps[-1]["state"] == "driving"
    assert "20 could not be driven on (blind" in capsys.readouterr().out


def test_earlier_results_go_only_when_asked(bag, tmp_path, capsys):
    assert replay(bag, tmp_path, "--maps") == 0
    before = contents(tmp_path)
    assert replay(bag, tmp_path) == 1 and "--force" in capsys.readouterr().err
    assert replay(tmp_path / "gone", tmp_path, "--force") == 1
    assert contents(tmp_path) == before
    assert replay(bag, tmp_path, "--force", "--no-report") == 0
    assert set(contents(tmp_path)) == {"steps.csv"}


def test_a_full_disk_leaves_every_earlier_result(bag, tmp_path, capsys):
    assert replay(bag, tmp_path, "--set", "camera.hfov_deg=80") == 0
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))  # room for the table alone
    try:
        assert replay(bag, tmp_path, "--force") == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"cannot write {tmp_path}" in capsys.readouterr().err and contents(tmp_path) == before


def test_a_signal_leaves_no_draft(bag, tmp_path, monkeypatch):
    def killed(frames, _):
        yield next(iter(frames))
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr("ros2_vistars.cli.replay.progress", killed)
    with pytest.raises(SystemExit, match="143"):
        replay(bag, tmp_path, "--maps")
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("case", "state", "first"),
    [("stamps_stand_still", "fault", 2), ("yuyv_called_uyvy", "blind", 0)],
)
def test_a_faulty_driver_is_never_driven_on(data, tmp_path, case, state, first):
    assert replay(data / "cases" / case, tmp_path, "--no-report") == 0
    steps = rows(tmp_path)[first:]
    assert {row["state"] for row in steps} == {state}
    assert not any(float(row["linear_m_s"] or 0) for row in steps)


@pytest.mark.parametrize("wild", [1e3, 1e7, -1e30, 1e300])
@pytest.mark.parametrize("at", [0, 3])
def test_a_wild_number_in_a_bag_is_survived(tmp_path, capsys, wild, at):
    maker = BagMaker().drive(approach(6))
    odometry, gyro, info = (
        [message for topic, _, message in maker.messages if topic.endswith(name)]
        for name in ("odom", "imu", "info")
    )
    odometry[at].pose.pose.position.y = gyro[at + 2].angular_velocity.z = wild
    info[at].k[0] = info[at + 1].d[0] = wild
    assert replay(maker.write(tmp_path / "bag"), tmp_path / "out") == 0
    assert len(rows(tmp_path / "out")) == 6
    assert "absurdly large" in capsys.readouterr().err


def test_a_change_of_size_replays_but_has_no_one_grid(tmp_path, capsys):
    folder = write_folder(tmp_path / "in", approach(3) + approach(3, size=(320, 200)))
    assert replay(folder, tmp_path / "out", "--maps") == 1
    assert "changes at frame 3" in capsys.readouterr().err and not contents(tmp_path / "out")
    assert replay(folder, tmp_path / "out") == 0 and len(rows(tmp_path / "out")) == 6


def test_real_footage_goes_to_a_new_folder(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["replay", str(data / "ttc/kitti_approach"), "--fps", "10"]) == 0
    assert "camera.yaml" in capsys.readouterr().err
    steps = rows(tmp_path / "results/kitti_approach")
    assert len(steps) == 28 and sum(bool(row["ttc_s"]) for row in steps) > 20
    assert np.median([abs(float(row["heading_azimuth_rad"])) for row in steps[1:]]) < 0.05
