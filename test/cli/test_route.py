import json
from xml.etree import ElementTree

from routes import network

from ros2_vistars.cli.main import main
from ros2_vistars.io.route_file import read_route, write_route


def test_a_network_is_listed_drawn_and_edited(tmp_path, capsys):
    file, drawing = tmp_path / "flat.npz", tmp_path / "flat.svg"
    write_route(file, network())
    assert main(["route", str(file), "--rename", "desk", "büro"]) == 0
    capsys.readouterr()
    assert main(["info", str(file), "--json", "--out", str(drawing)]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert [route["joins"] for route in facts["routes"]] == [[2], [1]]
    assert [(place["name"], place["route"]) for place in facts["places"]] == [("büro", 2)]
    assert "büro" in [text.text for text in ElementTree.parse(drawing).iterfind("{*}text")]
    assert main(["info", str(file)]) == 0 and "joins route 2" in capsys.readouterr().out

    before = file.read_bytes()
    assert main(["route", str(file), "--remove-route", "2"]) == 1
    assert main(["route", str(file), "--remove-place", "buro"]) == 1
    assert "did you mean büro" in capsys.readouterr().err and file.read_bytes() == before
    assert main(["route", str(file), "--remove-place", "büro"]) == 0
    assert main(["route", str(file), "--remove-route", "2"]) == 0
    assert len(read_route(file).routes) == 1
