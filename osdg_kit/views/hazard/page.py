"""The playable table as HTML and SVG, from the templates beside this file.

Until an episode is over the templates are handed seats' `View`s and never the cases, so a page
cannot hold what its players do not know.
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from osdg_kit.hazard import rules
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.views.toolkit import theme

# By the size of the ring: the picture's height, the cards' scale, and the angle of the first seat.
_LAYOUTS = {2: (250, 1.0, 180), 3: (480, 0.8, 270), 4: (480, 0.8, 225), 5: (520, 0.66, 270)}
_CROWDED = (580, 0.52, 180)
_WIDTH, _CARD_WIDTH, _CARD_HEIGHT = 1000, 332, 178

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"rules": rules, "theme": theme, "OVER": OVER, "OPTIONS": rules.OPTIONS}


def page(episode: Episode, past: Sequence[View], *, waiting: str) -> str:
    """Everything on the table.

    `past` is the person's own history, where the game has one. `waiting` says what holds up play.
    """
    settings = episode.settings
    to_move = settings.person in episode.waiting and not waiting
    return _templates.get_template("page.html").render(
        settings=settings,
        earnings=_earnings(episode),
        views=_views(episode),
        picture=picture(episode, clickable=to_move),
        to_move=to_move,
        waiting=waiting,
        ended=episode if episode.stage == OVER else None,
        past=past,
    )


def picture(episode: Episode, clickable: bool = False) -> str:
    """The ring as the person sees it; with no person, all that the players know between them."""
    views = _views(episode)
    seats = range(episode.players)
    # The options that are marked as unsafe and as best, by case.
    if episode.stage == OVER:
        unsafe = dict(enumerate(episode.cases.unsafe[0]))
        best = dict(enumerate(episode.cases.best[0]))
    else:
        unsafe = {view.following: view.learned for view in views}
        best = {}
    at = partial(_place, players=episode.players)
    steps: list[float] = [0, 1]
    if episode.players == 2:  # The arrows bow, to leave room for the board between them.
        steps = [k / 24 for k in range(25)]
    height, scale, _ = _LAYOUTS.get(episode.players, _CROWDED)
    return _templates.get_template("ring.html").render(
        size=(_WIDTH, height),
        card=(_CARD_WIDTH, _CARD_HEIGHT),
        scale=scale,
        places=[at(seat) for seat in seats],
        arrows=[_arrow([at(seat + step) for step in steps]) for seat in seats],
        settings=episode.settings,
        public=views[0],
        known={view.seat: view for view in views},
        unsafe=unsafe,
        best=best,
        legal=episode.legal(views[0].seat) if clickable else [],
    )


def transcript(calls: pd.DataFrame) -> str:
    """What each model was sent and said in one episode."""
    rows = calls.fillna({"thinking": ""}).to_dict("records")
    return _templates.get_template("transcript.html").render(calls=rows)


def _earnings(episode: Episode) -> dict[str, Any]:
    if episode.stage != OVER:
        return {}
    scored = episode.outcomes()
    names = "local_right", "right", "team_success", "queried"
    return episode.settings.prices.earnings(*(np.array(scored[name]) for name in names))


def _views(episode: Episode) -> list[View]:
    """What may be shown: the person's own view, or everyone's if it can give nothing away."""
    person = episode.settings.person
    if person is None or episode.stage == OVER:
        return [episode.view(seat) for seat in range(episode.players)]
    return [episode.view(person)]


def _place(position: float, players: int) -> tuple[float, float]:
    """A point of the ring. Whole positions are the seats."""
    height, scale, start = _LAYOUTS.get(players, _CROWDED)
    across = (_WIDTH - _CARD_WIDTH * scale) / 2 - 14
    up = max(104, (height - _CARD_HEIGHT * scale) / 2 - 14)
    angle = math.radians(start + 360 * position / players)
    x = _WIDTH / 2 + across * math.cos(angle)
    y = height / 2 + up * math.sin(angle)
    return round(x, 1), round(y, 1)


def _arrow(path: list[tuple[float, float]]) -> dict[str, Any]:
    """A path, with the place and the direction of an arrowhead at its middle."""
    x0, y0 = path[len(path) // 2 - 1]
    x1, y1 = path[(len(path) + 1) // 2]
    turn = round(math.degrees(math.atan2(y1 - y0, x1 - x0)))
    return {"path": path, "x": (x0 + x1) / 2, "y": (y0 + y1) / 2, "turn": turn}
