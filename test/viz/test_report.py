import itertools
import math
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from recordings import approach, write_folder

from ros2_vistars.cli.main import main
from ros2_vistars.core.errors import OutputError
from ros2_vistars.core.records import State, Status
from ros2_vistars.viz.report import Report

MARKUP = '</script><img src=x onerror="document.title=1"> $title & <!-- é'
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("put chromium on PATH to test the report")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and at the end checks that it raised no error and fetched nothing."""
    page, problems, path = browser.new_page(has_touch=True), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r))

    def open_page(report, *words, **scene):
        if isinstance(report, Report):
            report.write(path, *words, **scene)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not problems


def report_of(steps, title="A drive"):
    report = Report(title)
    for step, pose in steps:
        report.add(step, pose)
    return report


def go_to(page, index):
    page.locator("#scrub").fill(str(index))
    page.wait_for_selector(f"body[data-drawn='{index}']")


def pictures(page):
    """Each canvas, once what was asked for has been drawn."""
    return page.evaluate(
        "draw().then(() => Object.fromEntries("
        "[...document.querySelectorAll('canvas')].map((c) => [c.id, c.toDataURL()])))"
    )


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_scrubbing_playing_and_ticking(show, drive, scene):
    page = show(
        report_of(drive), "Arrived", True, {}, outlines=scene.outlines(), goal_m=scene.goal_m
    )
    go_to(page, 0)
    first = pictures(page)
    go_to(page, 70)
    later = pictures(page)
    assert changed(first, later) == set(first) - {"raster"}
    elapsed_s = drive[70][0].view.stamp_s - drive[0][0].view.stamp_s
    assert page.inner_text("#clock") == f"{elapsed_s:.2f} s"

    assert page.locator("#terms label").all_inner_texts()[:-2] == [*drive[70][0].steering.terms]
    for box, canvas in (("#terms", "field"), ("#layers", "view"), ("#plan-legend", "plan")):
        before = pictures(page)
        page.locator(f"{box} input").first.uncheck()
        assert changed(before, pictures(page)) == {canvas}

    page.click("#play")
    page.wait_for_selector("body[data-drawn='79'] #play:text('Play')")
    page.click("#plots", position={"x": 10, "y": 50})
    page.wait_for_selector("body[data-drawn='0']")
    page.keyboard.press("ArrowRight")
    page.wait_for_selector("body[data-drawn='1']")


def test_the_keys_work_after_any_click_and_leave_the_browsers_own(show, drive):
    page = show(report_of(drive[:9]), "Arrived", True, {})
    page.wait_for_selector("body[data-drawn='0']")
    for control in ("#play", "#layers input", "#back", "#speed"):
        page.locator(control).first.focus()
        go_to(page, 4)
        page.locator(control).first.focus()
        page.keyboard.press("ArrowRight")
        page.wait_for_selector("body[data-drawn='5']")
    alt_left = {"key": "ArrowLeft", "altKey": True, "cancelable": True, "bubbles": True}
    send = "(keys) => document.body.dispatchEvent(new KeyboardEvent('keydown', keys))"
    assert page.evaluate(send, alt_left)  # false if the page has swallowed it
    assert page.input_value("#scrub") == "5" and page.input_value("#speed") == "1"


def test_a_frame_has_its_numbers_and_the_closest_pass_is_marked(show, drive):
    report = Report("A drive")
    for index, ttc_s in enumerate([math.nan, math.inf, 2.5, 2.0]):
        step, pose = drive[60 + index] if index else drive[0]  # the first frame has seen no floor
        motion = replace(step.motion, azimuth_rad=-0.1 * index**3, elevation_rad=0.0)
        step = replace(step, motion=motion, segments=replace(step.segments, ttc_s=ttc_s))
        report.add(step, pose, clearance_m=0.2 + abs(index - 2))
    page = show(report, "Arrived", True, {})
    for index, words in enumerate(["unknown", "nothing in the path"]):
        go_to(page, index)
        assert (page.inner_text("#frame"), page.inner_text("#time-to-contact")) == (
            str(index),
            words,
        )
    assert page.inner_text("#heading") == "5.7° right, 0.0° up"
    page.click("text=closest pass: 0.20 m (true clearance)")
    page.wait_for_selector("#time-to-contact:text('2.5 s')")


def test_the_planned_path_is_drawn_and_explained(show, drive):
    step, pose = drive[60]
    here = step.surroundings.pose
    path_m = np.array([here.to_world(*point) for point in ((0, 0), (1, 0.5), (3, 0))], np.float32)
    step = replace(
        step,
        order=replace(step.order, goal_m=here.to_world(3, 0)),
        intent=replace(step.intent, bearing_rad=0.46, reach_m=1.1, path_m=path_m),
        steering=replace(step.steering, chosen_rad=0.45),
    )
    page = show(report_of([(step, pose)]), "Arrived", True, {})
    before = pictures(page)
    assert page.inner_text("#why").startswith(
        "Turning left along the planned path, which passes left"
    )
    page.get_by_label("planned path and aim point").uncheck()
    assert changed(before, pictures(page)) == {"plan"}


WRITTEN_TEXT = """async () => {
  const boxes = [], fillText = CanvasRenderingContext2D.prototype.fillText;
  CanvasRenderingContext2D.prototype.fillText = function (words, x, y) {
    const { id, clientWidth, clientHeight } = this.canvas;
    const right = x + this.measureText(words).width;
    const inside = x >= 0 && y >= 5 && right <= clientWidth && y + 5 <= clientHeight;
    boxes.push([id, x, y - 5, right, y + 5, inside]);
    fillText.call(this, words, x, y);
  };
  await draw();
  return boxes.slice(boxes.findLastIndex(([id], i) => id === "view" && boxes[i - 1]?.[0] !== id));
}"""


@pytest.mark.parametrize("width", [320, 390])
def test_on_a_phone(show, drive, width):
    step, pose = drive[-1]
    seen = SimpleNamespace(ttc_s=2.0, moving=False, box_px=(315.0, 0.0, 330.0, 50.0))
    status = Status(State.DRIVING, "a long reason that must be read to its end " * 2)
    segments, intent = (
        replace(step.segments, objects=(seen,) * 3),
        replace(step.intent, status=status),
    )
    steps = [*drive[:-1:4], (replace(step, segments=segments, intent=intent), pose)]
    page = show(report_of(steps), "Arrived", True, {"pictures": "x" * 200})
    page.set_viewport_size({"width": width, "height": 700})
    go_to(page, 19)
    page.tap("#next")
    page.wait_for_selector("body[data-drawn='20']")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#scrub").bounding_box()["width"] > 0.9 * width
    assert page.locator("#status").evaluate("(e) => e.scrollWidth <= e.clientWidth")

    boxes = page.evaluate(WRITTEN_TEXT)
    assert sum(box[0] == "view" for box in boxes) == 4 and all(box[-1] for box in boxes)
    for a, b in itertools.combinations(boxes, 2):
        assert a[0] != b[0] or a[3] <= b[1] or b[3] <= a[1] or a[4] <= b[2] or b[4] <= a[2]

    page.locator("#turn-plot").scroll_into_view_if_needed()
    plot, scrolled = page.locator("#turn-plot").bounding_box(), page.evaluate("scrollY")
    swipe(page, (100, plot["y"] + 10), (2, 12))
    page.wait_for_function(f"() => scrollY < {scrolled}")
    assert page.input_value("#scrub") == "20"
    page.tap("#turn-plot", position={"x": 20, "y": 20})
    page.wait_for_selector("body[data-drawn='0']")


def swipe(page, start, stride):
    finger = page.context.new_cdp_session(page)
    for index, kind in enumerate(["touchStart", *["touchMove"] * 6, "touchCancel"]):
        x, y = np.add(start, np.multiply(stride, index)).tolist()
        points = [] if kind == "touchCancel" else [{"x": x, "y": y}]
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_users_text_stays_text(show, drive):
    step, pose = drive[-1]
    step = replace(step, intent=replace(step.intent, status=Status(State.FAULT, MARKUP)))
    page = show(report_of([(step, pose)], MARKUP), MARKUP, False, {MARKUP: MARKUP})
    page.wait_for_selector("body[data-drawn]")
    assert page.title() == MARKUP and page.inner_text("#status") == f"fault: {MARKUP}"
    assert page.inner_text("#why") == f"Stopped: {MARKUP}."
    assert page.locator("h1, #verdict.bad, #facts dt, #facts dd").all_inner_texts() == [MARKUP] * 4
    assert page.locator("img").count() == 0


def test_a_route_replay_with_no_odometry_and_black_frames(show, tmp_path):
    frames, route = approach(12, ttc_s=3.0), str(tmp_path / "route.npz")
    assert main(["teach", str(write_folder(tmp_path / "taught", frames)), "--route", route]) == 0
    folder = write_folder(tmp_path / "dark", [*frames[:8], *[frames[0] * 0] * 4])
    assert main(["replay", str(folder), "--route", route, "--out", str(tmp_path)]) == 0
    page = show("the report that replay wrote")
    go_to(page, 5)
    assert float(page.inner_text("#familiarity")) > 0.2 and "no odometry" in page.inner_text("#why")
    assert page.is_hidden("#field") and page.is_hidden("#plan") and page.is_hidden("#speed-plot")
    go_to(page, 11)
    assert page.inner_text("#status").startswith("blind: the picture is black")
    assert "4 could not be driven on (blind" in page.inner_text("#verdict.bad")


def test_a_run_with_no_steps_still_gives_its_verdict(show):
    page = show(Report("A drive"), "No frame came", False, {})
    assert page.inner_text("#verdict") == "No frame came" and page.is_hidden("#play")


@pytest.mark.parametrize("name", ["a.webp", "a.gif"])
def test_the_animation_is_small_and_moves(drive, scene, tmp_path, name):
    report_of(drive[::2]).write_animation(tmp_path / name, scene.outlines(), scene.goal_m)
    assert (tmp_path / name).stat().st_size <= 1_500_000
    with Image.open(tmp_path / name) as animation:
        assert animation.n_frames > 20 and animation.width > animation.height


def test_an_animation_of_another_kind_is_refused(drive, tmp_path):
    with pytest.raises(OutputError, match=r"\.webp or \.gif"):
        report_of(drive[:2]).write_animation(tmp_path / "a.mp4")
