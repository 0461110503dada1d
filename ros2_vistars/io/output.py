"""Where results go. Earlier results are never overwritten unasked, nor by a run that fails."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ros2_vistars.core.errors import OutputError

RESULTS = Path("results")


def results_folder(out: Path | None, name: str, files: Sequence[str], force: bool = False) -> Path:
    """Make and return the folder that `files` will be written to.

    With no `out` that is a new one: `results/NAME`, then `results/NAME-2`, and so on.
    """
    if out is None:
        numbered = (RESULTS / f"{name}-{number}" for number in itertools.count(2))
        out = next(f for f in itertools.chain([RESULTS / name], numbered) if not os.path.lexists(f))
    for file in files:
        result_file(out / file, force)
    return out


def result_file(path: Path, force: bool = False) -> Path:
    """Make the folder for one result, and return its path if it may be written."""
    if path.is_dir():
        raise OutputError(f"{path} is a folder: give --out another name")
    if path.exists() and not force:
        raise OutputError(f"{path} exists: choose another --out, or pass --force to overwrite it")
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise OutputError(f"cannot write in {path.parent}: choose another --out")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path, which takes the place of `path` once the block has ended well."""
    with replacing_all(path.parent, [path.name]) as drafts:
        yield drafts[path.name]


@contextmanager
def replacing_all(folder: Path, names: Sequence[str]) -> Iterator[dict[str, Path]]:
    """Yield a draft's path for each name. No file is replaced until every draft is on the disk."""
    drafts = {name: folder / f".partial-{os.getpid()}-{name}" for name in names}
    try:
        with _explained(folder / names[0] if len(names) == 1 else folder):
            yield drafts
            for draft in drafts.values():
                with draft.open("rb") as file:
                    os.fsync(file.fileno())
            for name, draft in drafts.items():
                draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "a file is in its folder's place" if isinstance(error, FileExistsError) else None
        raise OutputError(
            f"cannot write {path} ({reason or error.strerror}): choose another --out"
        ) from None
