"""Follows each tutorial in an empty folder, as a reader would: `python docs/run_tutorials.py`.

A block with a `title` is saved under that name, and the `sh` blocks are run in one shell.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).parent

_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
_TIME_LIMIT_S = 600
# A tutorial's own ROS nodes stay on this host, and none of them outlives a failed command.
_CONFINED = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
_PREAMBLE = "set -ex; trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"


def follow(page: Path) -> None:
    """Run one page's commands, and raise if any fails."""
    with TemporaryDirectory() as folder:
        shutil.copytree(DOCS.parent / "config", Path(folder, "config"))
        script = _PREAMBLE
        for language, name, text in _BLOCK.findall(page.read_text(encoding="utf-8")):
            if name:
                Path(folder, name).write_text(text, encoding="utf-8")
            elif language == "sh":
                script += text
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | _CONFINED | {"PATH": path}
        command = ["bash", "-c", script]
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=_TIME_LIMIT_S)


if __name__ == "__main__":
    for given in sys.argv[1:] or sorted(DOCS.glob("tutorials/*.md")):
        follow(Path(given))
