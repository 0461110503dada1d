import csv
import json
import os
import signal

import numpy as np
import pytest
from recordings import BagMaker, approach, write_folder

from ros2_vistars.cli import teach
from ros2_vistars.cli.main import main
from ros2_vistars.io.route_file import read_route


def vistars(*words):
    return main([str(word) for word in words])


def replayed(recording, route, out):
    assert vistars("replay", recording, "--route", route, "--out", out, "--no-report") == 0
    with (out / "steps.csv").open() as file:
        rows = list(csv.DictReader(file))
    return np.array([float(row["route_progress"] or "nan") for row in rows]), rows


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "frames", approach(20, ttc_s=3.0))


def test_a_bag_is_taught_described_and_replayed(tmp_path, capsys):
    bag, route = BagMaker().drive(approach(80, 15.0)).write(tmp_path / "drive"), tmp_path / "r.npz"
    assert vistars("teach", bag, "--route", route) == 0
    capsys.readouterr()
    assert vistars("info", route, "--json") == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["length_m"] == pytest.approx(0.79, abs=0.02) and facts["width"] == 160
    assert facts["file_bytes"] == route.stat().st_size and facts["bland"] == []
    assert vistars("info", route) == 0 and "memory used" in capsys.readouterr().out
    progress, rows = replayed(bag, route, tmp_path / "out")
    assert np.abs(progress - np.linspace(0, 1, 80))[5:].max() < 0.15
    assert rows[20]["state"] == "repeating" and float(rows[20]["familiarity"]) > 0.2


def test_real_event_counts_are_joined_part_way_and_others_are_lost(data, tmp_path):
    with np.load(data / "routes/indoor_events/frames.npz") as stored:
        taught, query = stored["reference"][:200], stored["query"]
    route = tmp_path / "route.npz"
    assert vistars("teach", write_folder(tmp_path / "taught", taught), "--route", route) == 0
    frames = np.arange(90, 200, 2)
    progress, rows = replayed(
        write_folder(tmp_path / "query", query[frames]), route, tmp_path / "a"
    )
    assert np.mean(np.abs(199 * progress - (frames - 4)) <= 9) > 0.85
    assert rows[20]["state"] == "repeating"
    with np.load(data / "routes/office_events/test001_part0.npz") as stored:
        office = write_folder(tmp_path / "office", stored["frames"][200:800:10])
    progress, rows = replayed(office, route, tmp_path / "b")
    assert np.isnan(progress).mean() > 0.98 and rows[-1]["state"] != "repeating"


def test_an_earlier_route_is_replaced_only_when_asked(folder, tmp_path, capsys):
    route = tmp_path / "route.npz"
    route.write_text("mine")
    assert vistars("teach", folder, "--route", route) == 1
    assert "--force" in capsys.readouterr().err and route.read_text() == "mine"
    assert vistars("teach", folder, "--route", route, "--force") == 0
    assert read_route(route).compartments == 20
    assert vistars("teach", folder, "--route", route, "--add") == 0
    assert [len(each.outward) for each in read_route(route).routes] == [20, 20]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_what_was_learnt(folder, tmp_path, monkeypatch, ending):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # in case the tests run under nohup

    def interrupted(frames, _):
        for index, frame in enumerate(frames):
            if index == 7:
                os.kill(os.getpid(), ending)
            yield frame

    monkeypatch.setattr(teach, "progress", interrupted)
    assert vistars("teach", folder, "--route", tmp_path / "route.npz") == 128 + ending
    assert read_route(tmp_path / "route.npz").compartments == 8


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("odometry_starts_late", "19 of 50 frames (38%) were left out of the route, because they"),
        ("odometry_ends_early", "(56%) were left out of the route, because odometry stops"),
        ("clocks_apart", "100.0 s ahead of the camera's; put both on one clock"),
    ],
)
def test_what_odometry_leaves_out_is_told(data, tmp_path, capsys, case, words):
    options = ("--config", data / "footage/low_wall/config.yaml", "--route", tmp_path / "r.npz")
    assert vistars("teach", data / "cases" / case, *options) == 0
    assert words in capsys.readouterr().err


def test_odometry_that_disagrees_with_the_picture_is_told(tmp_path, capsys):
    bag = BagMaker().drive(approach(30, 8.0)[::-1]).write(tmp_path / "drive")
    assert vistars("teach", bag, "--route", tmp_path / "r.npz") == 0
    assert "forward while the picture goes backward" in capsys.readouterr().err


def test_a_bad_route_is_one_line_and_no_results(folder, tmp_path, capsys):
    route, out = tmp_path / "route.npz", tmp_path / "out"
    assert vistars("replay", folder, "--route", route, "--out", out) == vistars("info", route) == 1
    assert capsys.readouterr().err.count("there is no route file") == 2 and not out.exists()
    assert vistars("teach", folder, "--route", route) == 0
    narrow = ("--set", "camera.hfov_deg=20")
    assert vistars("replay", folder, "--route", route, "--out", out, *narrow) == 1
    assert "route.npz saw" in capsys.readouterr().err and not (out / "steps.csv").exists()


def test_more_frames_than_a_route_holds_are_refused_at_once(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(teach, "MOST_COMPARTMENTS", 19)
    assert vistars("teach", folder, "--route", tmp_path / "route.npz") == 1
    assert "has 20 frames" in capsys.readouterr().err and not (tmp_path / "route.npz").exists()
