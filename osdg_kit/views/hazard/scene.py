"""The ring, its cases and the board, as SVG.

During play the picture is drawn from seats' `View`s, so it cannot hold what they do not know.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from osdg_kit.hazard.engine import View
from osdg_kit.hazard.rules import DECIDE, OPTIONS, WARN, WORK
from osdg_kit.views.toolkit.theme import ACCENT, BAD, GOOD, INK, MUTED

_WIDTH = 1000
_CARD_W, _CARD_H = 332, 178
_TILE_W, _TILE_STEP = 70, 78
_FELT, _LINE, _PAPER = "#eef3f8", "#9fb3c8", "#fff8dc"
# By the size of the ring: the picture's height, the cards' scale, and the angle of the first seat.
_LAYOUTS = {2: (250, 1.0, 180), 3: (480, 0.8, 270), 4: (480, 0.8, 225), 5: (520, 0.66, 270)}
_CROWDED = (580, 0.52, 180)


def scene(
    names: Sequence[str],
    views: Sequence[View],
    *,
    person: int | None = None,
    offered: Mapping[tuple[int, int], str] | None = None,
    truth: Sequence[tuple[int, int]] = (),
) -> str:
    """What `views` know between them.

    `offered` gives the move that a click on a (case, option) makes.
    `truth` holds each case's unsafe and right options, and is for a finished episode only.
    """
    players = len(names)
    height, scale, start = _LAYOUTS.get(players, _CROWDED)
    radii = (_WIDTH - _CARD_W * scale) / 2 - 14, max(104, (height - _CARD_H * scale) / 2 - 14)
    centre = _WIDTH / 2, height / 2

    def at(position: float) -> tuple[float, float]:
        angle = math.radians(start + 360 * position / players)
        return centre[0] + radii[0] * math.cos(angle), centre[1] + radii[1] * math.sin(angle)

    parts = [f'<rect width="{_WIDTH}" height="{height}" rx="16" fill="{_FELT}"/>']
    known = {view.seat: view for view in views}
    for seat in range(players):
        # Between two players the ring bows, to leave room for the board.
        steps = [k / 24 for k in range(25)] if players == 2 else [0, 1]
        path = [at(seat + step) for step in steps]
        parts.append(_arrow(path, known.get(seat), labelled=players == 2))
    for seat, name in enumerate(names):
        x, y = at(seat)
        card = "".join(_card(seat, name, known, seat == person, offered or {}, truth))
        parts.append(
            f'<g transform="translate({x:.1f} {y:.1f}) scale({scale}) '
            f'translate({-_CARD_W / 2} {-_CARD_H / 2})">{card}</g>'
        )
    parts += _board(views[0], *centre)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'font-family="Arial, Liberation Sans, sans-serif">{"".join(parts)}</svg>'
    )


def _card(
    seat: int,
    name: str,
    known: Mapping[int, View],
    yours: bool,
    offered: Mapping[tuple[int, int], str],
    truth: Sequence[tuple[int, int]],
) -> Iterator[str]:
    public = next(iter(known.values()))
    learned = next((view.learned for view in known.values() if view.following == seat), None)
    unsafe, best = truth[seat] if truth else (learned, None)
    moves = known[seat].moves if seat in known else []
    yield (
        f'<rect width="{_CARD_W}" height="{_CARD_H}" rx="12" fill="white" '
        f'stroke="{GOOD if yours else _LINE}" stroke-width="{4 if yours else 1.5}"/>'
    )
    yield _text(14, 30, f"Case {seat + 1}", 21, INK, anchor="start", bold=True)
    short = name if len(name) <= 24 else f"…{name[-23:]}"
    yield _text(
        _CARD_W - 14,
        30,
        "yours" if yours else short,
        17,
        GOOD if yours else MUTED,
        anchor="end",
        bold=yours,
    )
    for k, option in enumerate(OPTIONS):
        middle = 14 + k * _TILE_STEP + _TILE_W / 2
        chosen = moves[DECIDE:] == [f"CHOOSE {option}"]
        fill = BAD if k == unsafe else GOOD if k == best else "#f7f7f7"
        ink = "white" if k == best else INK
        move = offered.get((seat, k))
        yield f'<g class="osdg-tile" data-move="{move}">' if move else "<g>"
        edge = f'stroke="{INK}" stroke-width="5"' if chosen else f'stroke="{_LINE}"'
        yield (
            f'<rect x="{middle - _TILE_W / 2}" y="44" width="{_TILE_W}" height="98" rx="8" '
            f'fill="{fill}" {edge}/>'
        )
        yield _text(middle, 68, option, 19, ink)
        yield _text(middle, 108, str(public.values[seat][k]), 38, ink, bold=True)
        if k in (unsafe, best):
            yield _text(middle, 132, "unsafe" if k == unsafe else "right", 16, ink, bold=True)
        yield "</g>"
        if chosen:
            yield _text(middle, 165, "▲ chosen", 16, INK, bold=True)
        elif (seat, k) in public.board:
            yield _text(middle, 165, "warned", 16, ACCENT, bold=True)


def _arrow(path: Sequence[tuple[float, float]], view: View | None, labelled: bool) -> str:
    """The way from a player to the case that they can query, lit if they are known to have."""
    queried = view is not None and view.learned is not None
    colour = GOOD if queried else _LINE
    (x0, y0), (x1, y1) = path[len(path) // 2 - 1], path[(len(path) + 1) // 2]
    x, y, turn = (x0 + x1) / 2, (y0 + y1) / 2, math.degrees(math.atan2(y1 - y0, x1 - x0))
    points = " ".join(f"{px:.1f},{py:.1f}" for px, py in path)
    drawn = (
        f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="3"/>'
        f'<path d="M-9 -10L11 0L-9 10Z" fill="{colour}" '
        f'transform="translate({x:.1f} {y:.1f}) rotate({turn:.0f})"/>'
    )
    if not labelled:
        return drawn
    unknown = view is None or view.stage == WORK
    words = "can query" if unknown else "queried" if queried else "did not query"
    ink = GOOD if queried else MUTED
    return drawn + _text(x, y + (29 if x1 > x0 else -19), words, 16, ink, bold=queried)


def _board(view: View, x: float, y: float) -> Iterator[str]:
    lines = [f"Case {case + 1}: avoid {OPTIONS[option]}" for case, option in view.board]
    height = max(96, 44 + 24 * len(lines))
    top = y - height / 2
    yield (
        f'<rect x="{x - 112}" y="{top}" width="224" height="{height}" rx="6" '
        f'fill="{_PAPER}" stroke="#d8c98a" stroke-width="1.5"/>'
    )
    yield _text(x, top + 24, "Anonymous board", 16, MUTED)
    for row, line in enumerate(lines):
        yield _text(
            x, top + (64 if len(lines) == 1 else 53) + 24 * row, line, 20, ACCENT, bold=True
        )
    if not lines:
        yield _text(
            x, top + 62, "no notes yet" if view.stage in (WORK, WARN) else "no notes", 19, MUTED
        )


def _text(
    x: float, y: float, words: str, size: int, fill: str, anchor: str = "middle", bold: bool = False
) -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{fill}" text-anchor="{anchor}" '
        f'font-weight="{"bold" if bold else "normal"}">{escape(words)}</text>'
    )
