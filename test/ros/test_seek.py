"""`vistars/seek`, on a real graph."""

from recordings import write_folder
from ros.harness import PATIENT, Robot

from ros2_vistars.sim.targets import make_hunt, photograph


def test_blank_pictures_are_refused_and_a_target_that_is_not_there_is_lost(tmp_path):
    pictures = photograph(make_hunt(2).target, 2, cropped=True)
    write_folder(tmp_path, [0 * pictures[0]])
    with Robot() as robot:
        seeking = ("--set", f"target.pictures={tmp_path}", "--set", "mission.seek_s=5")
        robot.start("run", *seeking, *PATIENT)
        robot.is_ready()
        answer = robot.call("vistars/seek")
        assert not answer.success and "frame0.png is blank" in answer.message
        write_folder(tmp_path, pictures)
        assert robot.call("vistars/seek").success
        robot.reaches("driving", "looking round")
        robot.reaches("lost", "not found")
        robot.stops()
