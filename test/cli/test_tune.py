import re

import numpy as np
from recordings import approach, write_folder

from ros2_vistars.cli.main import main
from ros2_vistars.io.config_file import load_config


def test_a_poor_start_is_mended_and_written_as_a_config(tmp_path, capsys):
    out, frames = tmp_path / "fly.yaml", write_folder(tmp_path / "in", approach(6))
    poor = ["--set", "flow.passes=1", "--set", "camera.height_m=0.17"]
    words = ["tune", str(frames), "--method", "barlow_levick", "--trials", "25", "--out", str(out)]
    assert main([*words, *poor]) == 0
    textbook, starting, tuned = map(float, re.findall(r"([\d.]+) px", capsys.readouterr().out))
    assert tuned < 0.75 * textbook and tuned < starting
    config = load_config(out)
    assert (config.flow.method, config.camera.height_m) == ("barlow_levick", 0.17)
    assert main(words) == 1 and "--force" in capsys.readouterr().err


def test_blank_footage_is_refused(tmp_path, capsys):
    frames = write_folder(
        tmp_path / "in", [np.full((120, 160), 90 + i, np.uint8) for i in range(8)]
    )
    assert main(["tune", str(frames), "--out", str(tmp_path / "fly.yaml")]) == 1
    assert "is blank" in capsys.readouterr().err


def test_black_footage_is_refused(tmp_path, capsys):
    frames = write_folder(tmp_path / "in", [np.zeros((120, 160), np.uint8)] * 8)
    assert main(["tune", str(frames), "--out", str(tmp_path / "fly.yaml")]) == 1
    assert "0 usable frames" in capsys.readouterr().err
