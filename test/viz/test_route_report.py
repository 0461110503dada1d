import json
import re
from xml.etree import ElementTree

import numpy as np
from routes import taught, world_and_driver
from viz.test_report import browser, go_to, pictures, show  # noqa: F401

from ros2_vistars.evaluation.routes.trials import repeat
from ros2_vistars.viz.mushroom_plot import Panel, mbon_figure
from ros2_vistars.viz.report import Report


def test_the_report_shows_both_paths_familiarity_and_spikes(show):  # noqa: F811
    lesson, report = taught(), Report("A repeat")
    world, driver = world_and_driver(lesson.course.scene, 1)
    repeat(world, driver, lesson.route, lesson.path_m, lambda _: report.add(driver.last))
    page = show(report, "arrived", True, {})
    data = json.loads(re.sub(r"\s", " ", page.locator("#data").text_content()))
    assert len(data["plan"]["taught"]) > 50 and len(data["bursts"]) > 50
    assert max(filter(None, data["series"]["familiarity"])) > 0.4
    go_to(page, 20)
    before = pictures(page)
    page.get_by_label("taught route").uncheck()
    assert pictures(page)["plan"] != before["plan"]
    go_to(page, 90)
    assert page.locator("#raster").is_visible() and pictures(page)["raster"] != before["raster"]


def test_the_plot_of_experiment_1_is_an_svg():
    time_s = np.linspace(0.0, 20.0, 50)
    panel = Panel("a < b", time_s, (2.0, 4.0), np.cos(time_s) + 1, np.ones((50, 2)))
    figure = ElementTree.fromstring(mbon_figure([panel] * 4))
    assert "".join(figure.itertext()).count("a < b: rate, Hz") == 4
