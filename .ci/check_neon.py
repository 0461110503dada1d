"""Checks in their aarch64 assembly that the hot kernels use NEON. `make test-arm` runs it."""

import importlib
import re
import sys

import numba

from ros2_vistars.compiling.kernel_list import read_entries, rebuild

# The kernels that work on whole images or grids at every step of a drive.
HOT = (
    "stages.ingest.resample._resample",
    "stages.flow.matching.match",
    "stages.segmentation.features._measure",
    "stages.segmentation.likelihood.log_odds",
    "models.mstd.templates.residual",
)
VECTOR_ARITHMETIC = re.compile(
    r"^\s+[fsu]?(?:add|sub|mul|ml[as])\w*\s+v\d+\.(?:2d|4s|8h|16b)", re.M
)
LEAST_INSTRUCTIONS = 4  # fewer could be chance, outside any loop

entries = {f"{entry.module}.{entry.name}": entry for entry in read_entries(["drive"])}
counts = {}
for name in HOT:
    entry = entries[f"ros2_vistars.{name}"]
    cached = getattr(importlib.import_module(entry.module), entry.name)
    fresh = numba.jit(**cached.targetoptions)(cached.py_func)  # cached code has no assembly
    fresh.compile(signature := tuple(map(rebuild, entry.arguments)))
    counts[name] = len(VECTOR_ARITHMETIC.findall(fresh.inspect_asm(signature)))
    sys.stdout.write(f"{name}: {counts[name]} NEON instructions of arithmetic\n")
sys.exit(min(counts.values()) < LEAST_INSTRUCTIONS)
