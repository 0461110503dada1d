import json

import numpy as np
import pytest

from ros2_vistars.cli.main import main


def bench(out, *words):
    fixed = ["--drivers", "blind", "--jobs", "1", "--drives", "2", "--out", str(out)]
    return main(["bench", "legs", *fixed, *words])


def results(out):
    return json.loads((out / "results.json").read_text())


def test_workers_and_a_resumed_run_give_the_same_drives(tmp_path, capsys):
    assert bench(tmp_path / "whole", "--jobs", "2") == 0
    assert "0/2 (0-66 %)" in capsys.readouterr().out
    bench(tmp_path / "parts", "--drives", "1")
    ledger = tmp_path / "parts" / "drives.jsonl"
    ledger.write_text(ledger.read_text() + '{"suite": "legs", "dri')
    assert bench(tmp_path / "parts") == 0
    assert len(ledger.read_text().splitlines()) == 3
    whole, parts = results(tmp_path / "whole"), results(tmp_path / "parts")
    assert whole["drives"] == parts["drives"]
    assert [drive["seed"] for drive in whole["drives"]] == [10000, 10001]
    assert whole["settings"]["steering.speed_m_s"] == 0.2
    assert whole["versions"]["numba"]
    for name in ("drives.csv", "trajectories.csv"):
        assert (tmp_path / "whole" / name).read_text() == (tmp_path / "parts" / name).read_text()
    table = np.genfromtxt(tmp_path / "parts/trajectories.csv", delimiter=",", names=True)
    path, drive = table[table["seed"] == 10000], whole["drives"][0]
    length_m = np.hypot(np.diff(path["x_m"]), np.diff(path["y_m"])).sum()
    assert (length_m, path["t_s"][-1]) == pytest.approx(
        (drive["distance_m"], drive["time_s"]), abs=0.02
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--set", "steering.speed_m_s=0.19"], "speed_m_s was 0.2"), (["--no-flaws"], "flaws was")],
)
def test_drives_under_other_conditions_are_never_mixed(tmp_path, capsys, words, cause):
    bench(tmp_path, "--drives", "1")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert bench(tmp_path, *words) == 1
    assert cause in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert bench(tmp_path, *words, "--force", "--drives", "1", "--first-seed", "7") == 0
    assert [drive["seed"] for drive in results(tmp_path)["drives"]] == [7]


@pytest.mark.parametrize("name", ["results.json", "drives.jsonl"])
@pytest.mark.parametrize("text", ["mine", "mine\n"])
def test_anothers_file_is_left_alone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert bench(tmp_path) == 1
    assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["leg"], "use one of textured"),
        (["barn", "--barn", "nowhere"], "BARN"),
        (["--simulator", "gazebo"], "make gazebo"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(tmp_path, capsys, monkeypatch, words, fix):
    monkeypatch.setenv("VISTARS_GAZEBO", str(tmp_path))
    assert main(["bench", *words, "--out", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert fix in line
    assert not (tmp_path / "out").exists()


def test_an_ablation_drives_with_and_without_a_part(tmp_path, capsys):
    words = ["ablation", "sudden", "--drivers", "no-brake", "--goal", "0.4,0", "--drives", "1"]
    assert main(["bench", *words, "--jobs", "1", "--out", str(tmp_path)]) == 0
    assert "looming.brake=false" in capsys.readouterr().out
    rows = (tmp_path / "ablation.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["driver", "vistars", "no-brake"]
