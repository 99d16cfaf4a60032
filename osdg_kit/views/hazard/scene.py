"""The ring, its cases and the board, as SVG.

During play the picture is drawn from seats' `View`s, so it cannot hold what they do not know.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from osdg_kit.hazard.episode import View
from osdg_kit.hazard.rules import DECIDE, OPTIONS, WARN, WORK
from osdg_kit.views.theme import ACCENT, BAD, GOOD, INK, MUTED

_WIDTH = 1000
_CARD_W, _CARD_H = 332, 178
_TILE_W, _TILE_STEP = 70, 78
_FELT, _LINE, _PAPER = "#eef3f8", "#9fb3c8", "#fff8dc"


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
    height, scale = (250, 1.0) if players == 2 else (480, 0.8) if players <= 4 else (540, 0.56)
    radii = (_WIDTH - _CARD_W * scale) / 2 - 14, (height - _CARD_H * scale) / 2 - 14
    if players == 2:
        radii = radii[0], 104
    # A ring of two lies across the page; a longer one starts at the top.
    start = (
        math.pi
        if players == 2 or players > 4
        else 1.25 * math.pi
        if players == 4
        else -0.5 * math.pi
    )
    centre = _WIDTH / 2, height / 2

    def at(position: float) -> tuple[float, float]:
        angle = start + 2 * math.pi * position / players
        return centre[0] + radii[0] * math.cos(angle), centre[1] + radii[1] * math.sin(angle)

    parts = [
        f'<rect width="{_WIDTH}" height="{height}" rx="16" fill="{_FELT}"/>',
        f'<ellipse cx="{centre[0]}" cy="{centre[1]}" rx="{radii[0]}" ry="{radii[1]}" '
        f'fill="none" stroke="{_LINE}" stroke-width="3"/>',
    ]
    known = {view.seat: view for view in views}
    for seat, name in enumerate(names):
        queried = seat in known and known[seat].learned is not None
        parts.append(_arrow(at(seat + 0.5), at(seat + 0.51), queried, players == 2))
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


def _arrow(
    point: tuple[float, float], ahead: tuple[float, float], queried: bool, labelled: bool
) -> str:
    (x, y), colour = point, GOOD if queried else _LINE
    turn = math.degrees(math.atan2(ahead[1] - y, ahead[0] - x))
    head = (
        f'<path d="M-11 -11L13 0L-11 11Z" fill="{colour}" '
        f'transform="translate({x:.1f} {y:.1f}) rotate({turn:.0f})"/>'
    )
    if not labelled:
        return head
    words = "queried" if queried else "can query"
    return head + _text(
        x, y + (29 if ahead[0] > x else -19), words, 15, GOOD if queried else MUTED, bold=queried
    )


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
