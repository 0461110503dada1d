"""What a check concludes."""

from enum import Enum
from typing import NamedTuple


class Verdict(Enum):
    """A fault stops the robot or makes it unsafe. With a warning it drives, but less well."""

    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAULT = "FAULT"


class Finding(NamedTuple):
    """What was seen, and what to do about it."""

    verdict: Verdict
    check: str
    seen: str
    fix: str = ""


def ok(check: str, seen: str) -> Finding:
    """Return a check that passed."""
    return Finding(Verdict.OK, check, seen)


def skipped(check: str, why: str) -> Finding:
    """Return a check that could not be made."""
    return Finding(Verdict.SKIPPED, check, why)


def warning(check: str, seen: str, fix: str) -> Finding:
    """Return something that the robot can drive with."""
    return Finding(Verdict.WARNING, check, seen, fix)


def fault(check: str, seen: str, fix: str) -> Finding:
    """Return something that must be mended before a drive."""
    return Finding(Verdict.FAULT, check, seen, fix)


def fault_of(check: str, message: object) -> Finding:
    """Return an error or a status's reason, which reads `cause: fix`, as a fault."""
    seen, _, fix = str(message).rpartition(": ")
    return fault(check, seen, fix) if seen else fault(check, fix, "")
