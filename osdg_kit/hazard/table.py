"""Play a stage at a time, for the table in the notebook."""

import concurrent.futures
import contextlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from osdg_kit._core import checks
from osdg_kit._core.runs import Location, Run, read_run
from osdg_kit._core.writer import Writer
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import TABLE, EpisodeLog
from osdg_kit.hazard.players import GAME, Script, check_new_prompts
from osdg_kit.hazard.prompts import ask_models, check_templates, replay
from osdg_kit.hazard.results import Result
from osdg_kit.hazard.rules import STAGES, WARN
from osdg_kit.hazard.settings import TERMS, Settings
from osdg_kit.llm.keys import public_address
from osdg_kit.llm.replay import Replay
from osdg_kit.llm.session import Session, open_session

MAX_EPISODES = 500
# If another run changes any of these between two steps, the game cannot go on in its folder.
_FIXED = ("players", "seed", "conditions", *TERMS)


class TableGame:
    """One game at the table. It is kept in memory until it is saved, and a model needs it saved.

    The folder is locked only during a step, so a table left open does not block other runs.
    """

    def __init__(self, settings: Settings, folder: Run | None = None) -> None:
        if folder is None:
            check_new_prompts(settings.players)
        check_templates(settings)
        self.folder = folder or Writer(None, settings.header)
        self.log = EpisodeLog(settings, self.folder)
        self.log.check_functions()
        self.begun = folder is not None
        # `budget` and `max_calls`. The folder keeps the latest, for whoever opens it.
        self.caps: dict[str, Any] = self.folder.header.get("caps") or {}
        self.session = Replay(self.folder)
        # This is called ten times a second while the models are being asked.
        self.while_waiting: Callable[[Session], None] = lambda session: None
        self._deal()
        if folder is not None and self.episode.stage < OVER:
            self._catch_up()
            if self.episode.stage == OVER:
                # The game was killed after its last move. Leaving this block records the episode.
                with self._writing():
                    pass

    @classmethod
    def open(cls, path: Location, functions: Sequence[Script] = ()) -> "TableGame":
        """A saved game, where it was left. A folder holds no code, so give its `functions`."""
        folder = read_run(path, GAME)
        if "sweep" in folder.header["settings"]:
            raise ValueError(f"{path} holds a sweep. Open it with hazard.load.")
        settings = Settings.of(folder)
        named = {script.name: script for script in functions}
        for script in settings.functions.values():
            if script.name not in named:
                raise ValueError(
                    f"{path} was played with {script.name}, and holds no code. Give that function "
                    "to views.hazard_table, or open the run with hazard.load."
                )
        settings = replace(settings, players=[named.get(p.name, p) for p in settings.players])
        if len(settings.conditions) > 1 or settings.episodes > MAX_EPISODES:
            raise ValueError(
                f"The table plays one condition, for up to {MAX_EPISODES} episodes. "
                f"Open {path} with hazard.load."
            )
        return cls(settings, folder)

    @property
    def settings(self) -> Settings:
        """The settings. Only keys, addresses and the number of episodes may change in play."""
        return self.log.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.log.settings = self.episode.settings = settings

    @property
    def done(self) -> bool:
        """Whether every episode has been played."""
        return not self.log.unplayed()

    def move(self, move: str) -> None:
        """Make the person's move."""
        episode, seat = self.episode, self.settings.person
        if seat is None or seat not in episode.waiting:
            raise ValueError("It is not your turn.")
        checks.one_of("move", move, episode.legal(seat))
        with self._writing() as writer:
            where = {"episode": episode.number, "seat": seat + 1, "stage": STAGES[episode.stage]}
            writer.append("move", **where, move=move)
            episode.move(seat, move)

    def step(self) -> None:
        """Deal the next episode if this one is over. Otherwise wait for the models to move."""
        if self._recorded():
            self._deal()
            if self.episode.stage < OVER:
                return
        with self._writing():
            if self.episode.stage == OVER:
                return
            if isinstance(self.session, Session):
                self._ask(self.session)
                # A pause at a warning stage that the person skips would tell them who queried.
                person = self.settings.person
                is_skipped = person is not None and person not in self.episode.waiting
                if self.episode.stage == WARN and is_skipped:
                    self._ask(self.session)
            elif self.settings.agents:
                raise ValueError("A model's replies are paid for: save the game first.")

    def save(self, path: Location) -> Path:
        """Go on in `path`, or in `path-2` and so on if another run has it.

        Later moves are kept there too. An earlier folder stays as it is.
        """
        if not str(path).strip():
            raise ValueError("Name a folder to save the game in.")
        wanted = Path(path).expanduser().absolute()
        old = self.folder.path
        if old is None or wanted.resolve() != old.resolve():
            free = _unused_name(wanted)
            if isinstance(self.folder, Writer):
                self.folder.update(**self.settings.header)
                self.folder.save_as(free)
                self.folder.close()
            elif old:
                shutil.copytree(old, free)
            self.folder = read_run(free, GAME)
        with self._writing() as writer:
            writer.write_table(TABLE, self.result().episodes)
        return cast(Path, self.folder.path)

    def result(self) -> Result:
        """The finished episodes. Nothing of the one in play is among them."""
        return cast(Result, self.log.result(self.folder))

    def addresses(self) -> dict[int, str | None]:
        """By seat, where its model was last reached, or was to be. None is its provider's own."""
        addresses = {}
        for seat, address in self.folder.header.get("addresses", {}).items():
            addresses[int(seat) - 1] = address
        for call in self.folder.entries("call"):
            if not call.get("fallback_for"):
                addresses[call["sample"]["seat"] - 1] = call.get("endpoint")
        return addresses

    def _ask(self, session: Session) -> None:
        asking = session.submit(ask_models(self.log, session, self.episode))
        while concurrent.futures.wait([asking], timeout=0.1).not_done:
            self.while_waiting(session)
        if not asking.result():
            raise ValueError("\n".join(session.notes()))

    def _recorded(self) -> bool:
        return (self.episode.condition, self.episode.number) in self.log.finished

    def _deal(self) -> None:
        """Bring up the first episode that is unplayed, or the last one if the game is done."""
        unplayed = self.log.unplayed()
        if unplayed:
            self.episode = self.log.episode(*unplayed[0])
        else:
            self.episode = self.log.episode(self.settings.conditions[0], self.settings.episodes)

    def _catch_up(self) -> None:
        """Replay the moves and the replies of an episode that was left half played."""
        episode = self.episode
        seat = self.settings.person
        journal = self.session
        replay(self.log, journal, episode)
        for entry in self.folder.entries("move"):
            here = (entry.get("episode"), entry.get("stage"))
            if seat in episode.waiting and here == (episode.number, STAGES[episode.stage]):
                episode.move(seat, entry.get("move"))
                replay(self.log, journal, episode)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Writer]:
        """The folder, to write in. An episode that ends meanwhile is recorded."""
        self.begun = True
        with contextlib.ExitStack() as stack:
            writer = self.folder
            if not isinstance(writer, Writer):
                header = self.settings.header | {"caps": self.caps}
                addresses = {
                    str(seat + 1): public_address(agent.model.api_base)
                    for seat, agent in self.settings.agents.items()
                    if agent.model.api_base
                }
                if addresses:
                    header["addresses"] = addresses
                models = self.settings.models
                opened = open_session(writer.path, header, _FIXED, models, **self.caps)
                session = stack.enter_context(opened)
                self.session = session
                writer = session.folder
            yield writer
            if self.episode.stage == OVER and not self._recorded():
                self.log.record(self.episode, writer)
                writer.write_table(TABLE, self.result().episodes)


def _unused_name(wanted: Path) -> Path:
    """`wanted` if nothing is there, or else the first free one of wanted-2, wanted-3 and so on."""
    path = wanted
    number = 1
    while path.exists():
        number += 1
        path = Path(f"{wanted}-{number}")
    return path
