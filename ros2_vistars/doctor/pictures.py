"""The lens as it is described, and what the ingest stage makes of each picture."""

from collections import Counter
from collections.abc import Iterator

from ros2_vistars.calibration.estimate import hfov_deg
from ros2_vistars.config import Config
from ros2_vistars.core.camera import Lens
from ros2_vistars.core.faults import FaultKind
from ros2_vistars.core.records import Frame, Sensed, State
from ros2_vistars.doctor.findings import Finding, fault, fault_of, ok, warning
from ros2_vistars.io.calibration import read_calibration
from ros2_vistars.stages.ingest.optics import GUESS, choose_lens
from ros2_vistars.stages.ingest.stage import IngestStage

FULL_SENSOR = "use the whole sensor (camera_ros: sensor_mode 1640:1232), then calibrate again"
NARROW_DEG = 40.0  # a narrower view misses what the wheels are about to hit

_RARE = 0.02  # of frames; a drive coasts over the odd bad one
_START_FRAMES = 10  # which a camera may spend finding its exposure


class Pictures:
    """Give it each frame or window in turn."""

    def __init__(self, config: Config) -> None:
        self._settings = config.camera
        # With a lens taken for granted, a missing calibration hides no other fault.
        lensed = config.updated({"camera.hfov_deg": config.camera.hfov_deg or 60})
        self._ingest = IngestStage(lensed.camera, config.events)
        self.count = 0
        self._sizes: Counter[tuple[int, int]] = Counter()
        self._blind: Counter[str] = Counter()
        self._run = self._longest_run = 0
        self._info: Lens | None = None
        self._mount: Finding | None = None
        self._last_s = 0.0
        self._epoch = 0
        self._rewound = False

    def add(self, sensed: Sensed) -> None:
        """Look at one."""
        frame, view = sensed.frame, self._ingest.step(sensed)
        height, width = (
            frame.image.shape if isinstance(frame, Frame) else (frame.height, frame.width)
        )
        self.count += 1
        self._sizes[width, height] += 1
        self._info = frame.lens or self._info
        self._rewound |= self.count > 1 and frame.stamp_s < self._last_s
        self._last_s, self._epoch = frame.stamp_s, view.epoch
        if view.fault and view.fault.kind is FaultKind.UNFIT_MOUNT:
            self._mount = fault_of("mount", view.fault.reason)
        elif frame.mount and not self._mount and self._settings.takes_mount_from_tf:
            mount = view.camera.mount._asdict()
            self._mount = ok("mount", "from TF: " + ", ".join(f"{k} {mount[k]:.3f}" for k in mount))
        if view.fault and view.fault.state is State.BLIND:
            self._blind[view.fault.reason] += 1
            self._run += self.count > _START_FRAMES
            self._longest_run = max(self._longest_run, self._run)
        else:
            self._run = 0

    def findings(self) -> Iterator[Finding]:
        """Yield what was seen."""
        yield from self._light()
        yield from self._lens()
        if self._mount:
            yield self._mount
        if self._epoch and not self._rewound:
            seen = f"its pose jumps {self._epoch} time(s), and a reset ends a drive"
            yield fault("odometry", seen, "do not reset it under way, and keep to one publisher")

    def _light(self) -> Iterator[Finding]:
        sizes = " and ".join(f"{width}x{height}" for width, height in self._sizes)
        common = self._blind.total() > max(_RARE * self.count, min(_START_FRAMES, self.count - 1))
        if common or self._longest_run > 4:
            for reason, count in self._blind.items():
                found = fault_of("picture", reason)
                yield found._replace(seen=f"{found.seen} in {count} of {self.count} frames")
        else:
            yield ok("picture", f"{self.count} of {sizes}")
        if len(self._sizes) > 1:
            yield warning("resolution", f"it changes: {sizes}", "keep to one camera and one mode")

    def _lens(self) -> Iterator[Finding]:
        settings, (width, height) = self._settings, next(iter(self._sizes))
        given = read_calibration(settings.calibration) if settings.calibration else self._info
        lens, source = choose_lens(settings, given, width, height)
        if source == GUESS:
            seen = "the camera is not calibrated: camera_info is missing, all zero or unusable"
            fix = "run vistars calibrate, or set camera.calibration or camera.hfov_deg"
            yield fault("calibration", seen, fix)
            return
        if abs(lens.width * height / (lens.height * width) - 1) > 0.03:
            seen = (
                f"{source} is for {lens.width}x{lens.height}, another shape than {width}x{height}"
            )
            yield fault("calibration", seen, "calibrate at this resolution, which may be a crop")
        else:
            yield ok("calibration", f"{hfov_deg(lens):.1f} deg wide, from {source}")
        if hfov_deg(lens) < NARROW_DEG:
            seen = f"{hfov_deg(lens):.0f} deg is cropped, or too narrow to see what the wheels hit"
            yield fault("field of view", seen, FULL_SENSOR)
