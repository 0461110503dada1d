"""Draws nodes.svg from the wiring table: `python docs/node_graph.py`.

Each stage is a row. Each record is a line down from the stage that gives it, with a dot at each
stage that takes it.
"""

from pathlib import Path

from ros2_vistars.pipeline import WIRING

PICTURE = Path(__file__).with_name("nodes.svg")

_ROW_PX = 38
_COLUMN_PX = 66
_BOX_PX = 190  # the width of a node's box
_INPUTS = {"sensed": "camera, odom, imu", "order": "goals and services"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#aa4499")


def picture() -> str:
    """Return the SVG."""
    rows = [
        *((label, name, (), ()) for name, label in _INPUTS.items()),
        *((f"vistars_{wire.name}", wire.gives, wire.takes, wire.takes_late) for wire in WIRING),
        ("vistars_guard", "cmd_vel", ("steering",), ()),
    ]
    y_px = [_ROW_PX * (index + 0.7) for index in range(len(rows))]
    x_px = {row[1]: _BOX_PX + _COLUMN_PX * (index + 1) for index, row in enumerate(rows)}
    shapes, marks = [], []
    for index, (label, gives, takes, takes_late) in enumerate(rows):
        x, y, colour = x_px[gives], y_px[index], _COLOURS[index % len(_COLOURS)]
        fill = "#fff" if gives in _INPUTS else "#e8edf4"
        reach = max(x, *(x_px[name] for name in (gives, *takes, *takes_late)))
        shapes += [
            f'<path d="M{_BOX_PX} {y:g}H{reach}" stroke="#bbb"/>',
            f'<rect x="10" y="{y - 13:g}" width="{_BOX_PX - 10}" height="26" rx="5" '
            f'fill="{fill}" stroke="#555"/>',
            f'<text x="20" y="{y + 5:g}">{label}</text>',
        ]
        takers = [
            (y_px[i], gives in row[3]) for i, row in enumerate(rows) if gives in row[2] + row[3]
        ]
        ends = [y, *(at for at, _ in takers)]
        marks += [
            f'<path d="M{x} {min(ends):g}V{max(ends):g}" stroke="{colour}" stroke-width="2"/>',
            f'<rect x="{x - 6}" y="{y - 6:g}" width="12" height="12" fill="{colour}"/>',
            f'<text x="{x + 10}" y="{y - 5:g}" fill="{colour}">{gives}</text>',
            *(
                f'<circle cx="{x}" cy="{at:g}" r="4.5" stroke="{colour}" stroke-width="2" '
                f'fill="{"#fff" if is_late else colour}"/>'
                for at, is_late in takers
            ),
        ]
    width, height = max(x_px.values()) + 80, y_px[-1] + 56
    key = "■ gives a record    ● takes it    ○ takes it one step late"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height:g}" '
            f'width="{width}" font-family="sans-serif" font-size="14">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            *marks,
            f'<text x="10" y="{height - 14:g}" xml:space="preserve">{key}</text>',
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    PICTURE.write_text(picture(), encoding="utf-8")
