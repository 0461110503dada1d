"""What is claimed of motion detectors, tried on the bare circuits: one scale, and no feedback."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ros2_vistars.core.arrays import Bytes, Doubles, Floats
from ros2_vistars.evaluation.studies import Figure, Setup
from ros2_vistars.io.images import read_grey
from ros2_vistars.models.detectors import circuits, opponent_signals, tiles
from ros2_vistars.models.stimuli import grating
from ros2_vistars.stages.flow.detectors import GradientFlow
from ros2_vistars.stages.flow.matching import log_image
from ros2_vistars.stages.flow.patch import grid_shape
from ros2_vistars.stages.flow.settings import FlowSettings
from ros2_vistars.viz.chart import Chart, can_draw, charts_svg

_PLAIN = (1.0, 1.0, 0.0)  # the weights that make the correlator a plain product
_SPEEDS_PX = np.linspace(0, 6, 25)  # of the gratings, for each frame
_SPEED_SD_PX = 0.5  # of the random steps, which a bare circuit can follow


def gratings(inverted: bool = False) -> Chart:
    """Return the correlator's mean response to drifting gratings. Reverse-phi inverts a frame."""

    def response(wavelength_px: int, speed_px: float) -> float:
        shape = (tiles.SIDE, 48 + 2 * tiles.MARGIN)  # a whole number of each wavelength
        first, second = (grating(shape, wavelength_px, shift_px=px) for px in (0.0, speed_px))
        return float(
            opponent_signals("reichardt", first, -second if inverted else second)[..., 0].mean()
        )

    curves = {f"wavelength {n} px": [response(n, v) for v in _SPEEDS_PX] for n in (8, 12, 16)}
    title = "Correlator's response to " + ("reverse-phi" if inverted else "gratings")
    return Chart(title, "speed, px a frame", _SPEEDS_PX, curves)


def under_noise(scenes: Sequence[Bytes]) -> Chart:
    """Return how well each circuit's output follows velocity, as receptor noise grows."""
    noises, rng = np.array([0.0, 0.125, 0.25, 0.5, 1.0, 1.5, 2.0]), np.random.default_rng(1)
    clean = _moved([_contrast(scene, 0.0) for scene in scenes])
    curves: dict[str, list[float]] = {"gradient": [], "correlator": []}
    for noise in noises * clean[1].std():
        first, second = (rng.normal(each, noise).astype(np.float32) for each in clean[:2])
        slopes = np.roll(second, -1, axis=1) / 2 - np.roll(second, 1, axis=1) / 2
        energy = circuits.gradient((second + slopes).astype(np.float32), second, 1)[:, 0] + 1e-9
        curves["gradient"].append(
            _fidelity(circuits.gradient(first, second, 1)[:, 0] / energy, clean[2])
        )
        curves["correlator"].append(
            _fidelity(circuits.reichardt(first, second, 2, _PLAIN)[:, 0], clean[2])
        )
    return Chart("Correlation with true velocity, under noise", "noise over signal", noises, curves)


def normalised(scenes: Sequence[Bytes]) -> Chart:
    """Return how well the correlator follows velocity, as contrast is more fully divided out."""
    shares, curve = [0.0, 0.25, 0.5, 0.75, 0.9, 0.99], []
    for share in shares:
        first, second, speeds = _moved([_contrast(scene, share) for scene in scenes])
        curve.append(_fidelity(circuits.reichardt(first, second, 1, _PLAIN)[:, 0], speeds))
    return Chart(
        "Correlation with true velocity", "flow.normalisation", shares, {"correlator": curve}
    )


def third_order(scenes: Sequence[Bytes]) -> Chart:
    """Return the same against the third-order weight, on Weber contrast, which is skewed."""
    weights = np.linspace(-0.1, 0.1, 21)
    light = [(scene / np.float32(255)) ** np.float32(2.2) + np.float32(0.01) for scene in scenes]
    first, second, speeds = _moved(
        [(each / cv2.blur(each, (15, 15)) - 1).astype(np.float32) for each in light]
    )
    signals = (circuits.reichardt(first, second, 1, (1.0, 1.0, w))[:, 0] for w in weights.tolist())
    curve = [_fidelity(each, speeds) for each in signals]
    return Chart(
        "Correlation with true velocity", "flow.third_order", weights, {"correlator": curve}
    )


def dimmed(scene: Bytes) -> Chart:
    """Return the speed that the gradient model sees in a 1 px step, as contrast falls."""
    shares, level = [0.02, 0.05, 0.1, 0.2, 0.5, 1.0], tiles.bordered(_contrast(scene, 0.0))
    corners_px = tiles.corners(scene.shape, *grid_shape(*scene.shape))
    still_px = np.zeros((1, len(corners_px), 2), np.float32)

    def seen_px(prior: float, share: float) -> float:
        model, image = GradientFlow(FlowSettings(slow_prior=prior)), level * np.float32(share)
        return float(
            np.median(model.sense(image, np.roll(image, 1, axis=1), corners_px, still_px)[:, 0])
        )

    priors = {"slow prior": FlowSettings().slow_prior, "no prior": 0.0}
    curves = {name: [seen_px(prior, share) for share in shares] for name, prior in priors.items()}
    return Chart("Speed seen, over the true speed", "share of full contrast", shares, curves)


def natural_scenes(setup: Setup) -> list[Bytes]:
    """Return photographs of streets and a corridor, as many as the public data holds."""
    names = ("heading/kitti_straight", "ttc/kitti_approach", "heading/hallway")
    folders = [folder for name in names if (folder := setup.data(name))]
    files = [f for folder in folders for f in sorted(folder.rglob("*.[pj][np]g"))[::25]]
    return [read_grey(file) for file in files]


def study(setup: Setup) -> Iterator[Figure]:
    """Yield each curve's ends and peak, and draw them all."""
    charts = [gratings(), gratings(inverted=True)]
    if scenes := natural_scenes(setup):
        charts += [under_noise(scenes), normalised(scenes), third_order(scenes), dimmed(scenes[0])]
    if setup.folder and can_draw():
        (setup.folder / "detector_claims.svg").write_text(charts_svg(charts))
    for title, x_label, xs, curves, *_ in charts:
        for name, curve in curves.items():
            x, y = np.asarray(xs), np.asarray(curve)
            for index in sorted({0, int(np.abs(y).argmax()), len(y) - 1}):
                yield Figure(f"{title}, at {x[index]:.3g} ({x_label})", name, float(y[index]), "")


def _contrast(scene: Bytes, normalisation: float) -> Floats:
    return tiles.contrast(
        log_image(scene), FlowSettings.centre_px, FlowSettings.surround_px, normalisation
    )


def _moved(images: Sequence[Floats]) -> tuple[Floats, Floats, Doubles]:
    """Return every tile before and after a sideways step of its own, and the steps."""
    rng, parts = np.random.default_rng(0), []
    for image in images:
        corners_px = tiles.corners(image.shape, *grid_shape(*image.shape))
        half_px = (rng.normal(0, _SPEED_SD_PX / 2, (len(corners_px), 1)) * (1, 0)).astype(
            np.float32
        )
        pair = (tiles.cut(tiles.bordered(image), corners_px, px) for px in (-half_px, half_px))
        parts.append((*pair, 2.0 * half_px[:, 0]))
    first, second, speeds_px = map(np.concatenate, zip(*parts, strict=True))
    return first, second, speeds_px


def _fidelity(signal: np.ndarray, speeds_px: Doubles) -> float:
    return float(np.corrcoef(signal, speeds_px)[0, 1])
