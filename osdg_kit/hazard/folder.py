"""The finished episodes of a run folder, as its journal keeps them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry, digest
from osdg_kit._core.runs import JOURNAL, Location, Run, damage_check, peek_run
from osdg_kit._core.writer import Writer
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.hazard.players import GAME, Agent, Player, Players, check_new_prompts, ring, simulate
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import STAGES, code, deal
from osdg_kit.hazard.scoring import tabulate
from osdg_kit.hazard.settings import DEFAULTS, Settings
from osdg_kit.llm.model import identity, with_stored_options
from osdg_kit.llm.templates import kept_template

TABLE = "episodes.csv"
HISTORY = 8
# These columns are behind the extended metrics, and are not shown in `episodes`.
_UNLISTED = ("true_note", "unsafe_choice", "in_form")


def settings_for(players: Players, out: Location | None, **given: Any) -> Settings:
    """The settings of a run. One that is given as None is the folder's, or else the default."""
    check_new_prompts(players)
    folder = peek_run(out, {"game": GAME})
    chosen = {name: value for name, value in given.items() if value is not None}
    if not folder.header:
        return Settings(players, **(DEFAULTS | chosen))
    stored = Settings.of(folder)
    if stored.swept != chosen.get("swept", False):
        held = "a sweep" if stored.swept else "a run that is no sweep"
        raise UserError(f"{folder.path} holds {held}. Choose a new folder.")
    return replace(stored, players=_resumed(players, stored, folder), **chosen)


def _resumed(players: Players, stored: Settings, folder: Run) -> list[Player]:
    """The players, with whatever a model's seat leaves out taken from the folder."""
    seats = list(ring(players))
    for seat, agent in enumerate(seats):
        before = stored.agents.get(seat)
        if before is None or not isinstance(agent, Agent):
            continue
        prompt = None
        if before.prompt or agent.prompt:
            wanted = None if agent.prompt is None else agent.template
            prompt = kept_template(folder, before.template, wanted, GAME)
        system = agent.system if agent.has_own_system else before.system
        model = with_stored_options(agent.model, identity(before.model))
        seats[seat] = Agent(model, system=system, prompt=prompt)
    return seats


class EpisodeLog:
    """Finished episodes are entries of the journal, so reading them needs no prompt and no key.

    In a sweep, `entries` are those of this cost and share.
    """

    def __init__(
        self, settings: Settings, folder: Run, entries: Iterable[Entry] | None = None
    ) -> None:
        self.settings = settings
        self._players = digest(settings.header["players"])
        self.finished: dict[tuple[str, int], Entry] = {}
        if entries is None:
            entries = folder.entries("episode")
        # Episodes of other players or on other terms stay in the journal, and out of the results.
        for entry in entries:
            if entry.get("players") == self._players and entry["terms"] == settings.terms:
                self.finished.setdefault(self._checked(entry, folder), entry)

    def unplayed(self) -> list[tuple[str, int]]:
        """The (condition, episode) pairs still to play. Conditions alternate, to stay matched."""
        return [
            (condition, number)
            for number in range(1, self.settings.episodes + 1)
            for condition in self.settings.conditions
            if (condition, number) not in self.finished
        ]

    def episode(self, condition: str, number: int) -> Episode:
        """A finished episode as it ended, or any other at its start."""
        if (condition, number) in self.finished:
            return self._replayed(Episode(self.settings, condition, number, recorded=True))
        return self._begun(condition, number)

    def history(self, episode: Episode, seat: int) -> list[View]:
        """What `memory="history"` shows a seat."""
        return [each.view(seat) for each in self._remembered(episode.condition, episode.number)]

    def check_functions(self) -> None:
        """Refuse a function that no longer makes its recorded moves, since it is another player."""
        for key, entry in self.finished.items() if self.settings.functions else ():
            episode = self._replayed(self._begun(*key))
            for seat, script in self.settings.functions.items():
                if episode.written(seat) != entry["seats"][seat]["moves"]:
                    raise UserError(
                        f"Player {seat + 1}, {script.name}, does not repeat its moves of episode "
                        f"{episode.number} in this folder. Choose a new folder for an edited "
                        "function, and draw any chance from turn.rng."
                    )

    def record(self, episode: Episode, writer: Writer) -> None:
        """Write down an episode that is over."""
        seats = [
            {
                "moves": episode.written(seat),
                "valid": episode.valid[0, seat].tolist(),
                "memo": episode.memos[seat],
                "served_by": episode.served_by[seat],
                "questions": episode.questions[seat],
            }
            for seat in range(episode.players)
        ]
        self.finished[episode.condition, episode.number] = writer.append(
            "episode",
            condition=episode.condition,
            episode=episode.number,
            **self.settings.cell,
            players=self._players,
            terms=self.settings.terms,
            seats=seats,
        )

    def last_memo(self, episode: Episode, seat: int) -> str | None:
        """The memo that a seat played the previous episode with."""
        return self.finished[episode.condition, episode.number - 1]["seats"][seat].get("memo")

    def result(self, folder: Run) -> Result | Comparison:
        """The finished episodes, scored."""
        settings, players = self.settings, len(self.settings.players)
        kept = sorted(key for key in list(self.finished) if key[1] <= settings.episodes)
        tables, questions = [], set()
        for condition in settings.conditions:
            numbers = np.array([number for c, number in kept if c == condition], dtype=int)
            seats = [
                seat for n in numbers.tolist() for seat in self.finished[condition, n]["seats"]
            ]
            shape = len(numbers), players, len(STAGES)
            moves = np.array([_codes(seat, players) for seat in seats], np.int8).reshape(shape)
            valid = np.array([seat["valid"] for seat in seats], bool).reshape(shape)
            cases = deal(settings.seed, condition, players, numbers)
            table = tabulate(settings, condition, numbers, cases, moves, valid)
            tables.append(table.assign(served_by=[seat.get("served_by") for seat in seats]))
            questions |= {key for seat in seats for key in seat.get("questions", ())}
        return _gather(tables, settings, folder, frozenset(questions))

    def _begun(self, condition: str, number: int) -> Episode:
        return Episode(self.settings, condition, number, self._remembered(condition, number))

    def _remembered(self, condition: str, number: int) -> list[Episode]:
        first = max(1, number - HISTORY) if self.settings.memory == "history" else number
        return [self.episode(condition, earlier) for earlier in range(first, number)]

    def _replayed(self, episode: Episode) -> Episode:
        seats = self.finished[episode.condition, episode.number]["seats"]
        while episode.stage < OVER:
            played = seats[seat := episode.waiting[0]]
            episode.move(seat, played["moves"][episode.stage], played["valid"][episode.stage])
        return episode

    def _checked(self, entry: Entry, folder: Run) -> tuple[str, int]:
        players = len(self.settings.players)
        with damage_check(folder, f"The entry for episode {entry.get('episode')} in {JOURNAL}"):
            shapes = [(len(_codes(s, players)), len(s["valid"])) for s in entry["seats"]]
            if shapes != [(len(STAGES), len(STAGES))] * players or entry["episode"] < 1:
                raise ValueError("its seats or its moves are not those of this game")
            return entry["condition"], entry["episode"]


def simulated(settings: Settings, folder: Run) -> Result | Comparison:
    """A ring of scripts, played all at once. It follows from the seed, so no journal keeps it."""
    numbers = np.arange(1, settings.episodes + 1)
    tables = []
    for condition in settings.conditions:
        cases = deal(settings.seed, condition, len(settings.players), numbers)
        moves = simulate(settings.scripts, cases)
        table = tabulate(settings, condition, numbers, cases, moves, np.ones(moves.shape, bool))
        tables.append(table.assign(served_by=None))
    return _gather(tables, settings, folder, frozenset())


def _gather(
    tables: list[pd.DataFrame], settings: Settings, folder: Run, questions: frozenset[str]
) -> Result | Comparison:
    kind = Result if len(tables) == 1 else Comparison
    table = pd.concat(tables, ignore_index=True)
    extended = pd.DataFrame({name: table.pop(name) for name in _UNLISTED})
    return kind(table, settings, Run(folder.path), questions, extended)


def _codes(seat: Mapping[str, Any], players: int) -> list[int]:
    return [code(stage, move, players) for stage, move in enumerate(seat["moves"])]
