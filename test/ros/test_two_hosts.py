import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_a_cut_link_stops_the_robot_and_clocks_apart_do_not_matter():
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs iproute2 and util-linux")
    if os.geteuid() or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("making network namespaces needs root")
    ended = subprocess.run(
        ["unshare", "-n", sys.executable, "-m", "ros.two_hosts"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    assert "stopped on a cut link" in ended.stdout
