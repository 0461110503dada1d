import shutil
from dataclasses import replace

import pytest
from PIL import Image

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
    page, problems, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r))

    def open_page(report, *words, **scene):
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
    assert changed(first, later) == {"view", "plan", "field", "plots"}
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


def test_users_text_stays_text(show, drive):
    step, pose = drive[-1]
    step = replace(step, intent=replace(step.intent, status=Status(State.FAULT, MARKUP)))
    page = show(report_of([(step, pose)], MARKUP), MARKUP, False, {MARKUP: MARKUP})
    page.wait_for_selector("body[data-drawn]")
    assert page.title() == MARKUP and page.inner_text("#status") == f"fault: {MARKUP}"
    assert page.locator("h1, #verdict.bad, dt, dd").all_inner_texts() == [MARKUP] * 4
    assert page.locator("img").count() == 0


def test_no_odometry_on_a_phone(show, drive):
    steps = [(replace(step, view=replace(step.view, pose=None)), None) for step, _ in drive[:5]]
    page = show(report_of(steps), "Replayed", True, {"pictures": "x" * 200})
    page.set_viewport_size({"width": 380, "height": 700})
    go_to(page, 4)
    assert page.is_visible("#field") and page.is_hidden("#plan")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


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
