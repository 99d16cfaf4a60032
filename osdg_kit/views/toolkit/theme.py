"""One colour for each thing, and type large enough for a projector."""

import itertools
from collections.abc import Iterable
from typing import Any

from osdg_kit._core.text import name_key

INK = "#222222"
MUTED = "#666666"
FAINT = "#d9d9d9"
EMPTY = "#f4f4f4"  # a cell or a bar with nothing in it
# Blue against orange, and dark against light, so that no kind of colour blindness merges them.
GOOD = "#2166ac"
# BAD fills cells and regions. It is too pale for a mark on white, which takes ORANGE.
BAD = "#f5a885"
ORANGE = "#e8702a"
GREY = "#919191"
ACCENT = "#b2182b"

# After Paul Tol's colour-blind-safe "muted" scheme, darkened to a contrast of 3:1 on white
# (WCAG 1.4.11). Enforcers are warm and protectors are cool.
_STRATEGIES = {
    "mirror": "#332288",
    "cooperation coalition": "#882255",
    "chivalry": "#117733",
    "conditional cooperator": "#cc6677",
    "anti exploiter": "#31a48c",
    "universalizability": "#6899c4",
    "intelligence": "#979746",
    "generous": "#b38f18",
    "selfish": INK,
    "guardian": "#aa4499",
    "enforcer": "#c44600",
}
PALETTE = (
    "#332288",
    "#c44600",
    "#117733",
    "#6899c4",
    "#882255",
    "#b38f18",
    "#31a48c",
    "#cc6677",
    "#979746",
)

CONFIG: dict[str, Any] = {
    "font": "Arial, Liberation Sans, sans-serif",
    "background": "white",
    "padding": 10,
    "view": {"stroke": None},
    "concat": {"spacing": 32},
    "title": {
        "anchor": "start",
        "fontSize": 16,
        "color": INK,
        "offset": 10,
        "subtitleFontSize": 13,
        "subtitleColor": MUTED,
    },
    "axis": {
        "labelFontSize": 13,
        "titleFontSize": 13,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "labelLimit": 210,
        "maxExtent": 230,
        "gridColor": "#ececec",
        "domainColor": FAINT,
        "tickColor": FAINT,
    },
    "axisQuantitative": {"tickCount": 6, "labelSeparation": 6},
    "legend": {
        "labelFontSize": 13,
        "titleFontSize": 13,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "labelLimit": 240,
        "titleLimit": 400,
    },
    "header": {"labelFontSize": 13, "titleFontSize": 13},
    "text": {"fontSize": 13, "color": INK},
    "range": {"category": list(PALETTE)},
}


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each strategy. The published ones keep theirs in every pool."""
    fixed = {name: _STRATEGIES.get(name_key(name, loose=True)) for name in names}
    free = [colour for colour in PALETTE if colour not in fixed.values()]
    if len(free) <= 2:  # So few would repeat too often.
        free = list(PALETTE)
    spare = itertools.cycle(free)
    return {name: colour or next(spare) for name, colour in fixed.items()}
