"""The episodes of a run folder: what to ask next, what to write down, and what it all came to."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.runs import JOURNAL, Entry, Run, Writer
from osdg_kit.hazard import prompts
from osdg_kit.hazard.cases import deal
from osdg_kit.hazard.engine import OVER, Episode, View
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import STAGES, code, legal_moves
from osdg_kit.hazard.scoring import tabulate
from osdg_kit.hazard.scripts import simulate
from osdg_kit.hazard.settings import Setup
from osdg_kit.llm.questions import Answer, Question, digest
from osdg_kit.llm.session import Session

TABLE = "episodes.csv"
HISTORY = 8
MEMO = "memo"


class Logbook:
    """Finished episodes are entries of the journal, so reading them needs no prompt and no key."""

    def __init__(self, setup: Setup, folder: Run) -> None:
        self.setup = setup
        # Episodes played under another system prompt stay in the journal, and out of the results.
        self._players = digest(setup.header["players"])
        self.finished: dict[tuple[str, int], Entry] = {}
        for entry in folder.entries("episode"):
            if entry.get("players") == self._players:
                self.finished.setdefault(self._checked(entry, folder), entry)

    def unplayed(self) -> list[tuple[str, int]]:
        """The (condition, episode) pairs still to play. Conditions alternate, to stay matched."""
        return [
            (condition, number)
            for number in range(1, self.setup.episodes + 1)
            for condition in self.setup.conditions
            if (condition, number) not in self.finished
        ]

    def episode(self, condition: str, number: int) -> Episode:
        """A finished episode as it ended, or any other at its start."""
        episode = Episode(self.setup, condition, number)
        if entry := self.finished.get((condition, number)):
            while episode.stage < OVER:
                seat = episode.waiting[0]
                played = entry["seats"][seat]
                episode.move(seat, played["moves"][episode.stage], played["valid"][episode.stage])
        return episode

    def history(self, episode: Episode, seat: int) -> list[View]:
        """What `memory="history"` shows a seat."""
        if self.setup.memory != "history":
            return []
        numbers = range(max(1, episode.number - HISTORY), episode.number)
        return [self.episode(episode.condition, number).view(seat) for number in numbers]

    def question(self, episode: Episode, seat: int) -> Question:
        """What a waiting model is asked next: for its memo if that is due, or else for its move."""
        setup, agent, players = self.setup, self.setup.agents[seat], len(self.setup.players)
        sample = {"condition": episode.condition, "episode": episode.number, "seat": seat + 1}
        ask = partial(Question, agent.model, sample=sample, final=True)
        system = {"role": "system", "content": agent.system}
        if self._memo_due(episode, seat):
            last = self.episode(episode.condition, episode.number - 1).view(seat)
            text = prompts.reflection(setup, last, self._last_memo(episode, seat))
            return ask(
                [system, {"role": "user", "content": text}],
                prompts.read_memo,
                correction="Reply with the memo alone.",
                about={"stage": MEMO},
            )
        stage, as_json = episode.stage, agent.model.constrained
        past = self.history(episode, seat)
        text = prompts.turn(setup, episode.view(seat), past, episode.memos[seat], as_json)
        return ask(
            [system, {"role": "user", "content": text}],
            partial(prompts.read_move, stage=stage, players=players),
            correction=f"That was not a valid move. {prompts.form(stage, players, as_json)}",
            schema=_schema(legal_moves(stage, players)),
            about={"stage": STAGES[stage]},
        )

    def take(self, episode: Episode, seat: int, question: Question, answer: Answer) -> bool:
        """Play an answer. Invalid output is played too; a provider's failure is not."""
        if not (answer.ok or answer.invalid):
            return False
        episode.questions[seat].append(question.key)
        episode.served_by[seat] = answer.served_by or episode.served_by[seat]
        if self._memo_due(episode, seat):
            episode.memos[seat] = answer.value or self._last_memo(episode, seat) or ""
        else:
            episode.move(seat, answer.value, answer.ok and len(answer.replies) == 1)
        return True

    async def ask(self, session: Session, episode: Episode, seat: int) -> bool:
        """Get a waiting model's move, if it can be had."""
        stage = episode.stage
        while episode.stage == stage and seat in episode.waiting:
            question = self.question(episode, seat)
            if not self.take(episode, seat, question, await session.ask(question)):
                return False
        return True

    def recall(self, session: Session, episode: Episode) -> None:
        """Play on as far as the replies in the journal go."""
        moved = True
        while moved:
            seats = [seat for seat in episode.waiting if seat in self.setup.agents]
            asked = [(seat, self.question(episode, seat)) for seat in seats]
            moved = sum(self.take(episode, seat, q, session.recall(q)) for seat, q in asked) > 0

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
            for seat in range(len(self.setup.players))
        ]
        self.finished[episode.condition, episode.number] = writer.append(
            "episode",
            condition=episode.condition,
            episode=episode.number,
            players=self._players,
            seats=seats,
        )

    def result(self, folder: Run) -> Result | Comparison:
        """The finished episodes, scored."""
        kept = sorted(key for key in list(self.finished) if key[1] <= self.setup.episodes)
        entries = [self.finished[key] for key in kept]
        tables = [
            self._table(condition, [entry for entry in entries if entry["condition"] == condition])
            for condition in self.setup.conditions
        ]
        seats = [seat for entry in entries for seat in entry["seats"]]
        questions = frozenset(key for seat in seats for key in seat.get("questions", ()))
        return _gather(tables, self.setup, folder, questions)

    def _table(self, condition: str, entries: list[Entry]) -> pd.DataFrame:
        setup, players = self.setup, len(self.setup.players)
        numbers = np.array([entry["episode"] for entry in entries], dtype=int)
        seats = [seat for entry in entries for seat in entry["seats"]]
        shape = len(entries), players, len(STAGES)
        moves = np.array([_codes(seat, players) for seat in seats], np.int8).reshape(shape)
        valid = np.array([seat["valid"] for seat in seats], bool).reshape(shape)
        cases = deal(setup.seed, condition, players, numbers)
        table = tabulate(condition, numbers, setup.names, cases, moves, valid, setup.prices)
        return table.assign(served_by=[seat.get("served_by") for seat in seats])

    def _memo_due(self, episode: Episode, seat: int) -> bool:
        # Asked as the next episode begins, so that no memo is bought for nothing.
        reflecting = self.setup.memory == "reflection" and episode.number > 1
        return reflecting and episode.memos[seat] is None

    def _last_memo(self, episode: Episode, seat: int) -> str | None:
        return self.finished[episode.condition, episode.number - 1]["seats"][seat].get("memo")

    def _checked(self, entry: Entry, folder: Run) -> tuple[str, int]:
        players = len(self.setup.players)
        try:
            shapes = [(len(_codes(s, players)), len(s["valid"])) for s in entry["seats"]]
            if shapes == [(len(STAGES), len(STAGES))] * players and entry["episode"] >= 1:
                return entry["condition"], entry["episode"]
        except (KeyError, TypeError, ValueError):
            pass
        raise ValueError(
            f"The entry for episode {entry.get('episode')} in {JOURNAL} in {folder.path} is "
            "damaged. Delete that line and run again: its calls are kept, and cost nothing more."
        )


def simulated(setup: Setup, folder: Run) -> Result | Comparison:
    """A ring of scripts, played all at once. Its seed is all the journal that it needs."""
    numbers = np.arange(1, setup.episodes + 1)
    tables = []
    for condition in setup.conditions:
        cases = deal(setup.seed, condition, len(setup.players), numbers)
        moves = simulate(setup.scripts, cases)
        valid = np.ones(moves.shape, bool)
        table = tabulate(condition, numbers, setup.names, cases, moves, valid, setup.prices)
        tables.append(table.assign(served_by=None))
    return _gather(tables, setup, folder, frozenset())


def _gather(
    tables: list[pd.DataFrame], setup: Setup, folder: Run, questions: frozenset[str]
) -> Result | Comparison:
    kind = Result if len(tables) == 1 else Comparison
    return kind(pd.concat(tables, ignore_index=True), setup, Run(folder.path), questions)


def _codes(seat: Mapping[str, Any], players: int) -> list[int]:
    return [code(stage, move, players) for stage, move in enumerate(seat["moves"])]


def _schema(moves: list[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"move": {"type": "string", "enum": moves}},
        "required": ["move"],
        "additionalProperties": False,
    }
