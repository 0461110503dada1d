import csv
import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from recordings import START_S, BagMaker, approach, write_folder

from ros2_vistars.cli.main import main

PLUG_IN = """
import numpy as np
class Still:
    def dense(self, first, second): return np.zeros((*first.shape, 2))
class Flat:
    def dense(self, first, second): return np.zeros(first.shape)
class Broken:
    def dense(self, first, second): return 1 / 0
"""


@pytest.fixture(autouse=True)
def plug_in(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    monkeypatch.syspath_prepend(tmp_path)


def compare(recording, out, methods):
    return main(["compare", str(recording), "--out", str(out), "--methods", methods])


def summary(out):
    return {row["method"]: row for row in csv.DictReader((out / "summary.csv").read_text().split())}


def test_methods_are_scored_against_odometry_and_the_scan(tmp_path):
    bag = BagMaker().drive(approach(14))
    for index in range(14):
        ranges = np.full(360, np.inf, np.float32)
        ranges[0] = 0.4 - 0.01 * index + 0.032 + 0.04  # the lidar is behind the camera
        fields = (0.0, math.tau, math.tau / 360, 0.0, 0.0, 0.12, 3.5, ranges, ranges)
        bag._add("/scan", "sensor_msgs/msg/LaserScan", START_S + index / 10, *fields)
    out = tmp_path / "out"
    assert compare(bag.write(tmp_path / "bag"), out, "patch,reichardt,mine:Still") == 0
    usual, fly, still = summary(out).values()
    # One flat wall leaves heading in doubt, by more the noisier its flow is.
    assert float(usual["heading_error_deg"]) < 2 and float(fly["heading_error_deg"]) < 5
    assert float(still["heading_error_deg"]) == 180
    assert float(fly["ttc_error_percent"]) < 15 < float(still["ttc_error_percent"])
    assert float(fly["warp_error_grey"]) < float(still["warp_error_grey"]) / 2
    assert len((out / "frames.csv").read_text().split()) == 1 + 3 * 14
    assert "mine:Still" in "".join(ElementTree.parse(out / "plots.svg").getroot().itertext())
    run = json.loads((out / "run.json").read_text())
    assert run["versions"]["numpy"] == np.__version__ and "flow.passes" in run["settings"]


def test_pictures_get_what_needs_no_other_sensor(tmp_path, capsys):
    assert compare(write_folder(tmp_path / "in", approach(4)), tmp_path, "dis") == 0
    row = summary(tmp_path)["dis"]
    assert row["heading_error_deg"] == "" and float(row["coverage_percent"]) > 50
    assert "needs odometry" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("reichart", "barlow_levick"),
        ("absent:Flow", "cannot be loaded"),
        ("mine:Flat", "returned the shape"),
        ("mine:Broken", "ZeroDivisionError"),
    ],
)
def test_a_bad_method_is_named(tmp_path, capsys, method, words):
    assert compare(write_folder(tmp_path / "in", approach(3)), tmp_path, f"dis,{method}") == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert method in last and words in last and not (tmp_path / "summary.csv").exists()
