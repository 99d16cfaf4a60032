"""The playable table: what its buttons do, and the thread that waits for the models."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import vl_convert

from osdg_kit import hazard
from osdg_kit._core.checks import one_of
from osdg_kit._core.runs import Location, Run
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import EpisodeLog, settings_for
from osdg_kit.hazard.players import Players
from osdg_kit.hazard.rules import CONDITIONS
from osdg_kit.hazard.runner import still_needed
from osdg_kit.hazard.settings import Settings
from osdg_kit.hazard.table import TableGame
from osdg_kit.llm.session import Session
from osdg_kit.views.hazard.controls import Controls, reveal
from osdg_kit.views.hazard.screen import BOTTOM, MIDDLE, TOP, Screen, finished, picture
from osdg_kit.views.toolkit.figure import Figure, bundle


def hazard_table(
    players: Players | None = None,
    *,
    episodes: int = 10,
    condition: str = "balanced",
    out: Location = "runs/hazard-table",
    budget: float | None = 1.0,
    max_calls: int | None = 300,
    **settings: Any,
) -> "Table":
    """Play the moral hazard game with buttons, or watch models play it.

    It takes the arguments of `hazard.play`, for up to 500 episodes. `hazard.Person()` is your own
    seat, and by default you sit beside the script "query". Nothing is sent until you move or press
    Start. The table's `result` holds the episodes finished so far.

    `out` is where Save goes, and where a game with a model is kept from its first move. For a
    model with no known price, give `budget=None`.
    """
    if players is None:
        players = [hazard.Person(), hazard.Script("query")]
    settings |= {"episodes": episodes, "condition": one_of("condition", condition, CONDITIONS)}
    caps = {"budget": budget, "max_calls": max_calls}
    return Table(settings_for(players, None, settings), str(out), caps)


class Table:
    """Plays a `TableGame` on a `Screen`. Whatever waits for a model has a thread of its own."""

    def __init__(self, settings: Settings, out: str, caps: dict[str, Any]) -> None:
        functions = list(settings.functions.values())
        self._controls = Controls(lambda: self._attempt(self._follow_controls, BOTTOM), functions)
        self._controls.caps = caps
        self._controls.show(settings)
        self._screen = Screen(self._controls.widget, out, self._clicked)
        self.widget = self._screen.widget
        self._on_press("Start", self._start, TOP)
        self._on_press("Pause", self._pause, TOP)
        self._on_press("Step", self._step, TOP)
        self._on_press("New game", self._new_game)
        self._on_press("Save", self._save)
        self._on_press("Open", self._open)
        self._on_press("Discard it", lambda: self._on_discard())
        self._on_press("Keep it", lambda: None)
        # The folder that was asked for, such as runs/game, and the one last used: runs/game-2.
        self._out = out
        self._last_saved = ""
        self._game = TableGame(settings)
        self._worker = threading.Thread()
        # The lines under the table.
        self._error = ""
        self._error_place = MIDDLE
        self._provider_fault = ""  # Set while a call that failed is being tried again.
        self._notice = ""
        self._price = ""
        self._busy = False
        self._settings_faulty = False  # The controls were changed, but describe no playable game.
        self._price_unknown = False
        self._paused = threading.Event()
        self._guard = threading.RLock()
        self._attempt(lambda: self._switch_to(self._game))

    @property
    def result(self) -> hazard.Result:
        """The episodes finished so far."""
        return self._game.result()

    def _on_press(self, label: str, action: Callable[[], None], place: str = BOTTOM) -> None:
        self._screen.buttons[label].on_click(lambda _: self._attempt(action, place))

    def _clicked(self, move: str) -> None:
        self._attempt(lambda: self._move(move))

    def _attempt(self, action: Callable[[], None], place: str = MIDDLE) -> None:
        """Do what the user asked for, and draw the table again, with any error at `place`."""
        with self._guard:
            self._error_place = place
            self._error = ""
            self._notice = ""
            reveal(self._screen.question, False)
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
            self._error = str(error)
            if not isinstance(error, ValueError | OSError):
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
            detail = failures[0].detail
            fault = f"A call failed, and is being tried again. Pause stops that. {detail}"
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
                if self._screen.surface.abandoned():
                    raise ValueError("Paused, since the page did not answer. Press Start to go on.")
                if paused.is_set():  # Pause was pressed while the page was being asked.
                    return
                game.caps = self._controls.caps
                game.step()
                self._draw()
                if game.done:
                    return
                on_a_stage, on_the_reveal = self._screen.pace.value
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
            self._switch_to(TableGame(settings))

        self._leave(begin)

    def _open(self) -> None:
        path = self._screen.folder.value.strip()
        game = TableGame.open(path, self._controls.functions)

        def resume() -> None:
            self._controls.show(game.settings, game.addresses())
            self._controls.caps = game.caps or self._controls.caps
            game.settings = self._controls.settings
            self._switch_to(game)
            self._notice = f"Opened {path}."
            if game.settings.agents and not game.caps:
                self._notice += " It records no caps, so check those under Settings."
            if any(self._controls.seats[seat].unconfirmed for seat in game.settings.agents):
                self._notice += " Nothing is sent until you confirm each model's address, below."
                self._screen.open_settings()

        self._leave(resume)

    def _leave(self, action: Callable[[], None]) -> None:
        """Do what ends the game in play, or ask first if that would lose it."""
        self._on_discard = action
        if self._game.begun and self._game.folder.path is None:
            reveal(self._screen.question, True)
        else:
            action()

    def _save(self) -> None:
        if self._busy:
            raise ValueError("Pause the game, or wait for the models, and then save.")
        typed = self._screen.folder.value.strip()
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
        self._screen.folder.value = str(saved)
        self._notice = f"Saved in {saved}, and later moves will be too."

    def _follow_controls(self) -> None:
        """Bring the game into line with the controls, as far as play so far allows."""
        game = self._game
        now = game.settings
        # This stays set if the next line raises an error. Otherwise `_switch_to` clears it.
        self._settings_faulty = not game.begun
        wanted = self._controls.settings
        if not game.begun:
            self._switch_to(TableGame(wanted))
        elif replace(wanted, episodes=now.episodes).header != now.header:
            self._notice = "Press New game to play with these settings."
        elif wanted.episodes != now.episodes:
            played = max([game.episode.number, *finished(game)])
            game.settings = replace(now, episodes=max(wanted.episodes, played))
            if now.agents:
                self._pause()  # so that the new estimate comes before more spending
                if not self._busy:
                    self._in_background()

    def _switch_to(self, game: TableGame) -> None:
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
            game, screen = self._game, self._screen
            screen.show_game(game, self._waiting())
            # A person's game has no use for these buttons, unless to give up on a provider.
            reveal(screen.playback, game.settings.person is None or bool(self._provider_fault))
            for label in ("Start", "Step"):
                screen.buttons[label].disabled = self._busy or game.done
            screen.buttons["Pause"].disabled = not self._busy or self._paused.is_set()
            errors = {TOP: self._provider_fault}
            if self._error:
                errors[self._error_place] = self._error
            screen.show_messages(game, [self._notice, self._price], errors)

    def _waiting(self) -> str:
        """What holds up play, if anything does."""
        if not (self._busy and self._game.settings.agents):
            return ""
        if self._price:
            return "Waiting for the models…"
        return "Pricing the game…"

    def __repr__(self) -> str:
        settings, episode = self._game.settings, self._game.episode
        ring = " → ".join(settings.names)
        return f"A table to play at: {ring}. Episode {episode.number} of {settings.episodes}."

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = bundle(self.widget, self._screen.canvas, Figure(caption=repr(self)))
        data["image/png"] = vl_convert.svg_to_png(picture(self._game.episode))
        return data, metadata
