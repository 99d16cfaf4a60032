"""The finished episodes of a run folder, as its journal keeps them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry, digest
from osdg_kit._core.runs import JOURNAL, Location, Run, damage_check, peek_run
from osdg_kit._core.writer import Writer
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.hazard.players import GAME, Agent, Player, Players, check_new_prompts, ring, simulate
from osdg_kit.hazard.results import Comparison, Result, tabulate
from osdg_kit.hazard.rules import CONDITIONS, STAGES, code, deal
from osdg_kit.hazard.settings import KEYWORDS, Settings
from osdg_kit.llm.model import identity, with_stored_options
from osdg_kit.llm.templates import kept_template

TABLE = "episodes.csv"
HISTORY = 8  # how many past episodes a player sees under memory="history"


def settings_for(
    players: Players, out: Location | None, keywords: dict[str, Any], *, swept: bool = False
) -> Settings:
    """A run's settings from a user's keywords. One left out is the folder's, or the default."""
    chosen = checks.given_settings(keywords, KEYWORDS)
    condition = chosen.pop("condition", None)
    if condition == "all":
        chosen["conditions"] = CONDITIONS
    elif condition is not None:
        chosen["conditions"] = [checks.one_of("condition", condition, [*CONDITIONS, "all"])]
    check_new_prompts(players)
    folder = peek_run(out, {"game": GAME})
    if not folder.header:
        return Settings(players, swept=swept, **chosen)
    stored = Settings.of(folder)
    if stored.swept and not swept:
        raise UserError(f"{folder.path} holds a sweep. Choose a new folder.")
    if swept and not stored.swept:
        raise UserError(f"{folder.path} holds a run that is not a sweep. Choose a new folder.")
    return replace(stored, players=_resumed(players, stored, folder), **chosen)


def _resumed(players: Players, stored: Settings, folder: Run) -> list[Player]:
    """The players, with whatever a model's seat leaves out taken from the folder."""
    seats = list(ring(players))
    for seat, agent in enumerate(seats):
        before = stored.agents.get(seat)
        if before is None or not isinstance(agent, Agent):
            continue
        prompt = None
        if agent.prompt:
            prompt = kept_template(folder, before.template, agent.template, GAME)
        elif before.prompt:
            prompt = kept_template(folder, before.template, None, GAME)
        system = agent.system if agent.has_own_system else before.system
        model = with_stored_options(agent.model, identity(before.model))
        seats[seat] = Agent(model, system=system, prompt=prompt)
    return seats


class EpisodeLog:
    """The finished episodes of a run. They are in its journal, so reading them needs no key.

    For one cost and share of a sweep, give the journal's `entries` that belong to it.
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
        missing = []
        for number in range(1, self.settings.episodes + 1):
            for condition in self.settings.conditions:
                if (condition, number) not in self.finished:
                    missing.append((condition, number))
        return missing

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
        if not self.settings.functions:
            return
        for key, entry in self.finished.items():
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
        settings = self.settings
        players = len(settings.players)
        tables = []
        questions: set[str] = set()
        for condition in settings.conditions:
            played = [n for n in range(1, settings.episodes + 1) if (condition, n) in self.finished]
            seats = []
            for number in played:
                seats += self.finished[condition, number]["seats"]
            numbers = np.array(played, int)
            shape = len(numbers), players, len(STAGES)
            moves = np.array([_codes(seat, players) for seat in seats], np.int8).reshape(shape)
            valid = np.array([seat["valid"] for seat in seats], bool).reshape(shape)
            cases = deal(settings.seed, condition, players, numbers)
            table = tabulate(settings, condition, numbers, cases, moves, valid)
            tables.append(table.assign(served_by=[seat.get("served_by") for seat in seats]))
            for seat in seats:
                questions.update(seat.get("questions", ()))
        return _gather(tables, settings, folder, questions)

    def _begun(self, condition: str, number: int) -> Episode:
        return Episode(self.settings, condition, number, self._remembered(condition, number))

    def _remembered(self, condition: str, number: int) -> list[Episode]:
        if self.settings.memory != "history":
            return []
        first = max(1, number - HISTORY)
        return [self.episode(condition, earlier) for earlier in range(first, number)]

    def _replayed(self, episode: Episode) -> Episode:
        seats = self.finished[episode.condition, episode.number]["seats"]
        while episode.stage < OVER:
            seat = episode.waiting[0]
            played = seats[seat]
            episode.move(seat, played["moves"][episode.stage], played["valid"][episode.stage])
        return episode

    def _checked(self, entry: Entry, folder: Run) -> tuple[str, int]:
        """The entry's condition and number. A damaged entry is refused."""
        players = len(self.settings.players)
        with damage_check(folder, f"The entry for episode {entry.get('episode')} in {JOURNAL}"):
            if len(entry["seats"]) != players or entry["episode"] < 1:
                raise ValueError("its seats or its number are not those of this game")
            for seat in entry["seats"]:
                if len(_codes(seat, players)) != len(STAGES) or len(seat["valid"]) != len(STAGES):
                    raise ValueError("its moves are not those of this game")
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
    return _gather(tables, settings, folder, set())


def _gather(
    tables: list[pd.DataFrame], settings: Settings, folder: Run, questions: set[str]
) -> Result | Comparison:
    table = pd.concat(tables, ignore_index=True)
    if len(settings.conditions) == 1:
        return Result(table, settings, Run(folder.path), questions)
    return Comparison(table, settings, Run(folder.path), questions)


def _codes(seat: Mapping[str, Any], players: int) -> list[int]:
    return [code(stage, move, players) for stage, move in enumerate(seat["moves"])]
