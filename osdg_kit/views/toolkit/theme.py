"""One colour for each thing, and type large enough for a projector."""

import itertools
from collections.abc import Iterable
from typing import Any

from osdg_kit._core.text import name_key

INK = "#222222"
MUTED = "#666666"
FAINT = "#d9d9d9"
# Blue against orange, and dark against light, so that no kind of colour blindness merges them.
GOOD = "#2166ac"
BAD = "#f4a582"
ACCENT = "#b2182b"

# Paul Tol's colour-blind-safe "muted" scheme. Enforcers are warm and protectors are cool.
_STRATEGIES = {
    "mirror": "#332288",
    "cooperation coalition": "#882255",
    "chivalry": "#117733",
    "conditional cooperator": "#cc6677",
    "anti exploiter": "#44aa99",
    "universalizability": "#88ccee",
    "intelligence": "#999933",
    "generous": "#ddcc77",
    "selfish": INK,
    "guardian": "#aa4499",
    "enforcer": "#ee7733",
}
PALETTE = (
    "#332288",
    "#ee7733",
    "#117733",
    "#88ccee",
    "#882255",
    "#ddcc77",
    "#44aa99",
    "#cc6677",
    "#999933",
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
    spare = itertools.cycle(free if len(free) > 2 else PALETTE)
    return {name: colour or next(spare) for name, colour in fixed.items()}
