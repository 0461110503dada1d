"""The published mushroom body on its authors' own recordings.

    python benchmarks/zhu_recordings.py FOLDER

FOLDER is `data/210PN_without_smooth` of github.com/Helloworld-Le/MBSNN_PyNN_test. It has no
licence, so it is not part of this project. Each file is one run of about 4 m at 0.2 m/s, as events
pooled into 210 cells. For each stretch the network learns that part of one run, and hears that
run and the next whole. The script prints the MBON's rate as a share of its control's, on the
stretch and off it, and the AUC with which that share tells the two apart.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from ros2_vistars.evaluation.routes.mushroom_body import auc
from ros2_vistars.models.mushroom_body import ZHU_2020, MushroomBody, SpikeTrains, familiarity

MS_PER_M = 5000
STRETCHES_M = ((0.0, 0.4), (1.5, 2.0), (2.0, 3.0))
WINDOW_MS = 250
MOVING = 0.3  # of the highest rate of events; the robot stands before and after each run


def read_run(file: Path) -> SpikeTrains:
    """Return the part of a recording in which the robot moves."""
    stored = loadmat(file)
    whole = SpikeTrains.from_times(stored["t"][0], stored["idx"][0], ZHU_2020.wiring.pns)
    rates_hz = whole.rates_hz(WINDOW_MS // 5).sum(axis=1)
    moving = np.flatnonzero(rates_hz > MOVING * np.percentile(rates_hz, 90)) * (WINDOW_MS // 5)
    return whole.between(int(moving[0]), int(moving[-1]))


def main(folder: Path) -> None:
    """Learn each run in turn, and print the means over the runs."""
    runs = [read_run(file) for file in sorted(folder.glob("*.mat"))]
    print(f"{len(runs)} runs of {[round(run.duration_ms / 1000, 1) for run in runs]} s")
    for start_m, end_m in STRETCHES_M:
        results: dict[str, list[tuple[float, float, float]]] = {"replay": [], "next run": []}
        for taught, following in pairwise(runs):
            body = MushroomBody(ZHU_2020)
            body.run(taught, learn=(round(start_m * MS_PER_M), round(end_m * MS_PER_M)))
            for name, run in zip(results, (taught, following), strict=True):
                known = familiarity(body.run(run), WINDOW_MS)
                along_m = (np.arange(len(known)) + 0.5) * WINDOW_MS / MS_PER_M
                learnt = (along_m > start_m) & (along_m < end_m)
                shares = (1 - known[learnt].mean(), 1 - known[~learnt].mean())
                results[name].append((*shares, auc(known, learnt)))
        for name, rows in results.items():
            there, elsewhere, area = np.mean(rows, axis=0)
            print(
                f"{start_m:g} to {end_m:g} m, {name}: {there:.2f} of the control's rate there, "
                f"{elsewhere:.2f} elsewhere; AUC {area:.2f}, lowest {np.min(rows, axis=0)[2]:.2f}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
