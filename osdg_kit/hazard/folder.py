"""The finished episodes of a run folder, as its journal keeps them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.runs import JOURNAL, Entry, Run, Writer, damage_check
from osdg_kit.hazard.cases import deal
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.hazard.players import simulate
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import STAGES, code
from osdg_kit.hazard.scoring import tabulate
from osdg_kit.hazard.settings import Settings
from osdg_kit.llm.model import respelled
from osdg_kit.llm.questions import digest

TABLE = "episodes.csv"
HISTORY = 8


class EpisodeLog:
    """Finished episodes are entries of the journal, so reading them needs no prompt and no key."""

    def __init__(self, settings: Settings, folder: Run) -> None:
        self.settings = settings
        # Episodes played under another system prompt stay in the journal, and out of the results.
        players, stored = settings.header["players"], folder.header.get("players")
        self._players = digest(stored if respelled(stored) == players else players)
        self.finished: dict[tuple[str, int], Entry] = {}
        for entry in folder.entries("episode"):
            if entry.get("players") == self._players:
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
        episode = Episode(self.settings, condition, number)
        if entry := self.finished.get((condition, number)):
            while episode.stage < OVER:
                seat = episode.waiting[0]
                played = entry["seats"][seat]
                episode.move(seat, played["moves"][episode.stage], played["valid"][episode.stage])
        return episode

    def history(self, episode: Episode, seat: int) -> list[View]:
        """What `memory="history"` shows a seat."""
        if self.settings.memory != "history":
            return []
        numbers = range(max(1, episode.number - HISTORY), episode.number)
        return [self.episode(episode.condition, number).view(seat) for number in numbers]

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
            players=self._players,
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
    return kind(pd.concat(tables, ignore_index=True), settings, Run(folder.path), questions)


def _codes(seat: Mapping[str, Any], players: int) -> list[int]:
    return [code(stage, move, players) for stage, move in enumerate(seat["moves"])]
