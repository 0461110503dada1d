"""Small YAML files, as people save them, flattened to dotted names.

Values stay text, so `1e-3`, `010` and `no` mean what the setting that takes them says they mean.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from ros2_vistars.core.errors import SettingError

MAX_BYTES = 256_000  # far more than any config or calibration needs
_MAX_DEPTH = 8  # levels of nesting; a ROS parameters file has five
_MAX_ENTRIES = 5_000  # aliases can make a small file unfold without end


class Entry(NamedTuple):
    """One value of a file. An empty or null value is the empty text."""

    name: str
    value: str | list[str]
    line: int


def read_entries(path: Path) -> list[Entry]:
    """Return every value in the file, in order."""
    entries: list[Entry] = []
    for document in _documents(path):
        for entry in _flatten(document, (), path):
            entries.append(entry)
            if len(entries) > _MAX_ENTRIES:
                raise SettingError(
                    f"{path} holds over {_MAX_ENTRIES} values: is it the right file?"
                )
    return entries


def by_name(entries: list[Entry], path: Path) -> dict[str, Entry]:
    """Index entries by name, refusing a name that is given two different values."""
    found: dict[str, Entry] = {}
    for entry in entries:
        first = found.setdefault(entry.name, entry)
        if first.value != entry.value:
            raise SettingError(
                f"{path} gives {entry.name} on lines {first.line} and {entry.line}: keep one"
            )
    return found


def _documents(path: Path) -> list[yaml.Node]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingError(f"cannot read {path} ({error.strerror}): check the path") from None
    if len(content) > MAX_BYTES:
        raise SettingError(f"{path} is over {MAX_BYTES // 1000} kB: is it the right file?")
    # OpenCV's first line is not YAML, nor are the no-break spaces in text pasted from a web page.
    content = content.replace(b"%YAML:1.0", b"").replace("\N{NO-BREAK SPACE}".encode(), b" ")
    try:
        return list(yaml.compose_all(content, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "use spaces, not tabs" if "'\\t'" in str(error.problem) else "mend the YAML there"
        raise SettingError(f"{path}, line {line}: {error.problem}: {fix}") from None
    except yaml.YAMLError:
        raise SettingError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise SettingError(f"{path} is nested too deeply: is it the right file?") from None


def _flatten(node: yaml.Node, keys: tuple[str, ...], path: Path) -> Iterator[Entry]:
    name, line = ".".join(keys), node.start_mark.line + 1
    if len(keys) > _MAX_DEPTH:
        raise SettingError(f"{path}, line {line} is nested too deeply: is it the right file?")
    if isinstance(node, yaml.MappingNode) and node.value:
        for key, child in node.value:
            yield from _flatten(child, (*keys, _text(key)), path)
    elif keys and isinstance(node, yaml.SequenceNode):
        yield Entry(name, [_text(item) for item in node.value], line)
    elif keys:
        yield Entry(name, _text(node), line)
    elif node.value and not node.tag.endswith(":null"):
        raise SettingError(
            f"{path}, line {line}: write `name: value`, with a space after the colon"
        )


def _text(node: yaml.Node) -> str:
    plain = isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null")
    return node.value.strip() if plain else ""
