"""`vistars bench`: score drivers on seeded suites of simulated rooms, or run a study."""

import argparse
import json
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import joblib
from tqdm import tqdm

from ros2_vistars.cli.world_options import add_venue_options, chosen_venue
from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError
from ros2_vistars.evaluation.drives.ablation import WHOLE, effect_table, effects
from ros2_vistars.evaluation.drives.result_log import (
    ResultLog,
    describe,
    open_result_log,
)
from ros2_vistars.evaluation.drives.summary import scores, table
from ros2_vistars.evaluation.drives.tables import drive_rows, trajectory_rows
from ros2_vistars.evaluation.drives.trials import (
    ABLATIONS,
    DRIVERS,
    LENSES,
    Conditions,
    Trial,
    driver_named,
    run_trials,
)
from ros2_vistars.evaluation.studies import STUDIES, Setup, figure_table, run_study
from ros2_vistars.io.output import replacing, replacing_all, results_folder
from ros2_vistars.io.tables import write_table
from ros2_vistars.pipeline import wiring_for
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import SUITES, find_barn

_LOG_NAME = "drives.jsonl"
_DRIVE_FILES = _RESULTS, _DRIVES, _TRAJECTORIES = "results.json", "drives.csv", "trajectories.csv"
_STUDY_FILES = _FIGURES, _FIGURES_TABLE = "figures.json", "figures.csv"
_ABLATION = "ablation.csv"
_DRIVER_CHOICES = f"{', '.join([*DRIVERS, *ABLATIONS])} and your own module:Class"
_USUAL_SUITES = ["textured", "plain", "legs"]
_ABLATION_SUITES = [suite for suite in SUITES if suite not in ("barn", "wander")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        default=_USUAL_SUITES,
        metavar="SUITE",
        help=f"all, or any of {', '.join(SUITES)} (default: the first three); "
        f"ablation, alone or before some of those; or the studies {', '.join(STUDIES)}",
    )
    add(
        "--drivers",
        type=_driver_names,
        metavar="A,B",
        help=f"all, or any of {_DRIVER_CHOICES} (default: vistars)",
    )
    add("--drives", type=_whole(1, 10_000), default=20, help="seeds for each (default: 20)")
    add(
        "--first-seed",
        type=_whole(0, 10**9),
        default=10000,
        help="lower seeds were seen during development (default: 10000)",
    )
    add_venue_options(parser)
    add("--sensor", choices=("frames", "events"), default="frames", help="events is a DAVIS346")
    add("--route-m", type=_whole(3, 100), help="length of every route (default: 15 to 30)")
    add("--lens", choices=LENSES, default="pi", help="62 degrees, or a 182 degree fisheye")
    add("--no-flaws", action="store_true", help="give the robot ideal sensors and wheels")
    add("--mild", action="store_true", help="matte grey rooms, and no blur, flicker or JPEG")
    add("--barn", type=Path, metavar="PATH", help="a folder or archive of BARN's world files")
    add("--jobs", type=_whole(1, 512), default=joblib.cpu_count(), help="default: one a core")
    add("--out", type=Path, metavar="DIR", help="for results; give an earlier one to carry it on")
    add("--force", action="store_true", help="discard the drives that are in --out")


def run(args: argparse.Namespace, config: Config) -> int:
    """Run the drives that the folder does not yet hold, and print the table."""
    venue = replace(chosen_venue(args), barn=find_barn(args.barn))
    if ablation := "ablation" in args.suites:
        args.suites = [name for name in args.suites if name != "ablation"]
        args.drivers = list(dict.fromkeys([WHOLE, *(args.drivers or ABLATIONS)]))
    args.drivers = args.drivers or [WHOLE]
    if venue.world:
        if args.suites and args.suites is not _USUAL_SUITES:
            raise SettingError(
                f"--world takes the place of {args.suites[0]}: give only one of them"
            )
        args.suites = [venue.world.stem]
    elif STUDIES.keys() & args.suites:
        return _study(args, config)
    conditions = Conditions(
        config,
        args.simulator,
        not args.no_flaws,
        args.lens,
        venue,
        args.sensor,
        not args.mild,
    )
    trials = _plan(args, conditions)
    description = describe(conditions)
    resuming = args.out is not None and (args.out / _LOG_NAME).is_file()
    files = [_LOG_NAME, *_DRIVE_FILES, *[_ABLATION] * ablation]
    folder = results_folder(args.out, "bench", files, args.force or resuming)
    with open_result_log(folder / _LOG_NAME, description, afresh=args.force) as log:
        _drive(trials, conditions, args.jobs, log, folder)
        held = dict(sorted(log.outcomes.items()))
        results = description | {
            "scores": [asdict(score) for score in scores(held)],
            "drives": list(drive_rows(held)),
        }
        with replacing_all(folder, _DRIVE_FILES) as drafts:
            drafts[_RESULTS].write_text(json.dumps(results, indent=1) + "\n")
            write_table(drafts[_DRIVES], drive_rows(held))
            write_table(drafts[_TRAJECTORIES], trajectory_rows(held))
    asked = {trial: held[trial] for trial in trials}
    print(table(scores(asked)))
    if ablation:
        rows = effects(asked)
        with replacing(folder / _ABLATION) as draft:
            write_table(draft, (row._asdict() for row in rows))
        print(f"\n{effect_table(rows)}")
    print(f"\nEvery drive, with the settings and versions, is in {folder / _RESULTS}")
    return 0


def _study(args: argparse.Namespace, config: Config) -> int:
    if others := sorted(set(args.suites) - STUDIES.keys()):
        raise SettingError(f"{others[0]!r} is not a study: run suites and studies separately")
    folder = results_folder(args.out, "bench", _STUDY_FILES, args.force)
    setup = Setup(
        config,
        range(args.first_seed, args.first_seed + args.drives),
        folder,
        args.simulator,
        args.sensor,
        args.route_m,
    )
    figures = [figure for name in args.suites for figure in run_study(name, setup)]
    results = describe(Conditions(config, args.simulator, sensor=args.sensor)) | {
        "seeds": list(setup.seeds),
        "figures": [figure._asdict() for figure in figures],
    }
    with replacing_all(folder, _STUDY_FILES) as drafts:
        drafts[_FIGURES].write_text(json.dumps(results, indent=1) + "\n")
        write_table(drafts[_FIGURES_TABLE], (figure._asdict() for figure in figures))
    print(figure_table(figures))
    print(f"\nThe figures, with the settings and versions, are in {folder / _FIGURES}")
    return 0


def _plan(args: argparse.Namespace, conditions: Conditions) -> list[Trial]:
    """Return the trials, having refused what would fail or mislead before any work is done."""
    suites = (
        SUITES if "all" in args.suites else tuple(dict.fromkeys(args.suites or _ABLATION_SUITES))
    )
    for suite in suites:
        conditions.venue.scene(suite, args.first_seed, conditions.config.robot, conditions.harsh)
    wiring_for(conditions.config)
    for name in args.drivers:
        driver_named(name)
    measured = {} if conditions.venue.model else Rig.draw(0).told(Config()).overrides()
    for name in sorted(measured.keys() & conditions.config.overrides().keys()):
        print(f"vistars: warning: {name} is ignored: each seed has its own mount", file=sys.stderr)
    seeds = range(args.first_seed, args.first_seed + args.drives)
    return [Trial(suite, d, seed) for suite in suites for d in args.drivers for seed in seeds]


def _drive(
    trials: list[Trial], conditions: Conditions, jobs: int, log: ResultLog, folder: Path
) -> None:
    left = [trial for trial in trials if trial not in log.outcomes]
    # SIGINT too, since a job that a script starts in the background inherits it ignored.
    endings = (signal.SIGINT, signal.SIGTERM)
    before = {ending: signal.signal(ending, signal.default_int_handler) for ending in endings}
    try:
        outcomes = run_trials(left, conditions, jobs)
        done = len(trials) - len(left)
        for drive in tqdm(outcomes, total=len(trials), initial=done, unit="drive", disable=None):
            log.add(*drive)
    except KeyboardInterrupt:
        print(f"vistars: stopped; to carry on, run it again with --out {folder}", file=sys.stderr)
        raise
    finally:
        for ending, handler in before.items():
            signal.signal(ending, handler)


def _driver_names(text: str) -> list[str]:
    names = list(DRIVERS) if text == "all" else list(dict.fromkeys(text.replace(",", " ").split()))
    if not names or not all(name in DRIVERS or name in ABLATIONS or ":" in name for name in names):
        raise argparse.ArgumentTypeError(f"{text!r}: use all, or any of {_DRIVER_CHOICES}")
    return names


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text[:20]) <= high):
            raise argparse.ArgumentTypeError(f"{text!r}: use a whole number from {low} to {high}")
        return int(text)

    return parse
