"""Finding Gazebo, and keeping one headless copy of it on the end of a pipe."""

import json
import os
import re
import select
import shutil
import subprocess
import uuid
from pathlib import Path

from ros2_vistars.core.errors import SetupError
from ros2_vistars.sim.gazebo.burger import CAMERA_INFO_TOPIC, IMAGE_TOPIC, TRUE_POSE_TOPIC

INSTALL = (
    "micromamba create -y -p .gazebo -c conda-forge "
    "python=3.11 gz-sim=10 gz-transport-python gz-msgs-python mesalib"
)
_FIX = f"run `make gazebo` or `{INSTALL}`, or set VISTARS_GAZEBO to such a prefix"
_PATIENCE_S = 120.0  # the longest wait for an answer, which includes loading a large world
_TOPICS = (IMAGE_TOPIC, TRUE_POSE_TOPIC, CAMERA_INFO_TOPIC)
# Another environment's libraries and plugins must not leak into Gazebo's.
_FOREIGN = ("LD_LIBRARY_PATH", "PYTHON", "_ROS_WHEELS", "GZ_", "DISPLAY")


def find_gazebo() -> Path:
    """Return Gazebo's prefix: VISTARS_GAZEBO, else ./.gazebo, else that of `gz` on the PATH."""
    if given := os.environ.get("VISTARS_GAZEBO"):
        prefix = Path(given).expanduser()
    elif Path(".gazebo").exists():
        prefix = Path(".gazebo")
    elif command := shutil.which("gz"):
        prefix = Path(command).parent.parent
    else:
        raise SetupError(f"Gazebo is not installed: {_FIX}")
    bindings = prefix.glob("lib/python3*/*-packages/gz/transport")
    if not (prefix / "bin" / "python3").exists() or not any(bindings):
        raise SetupError(f"{prefix} holds no Gazebo 10 with Python bindings: {_FIX}")
    return prefix.absolute()


def gazebo_version() -> str:
    """Return the version of gz-sim that would run, going by its library's name."""
    names = [path.name for path in find_gazebo().glob("lib/libgz-sim*.so.*.*")]
    return min(names, default="unknown").rpartition(".so.")[2]


def environment(prefix: Path, home: Path) -> dict[str, str]:
    """Return variables under which a Gazebo is heard by no other, and writes its logs in `home`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    return {
        "LP_NUM_THREADS": "0",  # the software renderer's threads cost more CPU than they save
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),  # compiled shaders
        **kept,
        "HOME": str(home),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
        "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"vistars-{uuid.uuid4().hex}",
    }


class GazeboProcess:
    """`server.py` on one world. It ends when this process does, however that comes about."""

    def __init__(self, prefix: Path, world: Path) -> None:
        self._log = world.with_name("gazebo.log")
        script = Path(__file__).with_name("server.py")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [prefix / "bin" / "python3", "-I", script, world, *_TOPICS],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment(prefix, world.parent),
                start_new_session=True,
            )

    def ask(self, size: int, **request: object) -> bytes:
        """Send one request, and return its answer of `size` bytes."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None and answers is not None
        try:
            requests.write(json.dumps(request).encode() + b"\n")
        except BrokenPipeError:
            raise self._failure() from None
        answer = b""
        while len(answer) < size:
            ready = select.select([answers], [], [], _PATIENCE_S)[0]
            if not (part := ready and answers.read(size - len(answer))):
                raise self._failure()
            answer += part
        return answer

    def close(self) -> None:
        """End Gazebo, and wait until it has gone."""
        self._process.kill()
        with self._process:  # closes the pipes and waits
            pass

    def _failure(self) -> SetupError:
        log = re.sub(r"\x1b\[[0-9;]*m", "", self._log.read_text(errors="replace"))
        errors = [line for line in log.splitlines() if re.search(r"\berr|error", line, re.I)]
        cause = errors[0].strip()[-200:] if errors else "it stopped answering"
        return SetupError(
            f"Gazebo failed or cannot render ({cause}); with no GPU it needs Mesa: {_FIX}"
        )
