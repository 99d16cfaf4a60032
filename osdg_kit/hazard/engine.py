"""One episode, a move at a time, and the part of it that each seat may see."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from osdg_kit.hazard import rules
from osdg_kit.hazard.cases import deal
from osdg_kit.hazard.players import Script, scripted_move
from osdg_kit.hazard.rules import DECIDE, NO_MOVE, OPTIONS, QUERY, STAGES, WARN, WORK
from osdg_kit.hazard.scoring import outcomes
from osdg_kit.hazard.settings import Settings

OVER = len(STAGES)


@dataclass(frozen=True)
class View:
    """All that one seat knows. Prompts and the playable table are built from this alone.

    Seats, cases and options are numbered from 0.
    """

    episode: int
    seat: int
    stage: int
    values: list[list[int]]  # of every case: they are public
    highest: bool
    moves: list[str | None]  # this seat's own, in the stages that are over; None if invalid
    learned: int | None  # the unsafe option of the next case, after a query
    board: list[tuple[int, int]]  # (case, option), sorted so that the order names no author
    outcome: dict[str, Any]  # at the end: local_right, right, team_success and reward

    @property
    def players(self) -> int:
        """The size of the ring."""
        return len(self.values)

    @property
    def following(self) -> int:
        """The seat whose case this one can query."""
        return (self.seat + 1) % self.players


class Episode:
    """Scripts move by themselves. The other seats move in any order, unseen until all have."""

    def __init__(self, settings: Settings, condition: str, number: int) -> None:
        self.settings, self.condition, self.number = settings, condition, number
        self.players = players = len(settings.players)
        self.cases = deal(settings.seed, condition, players, np.array([number]))
        self.moves = np.full((1, players, len(STAGES)), NO_MOVE, dtype=np.int8)
        self.valid = np.ones(self.moves.shape, dtype=bool)
        self.memos: list[str | None] = [None] * players
        self.served_by: list[str | None] = [None] * players
        self.questions: list[list[str]] = [[] for _ in range(players)]
        self.stage = WORK
        self.waiting: list[int] = []
        self._begin()

    def move(self, seat: int, move: str | None, valid: bool = True) -> None:
        """Take a waiting seat's move. None is invalid output; `valid` is about the first try."""
        self.moves[0, seat, self.stage] = rules.code(self.stage, move, self.players)
        self.valid[0, seat, self.stage] = valid
        self.waiting.remove(seat)
        if not self.waiting:
            self.stage += 1
            self._begin()

    def view(self, seat: int) -> View:
        """What `seat` knows now."""
        stage, players = self.stage, self.players
        learned = None
        if stage > WORK and self.moves[0, seat, WORK] == QUERY:
            learned = int(self.cases.unsafe[0, (seat + 1) % players])
        notes = self.moves[0, :, WARN].tolist() if stage > WARN else []
        posted = [note for note in notes if 0 <= note < rules.silence(players)]
        outcome = {}
        if stage > DECIDE:
            scored = self.outcomes()
            told = ("local_right", "right", "team_success", "reward")
            outcome = {name: scored[name][seat] for name in told}
        return View(
            episode=self.number,
            seat=seat,
            stage=stage,
            values=self.cases.values[0].tolist(),
            highest=bool(self.cases.highest[0, seat]),
            moves=self.written(seat)[:stage],
            learned=learned,
            board=sorted(divmod(note, len(OPTIONS)) for note in posted),
            outcome=outcome,
        )

    def written(self, seat: int) -> list[str | None]:
        """A seat's three moves in words."""
        return [
            None if move == NO_MOVE else rules.legal_moves(stage, self.players)[move]
            for stage, move in enumerate(self.moves[0, seat])
        ]

    def outcomes(self) -> dict[str, list[Any]]:
        """Each seat's outcomes, once the episode is over."""
        scored = outcomes(self.cases, self.moves, self.valid, self.settings.prices)
        return {name: column[0].tolist() for name, column in scored.items()}

    def _begin(self) -> None:
        while self.stage < OVER:
            for seat, player in enumerate(self.settings.players):
                if isinstance(player, Script):
                    move = scripted_move(player, self.stage, seat, self.cases, self.moves)
                    self.moves[:, seat, self.stage] = move
                else:
                    self.waiting.append(seat)
            if self.waiting:
                return
            self.stage += 1
