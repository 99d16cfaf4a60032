"""The playable table."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
import vl_convert

from osdg_kit import hazard, llm
from osdg_kit._core.runs import Location, Run
from osdg_kit.hazard.costs import still_needed
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.players import Player
from osdg_kit.hazard.rules import WEIGHTS
from osdg_kit.hazard.settings import Settings
from osdg_kit.hazard.table import TableGame
from osdg_kit.llm.costs import dollars
from osdg_kit.views.hazard.page import NEXT, page, picture, transcript
from osdg_kit.views.hazard.settings import Controls, field, reveal, row
from osdg_kit.views.hazard.tracker import tracker
from osdg_kit.views.hazard.widgets import Surface
from osdg_kit.views.toolkit.canvas import Canvas
from osdg_kit.views.toolkit.figure import Figure, bundle

# Seconds that running play rests on a stage, and on the reveal, so that a room can follow.
_PACES = {"for an audience": (1.2, 3.5), "brisk": (0.3, 1.0), "as fast as it goes": (0, 0)}


def hazard_table(
    players: Sequence[Player | llm.Model] | None = None,
    *,
    episodes: int = 10,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    memory: str = "none",
    scenario: str = "plain",
    out: Location = "runs/hazard-table",
    budget: float | None = 1.0,
    max_calls: int | None = 300,
    seed: int = 0,
) -> "Table":
    """Play the moral hazard game with buttons, or watch models play it.

    By default you sit beside the script "query". Nothing is sent until you move or press Start.
    `out` is where Save goes, and where a game with a model is kept from its first move.
    The table's `result` holds the episodes finished so far.
    """
    seats = (hazard.Person(), hazard.Script("query")) if players is None else players
    settings = Settings(seats, episodes, [condition], query_cost, weights, memory, scenario, seed)
    return Table(settings, out, budget, max_calls)


class Table:
    """The widgets around a `TableGame`. Whatever waits for a model runs in a thread of its own."""

    def __init__(
        self, settings: Settings, out: Location, budget: float | None, max_calls: int | None
    ) -> None:
        self._controls = Controls(settings, budget, max_calls, self._settings_changed)
        self._surface, self._inspector, self._canvas = Surface(), Surface(), Canvas()
        self._status = ipywidgets.HTML().add_class("osdg-status").add_class("mathjax_ignore")
        self._folder = field(ipywidgets.Text, "Folder", 280, value=str(out))
        self._pace = field(ipywidgets.Dropdown, "Pace", 200, options=_PACES)
        self._inspected = field(ipywidgets.Dropdown, "Episode", 150)
        self._buttons = {
            label: self._button(label, action)
            for label, action in {
                "Start": self._start,
                "Pause": self._pause,
                "Step": self._step,
                "New game": self._new_game,
                "Save": self._save,
                "Open": self._open,
            }.items()
        }
        start, pause, step, *files = self._buttons.values()
        self._transport = row(start, pause, step, self._pace)
        self._folds = ipywidgets.Accordion(
            [self._controls.widget, ipywidgets.VBox([self._inspected, self._inspector])],
            titles=["Settings and players", "Inspector: what each model was sent and said"],
        )
        self.widget = ipywidgets.VBox(
            [
                self._transport,
                self._surface,
                self._status,
                self._canvas,
                row(files[0], self._folder, *files[1:]),
                self._folds,
            ]
        ).add_class("osdg-table")
        # The folder asked for, and the one last used: runs/game, then runs/game-2.
        self._out, self._kept = str(out), ""
        self._error = ""
        self._worker: threading.Thread | None = None
        self._game = TableGame(settings)
        self._notice, self._price = "", ""
        self._busy = self._unready = self._unpriced = False
        self._paused = threading.Event()
        self._tracked: tuple[Any, ...] = ()
        self._guard = threading.RLock()
        self._surface.on_msg(lambda _, message, __: self._receive(message))
        self._inspected.observe(lambda _: self._inspect(), "value")
        self._folds.observe(lambda _: self._inspect(), "selected_index")
        self._attempt(lambda: self._seat(self._game))

    @property
    def result(self) -> hazard.Result:
        """The episodes finished so far."""
        return self._game.result()

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        button = ipywidgets.Button(description=label, layout={"width": "auto"})
        button.on_click(lambda _: self._attempt(action))
        return button

    def _attempt(self, action: Callable[[], None]) -> None:
        with self._guard:
            self._error = self._notice = ""
            with self._reporting(self._game):
                action()
            self._draw()

    @contextlib.contextmanager
    def _reporting(self, game: TableGame) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Jupyter would drop it into a log that no reader opens.
            if game is self._game:
                expected = isinstance(error, ValueError | OSError)
                self._error = str(error) if expected else f"{type(error).__name__}: {error}"

    def _receive(self, message: dict[str, Any]) -> None:
        if "gone" in message:
            self._pause()  # With its cell cleared or run again, nobody could stop the spending.
        else:
            self._attempt(lambda: self._clicked(message))

    def _clicked(self, message: dict[str, Any]) -> None:
        if self._busy or message["turn"] != self._surface.turn:
            return
        game = self._prepared()
        if message["move"] == NEXT and game.episode.stage == OVER:
            game.step()
            return
        stage = game.episode.stage
        if message["move"] != NEXT:
            game.move(message["move"])
        if game.episode.stage == stage:
            self._in_background(lambda: self._advance(game))

    def _advance(self, game: TableGame) -> None:
        game.caps = dict(zip(("budget", "max_calls"), self._controls.caps, strict=True))
        game.step()

    def _step(self) -> None:
        game = self._prepared()
        if not self._busy:
            self._in_background(lambda: self._advance(game))

    def _start(self) -> None:
        if self._busy:
            return
        game = self._prepared()
        self._paused = paused = threading.Event()

        def play_on() -> None:
            while not (game.done or paused.is_set()):
                self._advance(game)
                self._draw()
                if not game.done:
                    paused.wait(self._pace.value[game.episode.stage == OVER])

        self._in_background(play_on)

    def _pause(self) -> None:
        # The calls in flight are paid for, so their stage is played out.
        self._paused.set()

    def _new_game(self) -> None:
        settings = self._controls.settings
        if (
            self._game.begun
            and settings.seed == self._game.settings.seed
            and settings.person is not None
        ):
            # The reveals have shown this seed's hazards.
            settings = replace(settings, seed=settings.seed + 1)
            self._controls.game["seed"].value, self._notice = settings.seed, ""
        self._seat(TableGame(settings))

    def _save(self) -> None:
        if self._busy:
            raise ValueError("Pause the game, or wait for the models, and then save.")
        self._keep()
        self._notice = f"Saved in {self._folder.value}, and later moves will be too."

    def _open(self) -> None:
        game = TableGame.open(self._folder.value.strip())
        self._controls.show(game.settings)
        game.settings = self._controls.settings
        self._seat(game)
        self._notice = f"Opened {self._folder.value}."

    def _settings_changed(self) -> None:
        self._attempt(self._follow_settings)

    def _follow_settings(self) -> None:
        game, now = self._game, self._game.settings
        self._unready = not game.begun
        wanted = self._controls.settings
        if not game.begun:
            self._seat(TableGame(wanted))
        elif replace(wanted, episodes=now.episodes).header != now.header:
            self._notice = "Press New game to play with these settings."
        else:
            played = max(n for _, n in [*game.log.finished, ("", game.episode.number)])
            game.settings = replace(now, episodes=max(wanted.episodes, played))

    def _seat(self, game: TableGame) -> None:
        """Leave the game in play for another."""
        self._paused.set()
        self._game, self._busy, self._unready, self._price = game, False, False, ""
        if game.settings.agents:
            self._in_background(lambda: self._estimate(game))

    def _estimate(self, game: TableGame) -> None:
        estimate = still_needed(game.settings, Run(game.folder.path))
        if game is self._game:
            self._price, self._unpriced = f"Estimate: {estimate}", estimate.cost is None

    def _prepared(self) -> TableGame:
        """The game in play, with its keys, and with a folder if there will be replies to keep."""
        if self._unready:
            self._follow_settings()
            raise ValueError("The settings have made a new game. Look it over, and go on.")
        game = self._game
        game.settings = self._controls.connect(game.settings)
        if game.settings.agents and self._unpriced and self._controls.caps[0] is not None:
            raise ValueError(
                "A model's price is unknown, so a budget in dollars cannot be kept. Clear the "
                "budget under Settings, and let the most calls cap the game."
            )
        if game.settings.agents and game.folder.path is None:
            self._keep()
        return game

    def _keep(self) -> None:
        typed = self._folder.value.strip()
        if typed != self._kept:
            self._out = typed
        saved = self._game.save(self._out)
        short = saved.relative_to(Path.cwd()) if saved.is_relative_to(Path.cwd()) else saved
        self._folder.value = self._kept = str(short)

    def _in_background(self, work: Callable[[], None]) -> None:
        game = self._game

        def run() -> None:
            with self._reporting(game):
                work()
            with self._guard:
                if game is self._game:
                    self._busy = False
                    self._draw()

        self._busy = True
        self._worker = threading.Thread(target=run, daemon=True)
        self._worker.start()

    def _draw(self) -> None:
        with self._guard:
            game, busy = self._game, self._busy
            episode, person = game.episode, game.settings.person
            past = [] if person is None else game.log.history(episode, person)
            wait = "Waiting for the models…" if self._price else "Pricing the game…"
            waiting = wait if busy and game.settings.agents else ""
            self._surface.show(page(episode, past, waiting=waiting))
            reveal(self._transport, person is None)
            for label in ("Start", "Step"):
                self._buttons[label].disabled = busy or game.done
            self._buttons["Pause"].disabled = not busy or self._paused.is_set()
            lines = [escape(line) for line in (self._notice, self._price, self._spent()) if line]
            alert = [f"<b role='alert'>{escape(self._error)}</b>"] if self._error else []
            self._status.value = "<br>".join(alert + lines)
            self._track(game)

    def _spent(self) -> str:
        session = self._game.session
        if not session.ledger.calls:
            return ""
        calls, cost = session.ledger.calls, dollars(session.ledger.cost)
        return f"Calls so far: {calls}, {cost}. Every reply is saved as it arrives."

    def _track(self, game: TableGame) -> None:
        finished = sorted(number for _, number in list(game.log.finished))
        if (state := (game, finished, game.settings.episodes)) == self._tracked:
            return
        self._tracked = state
        self._canvas.frame = tracker(game.result()).frame
        # Only finished episodes: a model's prompt can hold the hazard of the person's own case.
        self._inspected.options = finished[::-1]
        self._inspected.value = finished[-1] if finished else None
        self._inspect()

    def _inspect(self) -> None:
        if self._folds.selected_index == 1:
            calls = self.result.calls
            self._inspector.show(transcript(calls[calls["episode"] == self._inspected.value]))

    def __repr__(self) -> str:
        settings, episode = self._game.settings, self._game.episode
        ring = " → ".join(settings.names)
        return f"A table to play at: {ring}. Episode {episode.number} of {settings.episodes}."

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, _ = bundle(self.widget, Figure(caption=repr(self)))
        data["image/png"] = vl_convert.svg_to_png(picture(self._game.episode))
        return data, {}
