import csv
import re
import sys
from pathlib import Path

import pytest
from recordings import approach, write_folder

from ros2_vistars.cli.main import main
from ros2_vistars.config import Config
from ros2_vistars.core.records import Frame, Order, Sensed
from ros2_vistars.pipeline import WIRING, Pipeline

MANUAL = (Path(__file__).parents[1] / "docs/plugins.md").read_text()
FAULTY = """
class Lost:
    takes, gives = "veiw", "nothing"
    def step(self, view): pass
class Unlucky:
    takes, gives = "view", "nothing"
    def step(self, view): open("/no/such/file")
class Idle: pass
"""


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(re.search(r"```python.*?\n(.*?)```", MANUAL, re.DOTALL)[1])
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "unloadable.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    yield
    sys.modules.pop("mine", None)


def last_step(**stages):
    settings = {f"stages.{name}": path for name, path in stages.items()}
    pipeline = Pipeline(Config().updated({"camera.hfov_deg": 60, **settings}))
    frames = (Frame(index / 10, image[:, 30:]) for index, image in enumerate(approach(4)))
    return [pipeline.step(Sensed(frame), Order()) for frame in frames][-1]


def test_every_stage_has_its_setting():
    assert [name for name, _ in Config().stages.specs()] == [*(w.name for w in WIRING), "extra"]


def test_the_manuals_stages_replace_add_and_change():
    usual = last_step()
    assert abs(usual.motion.azimuth_rad) > 0.01 and not usual.extras
    assert last_step(heading="mine:MyHeading").motion.azimuth_rad == usual.motion.azimuth_rad / 2
    brightness = last_step(extra="mine:Negative, mine:Brightness").extras["brightness"]
    assert brightness == pytest.approx(255 - usual.view.image.mean())


def test_the_manuals_driver_is_benchmarked(tmp_path):
    words = ["--drivers", "mine:Straight", "--drives", "1", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["bench", "legs", *words]) == 0
    (drive,) = csv.DictReader((tmp_path / "drives.csv").read_text().splitlines())
    assert drive["driver"] == "mine:Straight" and float(drive["distance_m"]) > 0.5


@pytest.mark.parametrize(
    ("setting", "words", "traced"),
    [
        ("extra=faulty:Lost", "takes 'veiw', which no earlier stage gives", False),
        ("heading=faulty:Idle", "has no `step`", False),
        ("heading=absent:Heading", "cannot be loaded", False),
        ("heading=Heading", "module:Class", False),
        ("heading=unloadable:Heading", 'unloadable.py", line 1', True),
        ("extra=faulty:Unlucky", 'faulty.py", line 7', True),
    ],
)
def test_a_faulty_plugin_is_named_or_traced(tmp_path, capsys, setting, words, traced):
    command = ["replay", str(write_folder(tmp_path / "in", approach(2))), "--out", str(tmp_path)]
    assert main([*command, "--set", f"stages.{setting}"]) == 1
    error = capsys.readouterr().err
    assert words in error and ("Traceback" in error) == traced


def test_debug_traces_any_error(tmp_path, capsys):
    assert main(["info", str(tmp_path / "gone"), "--debug"]) == 1
    assert "Traceback" in capsys.readouterr().err
