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

from osdg_kit import hazard
from osdg_kit._core.runs import Location, Run
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import EpisodeLog
from osdg_kit.hazard.players import Players
from osdg_kit.hazard.rules import WEIGHTS, Contract
from osdg_kit.hazard.runner import still_needed
from osdg_kit.hazard.settings import Settings
from osdg_kit.hazard.table import TableGame
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.session import Session
from osdg_kit.views.hazard.charts import tracker
from osdg_kit.views.hazard.controls import Controls, field, reveal, row
from osdg_kit.views.hazard.page import page, picture, transcript
from osdg_kit.views.hazard.widgets import Folds, Surface
from osdg_kit.views.toolkit.canvas import Canvas
from osdg_kit.views.toolkit.figure import Figure, bundle

# Seconds that running play rests on a stage, and on the reveal, so that a room can follow.
_PACES = {"for an audience": (1.2, 3.5), "brisk": (0.3, 1.0), "as fast as it goes": (0, 0)}
_SETTINGS_FOLD = 0
_INSPECTOR_FOLD = 1
# The table is taller than a screen, so an error is shown under the controls that led to it.
_TOP, _MIDDLE, _BOTTOM = "under the transport", "under the moves", "under the files"


def hazard_table(
    players: Players | None = None,
    *,
    episodes: int = 10,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    contract: Contract = "individual",
    notes: str = "anyone",
    memory: str = "none",
    scenario: str = "plain",
    out: Location = "runs/hazard-table",
    budget: float | None = 1.0,
    max_calls: int | None = 300,
    seed: int = 0,
) -> "Table":
    """Play the moral hazard game with buttons, or watch models play it.

    Nothing is sent until you move or press Start.

    Parameters
    ----------
    players : list, optional
        As in `hazard.play`, with `hazard.Person()` for your seat. By default you sit beside the
        script "query".
    episodes, condition, query_cost, weights, contract, notes, memory, scenario, seed
        As in `hazard.play`, for up to 500 episodes.
    out : path
        Where Save goes, and where a game with a model is kept from its first move.
    budget, max_calls : optional
        Caps in dollars and in calls. For a model with no known price, give `budget=None`.

    Returns
    -------
    Table
        Its `result` holds the episodes finished so far.
    """
    seats = (hazard.Person(), hazard.Script("query")) if players is None else players
    settings = Settings(
        seats, episodes, [condition], query_cost, weights, memory, scenario, seed, contract, notes
    )
    return Table(settings, str(out), {"budget": budget, "max_calls": max_calls})


class Table:
    """The widgets around a `TableGame`. Whatever waits for a model runs in a thread of its own."""

    def __init__(self, settings: Settings, out: str, caps: dict[str, Any]) -> None:
        functions = list(settings.functions.values())
        self._controls = Controls(lambda: self._attempt(self._follow_controls, _BOTTOM), functions)
        self._controls.caps = caps
        self._controls.show(settings)
        self._surface = Surface(lambda move: self._attempt(lambda: self._move(move)))
        self._inspector = Surface()
        self._canvas = Canvas()
        self._status = _status_line()
        self._alerts = {place: _status_line() for place in (_TOP, _MIDDLE, _BOTTOM)}
        self._folder = field(ipywidgets.Text, "Folder", 280, value=out)
        self._pace = field(ipywidgets.Dropdown, "Pace", 200, options=_PACES)
        self._inspected = field(ipywidgets.BoundedIntText, "Episode", 150, min=1, max=1)
        self._buttons: dict[str, Any] = {}
        button = self._button
        self._transport = row(
            button("Start", self._start, _TOP),
            button("Pause", self._pause, _TOP),
            button("Step", self._step, _TOP),
            self._pace,
        )
        self._question = row(
            ipywidgets.Label("This game is not saved, and would be lost."),
            button("Discard it", lambda: self._on_discard()),
            button("Keep it", lambda: None),
        )
        self._folds = Folds(
            {
                "Settings and players": self._controls.widget,
                "Inspector: what each model was sent and said": ipywidgets.VBox(
                    [self._inspected, self._inspector]
                ),
            }
        )
        files = row(
            button("New game", self._new_game),
            self._folder,
            button("Save", self._save),
            button("Open", self._open),
        )
        top = [self._transport, self._alerts[_TOP]]
        middle = [self._surface, self._alerts[_MIDDLE], self._status, self._canvas]
        bottom = [files, self._alerts[_BOTTOM], self._question, self._folds]
        self.widget = ipywidgets.VBox([*top, *middle, *bottom])
        self.widget.add_class("osdg-table")
        # The folder that was asked for, such as runs/game, and the one last used: runs/game-2.
        self._out = out
        self._last_saved = ""
        self._game = TableGame(settings)
        self._worker = threading.Thread()
        # The lines under the table.
        self._error = ""
        self._error_place = _MIDDLE
        self._provider_fault = ""  # Set while a call that failed is being tried again.
        self._notice = ""
        self._price = ""
        self._busy = False
        self._settings_faulty = False  # The controls were changed, but describe no playable game.
        self._price_unknown = False
        self._paused = threading.Event()
        self._guard = threading.RLock()
        self._tracked: tuple[Any, ...] = ()  # What the chart was last drawn from.
        self._inspected.observe(lambda _: self._inspect(), "value")
        self._folds.observe(lambda _: self._inspect(), "selected_index")
        self._attempt(lambda: self._seat(self._game))

    @property
    def result(self) -> hazard.Result:
        """The episodes finished so far."""
        return self._game.result()

    def _button(self, label: str, action: Callable[[], None], place: str = _BOTTOM) -> Any:
        self._buttons[label] = ipywidgets.Button(description=label, layout={"width": "auto"})
        self._buttons[label].on_click(lambda _: self._attempt(action, place))
        return self._buttons[label]

    def _attempt(self, action: Callable[[], None], place: str = _MIDDLE) -> None:
        """Do what the user asked for, and draw the table again, with any error at `place`."""
        with self._guard:
            self._error_place = place
            self._error = ""
            self._notice = ""
            reveal(self._question, False)
            with self._reporting(self._game):
                action()
            self._draw()

    @contextlib.contextmanager
    def _reporting(self, game: TableGame) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Jupyter would drop it into a log that no reader opens.
            if game is not self._game:
                return
            if isinstance(error, ValueError | OSError):
                self._error = str(error)
            else:
                self._error = f"{type(error).__name__}: {error}"

    def _move(self, move: str) -> None:
        if self._busy:
            return
        game = self._prepared()
        stage = game.episode.stage
        if move != "NEXT":
            game.move(move)
        if stage == OVER:
            game.step()  # This only deals the next episode, so it waits for no model.
        elif game.episode.stage == stage:
            self._play_a_stage(game)

    def _step(self) -> None:
        if not self._busy:
            self._play_a_stage(self._prepared())

    def _play_a_stage(self, game: TableGame) -> None:
        self._paused = threading.Event()
        self._in_background(game.step)

    def _watch(self, game: TableGame, session: Session) -> None:
        """Say at once that a provider is failing, and give up on it if the user has paused."""
        failures = list(session.retrying.values())
        fault = ""
        if failures:
            fault = (
                f"A call failed, and is being tried again. Pause stops that. {failures[0].detail}"
            )
            if self._paused.is_set() or game is not self._game:
                session.stop("Paused while the provider was failing. No reply is lost.")
        if game is self._game and fault != self._provider_fault:
            self._provider_fault = fault
            self._draw()

    def _start(self) -> None:
        if self._busy:
            return
        game = self._prepared()
        paused = threading.Event()
        self._paused = paused

        def play_on() -> None:
            while not (game.done or paused.is_set()):
                if self._surface.abandoned():
                    raise ValueError("Paused, since the page did not answer. Press Start to go on.")
                if paused.is_set():  # Pause was pressed while the page was being asked.
                    return
                game.caps = self._controls.caps
                game.step()
                self._draw()
                if game.done:
                    return
                on_a_stage, on_the_reveal = self._pace.value
                paused.wait(on_the_reveal if game.episode.stage == OVER else on_a_stage)

        self._in_background(play_on)

    def _pause(self) -> None:
        # The calls in flight are paid for, so their stage is played out.
        self._paused.set()

    def _new_game(self) -> None:
        settings = self._controls.settings
        old = self._game
        if old.begun and settings.seed == old.settings.seed and settings.person is not None:
            # The reveals have shown this seed's hazards.
            settings = replace(settings, seed=settings.seed + 1)

        def begin() -> None:
            self._controls.game["seed"].value = settings.seed
            self._notice = ""
            self._seat(TableGame(settings))

        self._leave(begin)

    def _open(self) -> None:
        path = self._folder.value.strip()
        game = TableGame.open(path, self._controls.functions)

        def take_up() -> None:
            self._controls.show(game.settings, game.addresses())
            self._controls.caps = game.caps or self._controls.caps
            game.settings = self._controls.settings
            self._seat(game)
            self._notice = f"Opened {path}."
            if game.settings.agents and not game.caps:
                self._notice += " It records no caps, so check those under Settings."
            if any(self._controls.seats[seat].unconfirmed for seat in game.settings.agents):
                self._notice += " Nothing is sent until you confirm each model's address, below."
                self._folds.selected_index = _SETTINGS_FOLD

        self._leave(take_up)

    def _leave(self, action: Callable[[], None]) -> None:
        """Do what ends the game in play, or ask first if that would lose it."""
        self._on_discard = action
        if self._game.begun and self._game.folder.path is None:
            reveal(self._question, True)
        else:
            action()

    def _save(self) -> None:
        if self._busy:
            raise ValueError("Pause the game, or wait for the models, and then save.")
        typed = self._folder.value.strip()
        if typed != self._last_saved:
            self._out = typed
        game = self._game
        game.caps = self._controls.caps
        with contextlib.suppress(ValueError):  # A game can be saved before it is ready to play.
            game.settings = self._controls.connect(game.settings)
        saved = game.save(typed if game.folder.path else self._out)
        if saved.is_relative_to(Path.cwd()):
            saved = saved.relative_to(Path.cwd())
        self._last_saved = str(saved)
        self._folder.value = str(saved)
        self._notice = f"Saved in {saved}, and later moves will be too."

    def _follow_controls(self) -> None:
        """Bring the game into line with the controls, as far as play so far allows."""
        game = self._game
        now = game.settings
        # This stays set if the next line raises an error. Otherwise `_seat` clears it.
        self._settings_faulty = not game.begun
        wanted = self._controls.settings
        if not game.begun:
            self._seat(TableGame(wanted))
        elif replace(wanted, episodes=now.episodes).header != now.header:
            self._notice = "Press New game to play with these settings."
        elif wanted.episodes != now.episodes:
            played = max([game.episode.number, *_finished(game)])
            game.settings = replace(now, episodes=max(wanted.episodes, played))
            if now.agents:
                self._pause()  # so that the new estimate comes before more spending
                if not self._busy:
                    self._in_background()

    def _seat(self, game: TableGame) -> None:
        """Leave the game in play for another."""
        self._paused.set()
        self._game = game
        game.while_waiting = lambda session: self._watch(game, session)
        self._provider_fault = ""
        self._busy = False
        self._settings_faulty = False
        self._price = ""
        if game.settings.agents:
            self._in_background()

    def _prepared(self) -> TableGame:
        """The game in play, with its keys, and with a folder if there will be replies to keep."""
        if self._settings_faulty:
            self._follow_controls()
            raise ValueError("The settings have made a new game. Look it over, and go on.")
        game = self._game
        game.settings = self._controls.connect(game.settings)
        game.caps = self._controls.caps
        if game.settings.agents and self._price_unknown and game.caps["budget"] is not None:
            raise ValueError(
                "A model's price is unknown, so a budget in dollars cannot be kept. Clear the "
                "budget under Settings, and let the most calls cap the game."
            )
        if game.settings.agents and game.folder.path is None:
            self._save()
        return game

    def _in_background(self, work: Callable[[], None] = lambda: None) -> None:
        """Do the work, if any, and then price what is left of the game."""
        game = self._game

        def run() -> None:
            with self._reporting(game):
                work()
            self._provider_fault = ""
            while game is self._game:
                episodes = game.settings.episodes
                with self._reporting(game):
                    self._estimate(game)
                with self._guard:
                    # If the number of episodes was changed meanwhile, the loop prices it again.
                    if game is self._game and episodes == game.settings.episodes:
                        self._busy = False
                        self._draw()
                        return

        self._busy = True
        self._worker = threading.Thread(target=run, daemon=True)
        self._worker.start()

    def _estimate(self, game: TableGame) -> None:
        folder = Run(game.folder.path, game.folder.header)
        estimate = still_needed([EpisodeLog(game.settings, folder)], folder)
        if game is self._game:
            span = f"from episode {game.episode.number} to {game.settings.episodes}"
            self._price = f"Estimate: {estimate} That is {span}." if estimate.calls else ""
            self._price_unknown = estimate.cost is None

    def _draw(self) -> None:
        with self._guard:
            game = self._game
            person = game.settings.person
            past = []
            if person is not None:
                past = game.log.history(game.episode, person)
            self._surface.show(page(game.episode, past, waiting=self._waiting()))
            # A person's game has no use for these buttons, unless to give up on a provider.
            reveal(self._transport, person is None or bool(self._provider_fault))
            for label in ("Start", "Step"):
                self._buttons[label].disabled = self._busy or game.done
            self._buttons["Pause"].disabled = not self._busy or self._paused.is_set()
            self._status.value = self._status_html()
            self._show_alerts()
            self._track(game)

    def _show_alerts(self) -> None:
        messages = {_TOP: self._provider_fault}
        if self._error:
            messages[self._error_place] = self._error
        for place, alert in self._alerts.items():
            message = messages.get(place, "")
            alert.value = f"<b role='alert'>{escape(message)}</b>"
            reveal(alert, bool(message))

    def _waiting(self) -> str:
        """What holds up play, if anything does."""
        if not (self._busy and self._game.settings.agents):
            return ""
        if self._price:
            return "Waiting for the models…"
        return "Pricing the game…"

    def _status_html(self) -> str:
        lines = [self._notice, self._price]
        ledger = self._game.session.ledger
        if ledger.calls:
            lines.append(
                f"Calls so far: {ledger.calls}, {dollars(ledger.cost)}. Every reply is saved."
            )
        return "<br>".join(escape(line) for line in lines if line)

    def _track(self, game: TableGame) -> None:
        """Draw the chart of the metrics again, if what it shows has changed."""
        finished = _finished(game)
        state = (game, finished, game.settings.episodes)
        if state != self._tracked:
            self._tracked = state
            self._canvas.frame = tracker(game.result()).frame
            self._inspected.max = max(finished, default=1)
            # An open inspector stays on the episode that is being read.
            if self._folds.selected_index != _INSPECTOR_FOLD:
                self._inspected.value = self._inspected.max
            self._inspect()

    def _inspect(self) -> None:
        if self._folds.selected_index == _INSPECTOR_FOLD:
            # Only finished episodes: a model's prompt can hold the hazard of the person's own case.
            calls = self.result.calls
            self._inspector.show(transcript(calls[calls["episode"] == self._inspected.value]))

    def __repr__(self) -> str:
        settings, episode = self._game.settings, self._game.episode
        ring = " → ".join(settings.names)
        return f"A table to play at: {ring}. Episode {episode.number} of {settings.episodes}."

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = bundle(self.widget, self._canvas, Figure(caption=repr(self)))
        data["image/png"] = vl_convert.svg_to_png(picture(self._game.episode))
        return data, metadata


def _status_line() -> Any:
    return ipywidgets.HTML().add_class("osdg-status").add_class("mathjax_ignore")


def _finished(game: TableGame) -> list[int]:
    """The numbers of the episodes that are over."""
    # The log is copied first, since the thread that plays may add to it.
    return sorted(number for _, number in list(game.log.finished))
