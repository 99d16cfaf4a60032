"""What the playable table shows: its widgets, and the HTML and SVG that fill them."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import jinja2
import numpy as np
import pandas as pd
import traitlets

from osdg_kit.hazard import rules
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.hazard.table import TableGame
from osdg_kit.llm.costs import dollars
from osdg_kit.views.hazard.charts import tracker
from osdg_kit.views.hazard.controls import field, reveal, row
from osdg_kit.views.toolkit import theme
from osdg_kit.views.toolkit.canvas import Canvas, asset, widget_script

# Seconds that a page has to say that it is still open.
PATIENCE = 10
# Seconds that running play rests on a stage, and on the reveal, so that a room can follow.
_PACES = {"for an audience": (1.2, 3.5), "brisk": (0.3, 1.0), "as fast as it goes": (0, 0)}
_SETTINGS_FOLD = 0
_INSPECTOR_FOLD = 1
# The table is taller than a screen, so an error is shown under the controls that led to it.
TOP, MIDDLE, BOTTOM = "under Start", "under the moves", "under Save"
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


class Surface(anywidget.AnyWidget):
    """Shows escaped HTML. A click on an element with `data-move` calls `clicked` with that move."""

    _esm = widget_script("hazard/surface.js")
    _css = asset("hazard/surface.css")
    html = traitlets.Unicode().tag(sync=True)
    turn = traitlets.Int().tag(sync=True)

    def __init__(self, clicked: Callable[[str], None] = lambda move: None) -> None:
        super().__init__()
        self._clicked = clicked
        self._ever_shown = False
        self._answered = threading.Event()
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], __: Any) -> None:
        if "here" in message:
            self._ever_shown = True
            self._answered.set()
        elif message["turn"] == self.turn:
            self._clicked(message["move"])

    def abandoned(self) -> bool:
        """Whether the page that showed this is gone. It waits, so call it off the main thread.

        A page that is closed cannot be relied on to say so. An open one can be asked.
        """
        self._answered.clear()
        self.send("anyone there?")
        return self._ever_shown and not self._answered.wait(PATIENCE)

    def show(self, html: str) -> None:
        """Replace the page, if this one differs."""
        if html != self.html:
            with self.hold_sync():
                self.html, self.turn = html, self.turn + 1


class Folds(ipywidgets.Accordion):
    """Widgets folded away under their titles."""

    # Colab pairs ipywidgets 7, which lacks this, with a page that cannot draw without it.
    titles = traitlets.Tuple().tag(sync=True)

    def __init__(self, children: list[Any], titles: tuple[str, ...]) -> None:
        super().__init__(children=children, titles=titles)
        for place, title in enumerate(titles):
            self.set_title(place, title)
        self.selected_index: int | None = None


class Screen:
    """The table's widgets, from top to bottom. They show a game, and never play it.

    `settings` is the widget of the settings, and `moved` is called with each move that is clicked.
    """

    def __init__(self, settings: Any, folder: str, moved: Callable[[str], None]) -> None:
        labels = "Start", "Pause", "Step", "New game", "Save", "Open", "Discard it", "Keep it"
        self.buttons = {
            label: ipywidgets.Button(description=label, layout={"width": "auto"})
            for label in labels
        }
        start, pause, step, new_game, save, open_game, discard, keep = self.buttons.values()
        self.surface = Surface(moved)
        self.canvas = Canvas()
        self.status = _status_line()
        self.alerts = {place: _status_line() for place in (TOP, MIDDLE, BOTTOM)}
        self.pace = field(ipywidgets.Dropdown, "Pace", 200, options=_PACES)
        self.playback = row(start, pause, step, self.pace)
        self.folder = field(ipywidgets.Text, "Folder", 280, value=folder)
        warning = ipywidgets.Label("This game is not saved, and would be lost.")
        self.question = row(warning, discard, keep)
        self.inspected = field(ipywidgets.BoundedIntText, "Episode", 150, min=1, max=1)
        self.inspector = Surface()
        calls = ipywidgets.VBox([self.inspected, self.inspector])
        titles = "Settings and players", "Inspector: what each model was sent and said"
        self.folds = Folds([settings, calls], titles)
        top = [self.playback, self.alerts[TOP]]
        middle = [self.surface, self.alerts[MIDDLE], self.status, self.canvas]
        files = row(new_game, self.folder, save, open_game)
        bottom = [files, self.alerts[BOTTOM], self.question, self.folds]
        self.widget = ipywidgets.VBox([*top, *middle, *bottom]).add_class("osdg-table")
        self._charted: tuple[Any, ...] = ()  # What the chart was last drawn from.
        self.inspected.observe(self._inspect, "value")
        self.folds.observe(self._inspect, "selected_index")

    def show_game(self, game: TableGame, waiting: str) -> None:
        """Draw the episode in play, and the metrics. `waiting` says what holds up play."""
        self._game = game
        past = []
        if game.settings.person is not None:
            past = game.log.history(game.episode, game.settings.person)
        self.surface.show(page(game.episode, past, waiting=waiting))
        state = (game, finished(game), game.settings.episodes)
        if state != self._charted:
            self._charted = state
            self.canvas.frame = tracker(game.result()).frame
            self.inspected.max = max(finished(game), default=1)
            # An open inspector stays on the episode that is being read.
            if self.folds.selected_index != _INSPECTOR_FOLD:
                self.inspected.value = self.inspected.max
            self._inspect()

    def show_messages(self, game: TableGame, lines: list[str], errors: Mapping[str, str]) -> None:
        """Write `lines` under the game, with what it has cost, and each error at its place."""
        ledger = game.session.ledger
        if ledger.calls:
            spent = f"Calls so far: {ledger.calls}, {dollars(ledger.cost)}. Every reply is saved."
            lines = [*lines, spent]
        self.status.value = "<br>".join(escape(line) for line in lines if line)
        for place, alert in self.alerts.items():
            error = errors.get(place, "")
            alert.value = f"<b role='alert'>{escape(error)}</b>"
            reveal(alert, bool(error))

    def open_settings(self) -> None:
        self.folds.selected_index = _SETTINGS_FOLD

    def _inspect(self, _: Any = None) -> None:
        if self.folds.selected_index == _INSPECTOR_FOLD:
            # Only finished episodes: a model's prompt can hold the hazard of the person's own case.
            calls = self._game.result().calls
            self.inspector.show(transcript(calls[calls["episode"] == self.inspected.value]))


def _status_line() -> Any:
    return ipywidgets.HTML().add_class("osdg-status").add_class("mathjax_ignore")


def finished(game: TableGame) -> list[int]:
    """The numbers of the episodes that are over."""
    # The log is copied first, since the thread that plays may add to it.
    return sorted(number for _, number in list(game.log.finished))


def page(episode: Episode, past: Sequence[View], *, waiting: str) -> str:
    """Everything on the table, as HTML.

    Until an episode is over the templates are handed seats' `View`s and never the cases, so a page
    cannot hold what its players do not know.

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
