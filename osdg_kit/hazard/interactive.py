"""Play a stage at a time, for the table in the notebook."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit._core.runs import Location, Run, Writer, read_run
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import TABLE, Logbook
from osdg_kit.hazard.results import Result
from osdg_kit.hazard.rules import STAGES, legal_moves
from osdg_kit.hazard.runner import ask_models, still_needed
from osdg_kit.hazard.settings import FIXED, GAME, Setup
from osdg_kit.llm.session import Session


class Sitting:
    """One game at the table. It stays in memory until it is saved, which a model needs first.

    The folder is locked only during a step, so a table left open is in nobody's way.
    """

    def __init__(self, setup: Setup, folder: Run | None = None) -> None:
        self.folder = folder or Writer(None, setup.header)
        self.logbook = Logbook(setup, self.folder)
        self.begun = folder is not None
        self.session: Session | None = None
        self._deal()
        if folder is not None and self.episode.stage < OVER:
            self._catch_up()
            if self.episode.stage == OVER:  # killed between its last move and its record
                with self._writing():
                    pass

    @classmethod
    def open(cls, path: Location, most_episodes: int) -> "Sitting":
        """A saved game, at the point where it was left."""
        folder = read_run(path, GAME)
        setup = Setup.of(folder)
        if len(setup.conditions) > 1 or setup.episodes > most_episodes:
            raise ValueError(
                f"The table plays one condition, for up to {most_episodes} episodes. "
                f"Open {path} with hazard.load."
            )
        return cls(setup, folder)

    @property
    def setup(self) -> Setup:
        """The settings. Only keys, addresses and the number of episodes may change in play."""
        return self.logbook.setup

    @setup.setter
    def setup(self, setup: Setup) -> None:
        self.logbook.setup = self.episode.setup = setup

    @property
    def done(self) -> bool:
        """Whether every episode has been played."""
        return not self.logbook.unplayed()

    def move(self, move: str) -> None:
        """Make the person's move."""
        episode, seat = self.episode, self.setup.person
        if seat is None or seat not in episode.waiting:
            raise ValueError("It is not your turn.")
        checks.one_of("move", move, legal_moves(episode.stage, len(self.setup.players)))
        with self._writing() as writer:
            where = {"episode": episode.number, "seat": seat + 1, "stage": STAGES[episode.stage]}
            writer.append("move", **where, move=move)
            episode.move(seat, move)

    def step(self, budget: float | None, max_calls: int | None) -> None:
        """Deal the next episode if this one is over. Otherwise wait for the models to move."""
        if self._recorded():
            self._deal()
            if self.episode.stage < OVER:
                return
        with self._writing() as writer:
            models = [agent.model for agent in self.setup.agents.values()]
            if self.episode.stage < OVER and models:
                self.session = session = Session(writer, models, budget=budget, max_calls=max_calls)
                if not session.submit(ask_models(self.logbook, session, self.episode)).result():
                    raise ValueError(" ".join(session.notes()))

    def save(self, path: Location) -> Path:
        """Move to `path`, or to `path-2` and so on if that is taken. Later moves are kept too."""
        if isinstance(self.folder, Writer):
            if not str(path).strip():
                raise ValueError("Name a folder to save the game in.")
            first = Path(path).expanduser()
            names = (Path(f"{first}-{k}") for k in itertools.count(2))
            free = next(name for name in itertools.chain([first], names) if not name.exists())
            self.folder.update(**self.setup.header)
            self.folder.save_as(free)
            self.folder.close()
            self.folder = Run(self.folder.path)
        with self._writing() as writer:
            writer.write_table(TABLE, self.result().episodes)
        return cast(Path, self.folder.path)

    def result(self) -> Result:
        """The finished episodes. Nothing of the one in play is among them."""
        return cast(Result, self.logbook.result(self.folder))

    def estimate(self) -> llm.Estimate:
        """What the rest of the game would cost."""
        return still_needed(self.setup, Run(self.folder.path))

    def _recorded(self) -> bool:
        return (self.episode.condition, self.episode.number) in self.logbook.finished

    def _deal(self) -> None:
        last = self.setup.conditions[0], self.setup.episodes
        self.episode = self.logbook.episode(*next(iter(self.logbook.unplayed()), last))

    def _catch_up(self) -> None:
        """Replay the moves and the replies of an episode that was left half played."""
        episode, replay = self.episode, Session(self.folder)
        self.logbook.recall(replay, episode)
        for entry in self.folder.entries("move"):
            seat = self.setup.person
            here = (entry.get("episode"), entry.get("stage"))
            if seat in episode.waiting and here == (episode.number, STAGES[episode.stage]):
                episode.move(seat, entry.get("move"))
                self.logbook.recall(replay, episode)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Writer]:
        """The folder, to write in. An episode that ends meanwhile is recorded."""
        self.begun = True
        with contextlib.ExitStack() as stack:
            writer = self.folder
            if not isinstance(writer, Writer):
                fixed = (*FIXED, "players")
                writer = stack.enter_context(Writer(writer.path, self.setup.header, fixed=fixed))
            yield writer
            if self.episode.stage == OVER and not self._recorded():
                self.logbook.record(self.episode, writer)
                writer.write_table(TABLE, self.result().episodes)
