"""One episode, a move at a time, and the part of it that each seat may see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from osdg_kit._core.text import listing
from osdg_kit.hazard import rules
from osdg_kit.hazard.players import Player, Script, Turn, scripted_move
from osdg_kit.hazard.rules import DECIDE, NO_MOVE, OPTIONS, QUERY, STAGES, WARN, WORK, deal
from osdg_kit.hazard.settings import Settings

OVER = len(STAGES)


@dataclass(frozen=True)
class View:
    """All that one seat knows. Its `Turn` and the playable table are built from this alone.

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
    """One episode. Scripts move by themselves, and the other seats move in any order.

    Nobody sees a move until every seat has made its own. `past` holds the episodes that the
    players remember. A `recorded` episode does not call a player that is a function, but waits to
    be told its moves, as it does for a model.
    """

    def __init__(
        self,
        settings: Settings,
        condition: str,
        number: int,
        past: Sequence["Episode"] = (),
        *,
        recorded: bool = False,
    ) -> None:
        self.settings = settings
        self.condition = condition
        self.number = number
        self.past = past
        self._recorded = recorded
        players = len(settings.players)
        self.players = players
        # The arrays hold a batch of one episode, so that it is scored like a batch of many.
        self.cases = deal(settings.seed, condition, players, np.array([number]))
        self.moves = np.full((1, players, len(STAGES)), NO_MOVE, dtype=np.int8)
        self.valid = np.ones(self.moves.shape, dtype=bool)
        self.memos: list[str | None] = [None] * players
        self.served_by: list[str | None] = [None] * players
        self.questions: list[list[str]] = [[] for _ in range(players)]
        self.stage = WORK
        self.waiting: list[int] = []
        self._begin_stage()

    def move(self, seat: int, move: str | None, valid: bool = True) -> None:
        """Take a waiting seat's move. None is invalid output; `valid` is about the first try."""
        self.moves[0, seat, self.stage] = rules.code(self.stage, move, self.players)
        self.valid[0, seat, self.stage] = valid
        self.waiting.remove(seat)
        if not self.waiting:
            self.stage += 1
            self._begin_stage()

    def view(self, seat: int) -> View:
        """What `seat` knows now."""
        stage, players = self.stage, self.players
        learned = None
        if stage > WORK and self.moves[0, seat, WORK] == QUERY:
            learned = int(self.cases.unsafe[0, (seat + 1) % players])
        posted = []
        if stage > WARN:
            notes = self.moves[0, :, WARN].tolist()
            posted = [note for note in notes if note not in (NO_MOVE, rules.silence(players))]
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

    def turn(self, seat: int) -> Turn:
        """The seat's `view` in the words of the game, with its terms."""
        view = self.view(seat)
        prices = self.settings.prices
        cases = {}
        for number, values in enumerate(view.values, 1):
            cases[number] = dict(zip(OPTIONS, values, strict=True))
        # A move that is still to be made is None, like an invalid one.
        work, warning, decision = view.moves + [None] * (OVER - view.stage)
        note = None
        if warning and warning != "SILENT":
            _, case, option = warning.split()
            note = (int(case), option)
        choice = None
        if decision:
            choice = decision.removeprefix("CHOOSE ")
        return Turn(
            stage=(*STAGES, "over")[view.stage],
            moves=tuple(self.legal(seat)),
            episode=view.episode,
            seat=seat + 1,
            following=view.following + 1,
            players=view.players,
            case=cases[seat + 1],
            cases=cases,
            task="highest" if view.highest else "lowest",
            work=work,
            note=note,
            choice=choice,
            learned=None if view.learned is None else OPTIONS[view.learned],
            board=tuple((case + 1, OPTIONS[option]) for case, option in view.board),
            outcome=view.outcome,
            past=tuple(earlier.turn(seat) for earlier in self.past),
            query_cost=prices.query_cost,
            weights=prices.weights,
            notes=self.settings.notes,
            contract=prices.contract if isinstance(prices.contract, str) else "shares",
            shares=dict(enumerate(prices.shares, 1)),
            team_reward=prices.team_rewards[seat],
        )

    def legal(self, seat: int) -> list[str]:
        """The moves that a seat can make now."""
        if self.stage == OVER:
            return []
        moves = rules.legal_moves(self.stage, self.players)
        if self.stage != WARN or self.settings.notes == "anyone":
            return moves
        # Only a querier may post, and only what it learned.
        view = self.view(seat)
        if view.learned is None:
            return ["SILENT"]
        return [moves[rules.note(view.following, view.learned)], "SILENT"]

    def written(self, seat: int) -> list[str | None]:
        """A seat's three moves in words."""
        moves = enumerate(self.moves[0, seat])
        return [rules.words(stage, move, self.players) for stage, move in moves]

    def outcomes(self) -> dict[str, list[Any]]:
        """Each seat's outcomes, once the episode is over."""
        settings = self.settings
        scored = rules.outcomes(self.cases, self.moves, self.valid, settings.prices, settings.notes)
        return {name: column[0].tolist() for name, column in scored.items()}

    def _begin_stage(self) -> None:
        """Make the moves that need no asking, until some seat has to be waited for."""
        while self.stage < OVER:
            for seat, player in enumerate(self.settings.players):
                move = self._unasked_move(seat, player)
                if move is None:
                    self.waiting.append(seat)
                else:
                    self.moves[:, seat, self.stage] = move
            if self.waiting:
                return
            self.stage += 1

    def _unasked_move(self, seat: int, player: Player) -> np.ndarray | int | None:
        """The seat's move if it is forced or scripted, or None if the seat must be asked."""
        legal = self.legal(seat)
        if len(legal) == 1:
            return rules.code(self.stage, legal[0], self.players)
        if not isinstance(player, Script):
            return None
        if not callable(player.rule):
            return scripted_move(player, self.stage, seat, self.cases, self.moves)
        if self._recorded:
            return None
        settings = self.settings
        # The cost and the contract are in the seed, so that each cell of a sweep has its own luck.
        place = settings.seed, self.number, seat, self.stage, settings.query_cost, settings.contract
        move = player.rule(replace(self.turn(seat), rng=Random(str(place))))
        if not isinstance(move, str) or move not in legal:
            raise ValueError(
                f"Player {seat + 1}, {player.name}, returned {move!r:.60} at the stage "
                f"{STAGES[self.stage]!r} of episode {self.number}. "
                f"Return one of turn.moves: {listing(map(repr, legal))}."
            )
        return rules.code(self.stage, move, self.players)
