"""The colours that pictures and the report share."""

INK = "#e8edf4"
MUTED = "#8d9bb0"
PANEL = "#151c28"
RULE = "#2a3547"
FLOW = "#7fe0ff"
HEADING = "#ffd84d"
FLOOR = "#3ddc97"
OBSTACLE = "#ff6b57"
MOVER = "#e07bff"
PATH = "#5aa9ff"
DROP = "#ffa94d"

_KNOWN_TERMS = {"goal": FLOOR, "heading": HEADING, "obstacles": OBSTACLE, "movers": MOVER}
_OTHER_TERMS = (PATH, FLOW, DROP, "#b8c466")


def term_colours(names: list[str]) -> dict[str, str]:
    """Return a colour for each term of the steering field."""
    others = [name for name in names if name not in _KNOWN_TERMS]
    return {
        name: _KNOWN_TERMS.get(name) or _OTHER_TERMS[others.index(name) % len(_OTHER_TERMS)]
        for name in names
    }


def bgr(colour: str) -> tuple[int, int, int]:
    """Return a colour as OpenCV takes it."""
    red, green, blue = bytes.fromhex(colour[1:])
    return blue, green, red
