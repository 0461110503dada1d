"""`vistars doctor`: what is wrong with a robot or its bag, and how to mend it."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator

from ros2_vistars.cli.robot_or_bag import add_robot_or_bag, bag_of, between
from ros2_vistars.cli.ros_options import ros_args
from ros2_vistars.config import Config
from ros2_vistars.doctor.findings import Finding, Verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_robot_or_bag(parser)
    parser.add_argument(
        "--seconds",
        type=between(1, 120),
        default=3.0,
        metavar="S",
        help="how long to listen to a live robot (default: 3); drive it meanwhile to test odometry",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON list of findings")


def run(args: argparse.Namespace, config: Config) -> int:
    """Print the findings. The status is 1 if any is a fault."""
    import cv2

    from ros2_vistars.compiling.ahead import compiling_ahead

    cv2.setNumThreads(1)  # as the nodes do
    with compiling_ahead(("drive",)):
        findings = list(_examine(args, config))
    verdicts = [finding.verdict for finding in findings]
    if args.json:
        rows = [{**each._asdict(), "verdict": each.verdict.name.lower()} for each in findings]
        print(json.dumps(rows, indent=2))
    else:
        print("\n".join(line for finding in findings for line in _lines(finding)))
        print(f"\n{_summary(findings)}")
    return int(Verdict.FAULT in verdicts)


def _summary(findings: list[Finding]) -> str:
    counts = Counter(finding.verdict for finding in findings)
    if counts[Verdict.OK] == len(findings):
        return "all is well"
    skipped = ", ".join(each.check for each in findings if each.verdict is Verdict.SKIPPED)
    summary = f"{counts[Verdict.FAULT]} fault(s), {counts[Verdict.WARNING]} warning(s)"
    return f"{summary}; not checked: {skipped}" if skipped else summary


def _examine(args: argparse.Namespace, config: Config) -> Iterator[Finding]:
    if bag := bag_of(args):
        from ros2_vistars.cli.recording_options import progress
        from ros2_vistars.doctor.bag import examine_bag

        yield from examine_bag(bag, args.topic, config, progress)
    else:
        from ros2_vistars.ros.session import open_session
        from ros2_vistars.ros.tools.checkup import examine_robot

        with open_session(ros_args(args)) as session:
            yield from examine_robot(session, config, args.seconds)


def _lines(finding: Finding) -> Iterator[str]:
    from ros2_vistars.cli.info import printable

    yield printable(f"{finding.verdict.value:<8}{finding.check:<20}{finding.seen}")
    if finding.fix:
        yield printable(f"{'':<28}fix: {finding.fix}")
