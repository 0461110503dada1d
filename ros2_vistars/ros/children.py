"""Starting and ending another `vistars` process."""

import os
import subprocess
import sys
from collections.abc import Sequence

from ros2_vistars.config import Config

_LEAVE_S = 3.0  # a child process has this long to end in good order


def vistars(command: str, config: Config, sections: Sequence[str] | None = None) -> list[str]:
    """Return the command line of a child that has these settings, and ends with this process."""
    words = [sys.executable, "-m", "ros2_vistars", command, "--parent", str(os.getpid())]
    for name, value in config.overrides().items():
        if sections is None or name.partition(".")[0] in sections:
            words += ["--set", f"{name}={value}"]
    return words


def end_process(process: "subprocess.Popen[bytes]") -> None:
    """Ask a child to end, and insist if it does not."""
    process.terminate()
    try:
        process.wait(_LEAVE_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
