"""Writes the list from which a first start compiles ahead: `make kernels`. `--check` compares."""

import gc
import subprocess
import sys
from contextlib import suppress

from numba.core.dispatcher import Dispatcher

from ros2_vistars.compiling.ahead import compiling_ahead
from ros2_vistars.compiling.kernel_list import PATH, Entry, describe, to_text
from ros2_vistars.config import Config
from ros2_vistars.core.robot import Command
from ros2_vistars.pipeline import PARTS, warm_up
from ros2_vistars.sim.builtin import BuiltinWorld
from ros2_vistars.sim.rig import Rig
from ros2_vistars.sim.suites import make_scene


def rehearse(part: str) -> None:
    """Call the kernels of one part."""
    if part != "simulator":
        warm_up(Config().updated({"target.pictures": "any"}), [part])
        return
    for seed in range(4):
        BuiltinWorld(make_scene("textured", seed), Rig.draw(seed)).step(Command(0.1, 0.0))


def called() -> list[Entry]:
    """Return each kernel that Python calls, under the first part that calls it."""
    entries = {}
    for part in (*PARTS, "simulator"):
        rehearse(part)
        for kernel in (each for each in gc.get_objects() if isinstance(each, Dispatcher)):
            module, name = kernel.py_func.__module__, kernel.py_func.__name__
            for signature in kernel.signatures if module.startswith("ros2_vistars.") else ():
                with suppress(TypeError):
                    entry = Entry(part, module, name, [*map(describe, signature)])
                    entries.setdefault((module, name, signature), entry)
    return list(entries.values())


if __name__ == "__main__":
    if "--fill" in sys.argv:
        with compiling_ahead((*PARTS, "simulator")):
            called()
        sys.exit()
    # With a full cache, a kernel that only other kernels call is not loaded, and so not listed.
    subprocess.run([sys.executable, __file__, "--fill"], check=True)
    text = to_text(called())
    if "--check" not in sys.argv:
        PATH.write_text(text, encoding="utf-8")
    elif text != PATH.read_text(encoding="utf-8"):
        sys.exit(f"{PATH.name} is out of date: run `make kernels`")
