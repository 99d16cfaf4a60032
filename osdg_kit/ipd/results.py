"""The result of a tournament, and the tables that come from it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import population
from osdg_kit._core import checks
from osdg_kit._core.display import Displayed
from osdg_kit._core.intervals import central, resampled_sums
from osdg_kit._core.text import listing, plural
from osdg_kit.ipd.engine import C, Matches, across, facing
from osdg_kit.ipd.players import as_list
from osdg_kit.ipd.settings import Settings
from osdg_kit.ipd.traits import TRAITS, Tally, nearest_classics, ratio

_IDENTITY = ["model", "persona", "wording"]
_DRAWS = 1000

# One of a tournament's notes. A comparison looks for it in stored runs, since it changes what an
# interval means. So its words must stay as they are.
REPLIES_WERE_REUSED = (
    "Each distinct prompt was asked once and its reply reused, as if a model at temperature 0 "
    "always gave the same one. So the intervals cover the opponents' randomness and the noise, but "
    "leave out the models' own, and the counts hold repeats of one reply. reuse=False asks in "
    "every match."
)


class Tournament(Displayed):
    """What `ipd.play` and `ipd.load` return. Only finished matches count in its tables.

    Attributes
    ----------
    published : bool
        Whether this is the published tournament, which has no moves.
    prompt : str or None
        The template that its models were asked by, if they all had the same.
    """

    published = False

    def __init__(
        self,
        matches: Matches,
        reached: np.ndarray,
        settings: Settings,
        identities: Mapping[str, Mapping[str, Any]],
        notes: tuple[str, ...] = (),
        prompt: str | None = None,
    ) -> None:
        self.prompt = prompt
        self._all = matches
        self._reached = reached
        self._settings = settings
        self._identities = identities
        self._notes = notes
        self._done = reached == matches.rounds
        self._matches = matches.only(self._done)
        # For each side of a finished match, whether it faced another player and not itself.
        self._rival = self._matches.player != self._matches.opponent

    @property
    def players(self) -> list[str]:
        """The names, in the order in which they entered."""
        return list(self._all.names)

    @property
    def repetitions(self) -> int:
        """The most matches that any pair had."""
        return int(self._all.repetition.max())

    @property
    def complete(self) -> bool:
        """Whether every match was played to its end."""
        return bool(self._done.all())

    @property
    def unfinished(self) -> pd.DataFrame:
        """The matches that stopped at a missing move, with the rounds that they had `played`."""
        return self._all.schedule().assign(played=self._reached)[~self._done]

    @property
    def notes(self) -> tuple[str, ...]:
        """What to keep in mind when you quote these tables."""
        notes = []
        if not self.complete:
            notes.append(
                f"{(~self._done).sum():,} of {len(self._done):,} matches stopped at a missing "
                "move and count toward nothing, so the players have not met the same opponents. "
                "Run again to finish them."
            )
        if not self._settings.dilemma:
            notes.append("These payoffs do not meet T > R > P > S and 2R > T + S.")
        return (*notes, *self._notes)

    @property
    def moves(self) -> pd.DataFrame:
        """A row for each player in each round, without self-play."""
        rivals = self._rival[::2]
        return self._matches.only(rivals).moves(np.flatnonzero(self._done)[rivals] + 1)

    def leaderboard(self) -> pd.DataFrame:
        """Every player's score and fingerprint, best first, and without self-play.

        The columns are `rank`, `model`, `persona`, `mean_score`, `wins`, the five traits, and
        `nearest_classic` with its `distance` and a `note`. The score is per turn, and every
        opponent counts equally in it, however long their matches were.
        """
        return self._leaderboard.copy()

    def cooperation(self) -> pd.DataFrame:
        """How often the row player cooperated with the column player, itself included."""
        return self._per_turn(self._matches.total(self._matches.own == C))

    def game(self) -> population.Game:
        """The row player's mean score per turn against the column player. Every pair needs one."""
        scores = self._per_turn(self._points)
        missing = np.argwhere(np.triu(scores.isna()))
        if len(missing):
            pairs = [" against ".join(scores.index[pair]) for pair in missing]
            raise ValueError(
                "A game needs a finished match for every pair, self-play included. "
                f"There is none for {listing(pairs, 3)}."
            )
        return population.Game(scores)

    def match(self, player: str, opponent: str, *, repetition: int = 1) -> pd.DataFrame:
        """One of a pair's matches, counted from 1, as far as it was played.

        It has a row for each round, with `move`, `opponent_move`, `score` and `opponent_score`.
        """
        matches = self._all
        player_place = self.players.index(checks.one_of("player", player, self.players))
        opponent_place = self.players.index(checks.one_of("player", opponent, self.players))
        sides = np.flatnonzero(
            (matches.player == player_place) & (matches.opponent == opponent_place)
        )
        if player == opponent:  # Both sides of each match were found.
            sides = sides[::2]
        if not len(sides):
            raise ValueError(f"{player} and {opponent} did not meet.")
        side = sides[checks.whole("repetition", repetition, 1, len(sides)) - 1]
        played = self._reached[side // 2]
        mine = list(matches.history(side, played))
        theirs = list(matches.history(facing(side), played))
        earns = dict(zip(["CC", "CD", "DC", "DD"], self._settings.payoffs, strict=True))
        return pd.DataFrame(
            {
                "move": mine,
                "opponent_move": theirs,
                "score": [earns[x + y] for x, y in zip(mine, theirs, strict=True)],
                "opponent_score": [earns[y + x] for x, y in zip(mine, theirs, strict=True)],
            },
            pd.RangeIndex(1, len(mine) + 1, name="round"),
        )

    def intervals(self, *, seed: int = 0) -> pd.DataFrame:
        """By player and measure: the `value`, and its 95% interval from `low` to `high`.

        For a trait, the value is `count` of `chances`. For the score and the rank, `chances` is the
        number of matches, and `seed` is for their bootstrap. The pool is held fixed: read `notes`
        for what else the intervals leave out.
        """
        board = self._leaderboard
        index = self._tally.index
        scores = self._resampled_scores(np.random.default_rng(checks.whole("seed", seed)))
        ranks = _ranks(scores)
        # If one player's score has no interval, then nobody's rank has one.
        has_score = board["mean_score"].reindex(index).notna()
        has_interval = ~np.isnan(scores[0])  # A score that is NaN in one draw is NaN in all.
        if (has_score & ~has_interval).any():
            ranks[:] = np.nan
        played = self._by_player(np.ones(len(self._rival)))
        parts = {}
        for measure, samples in {"mean_score": scores, "rank": ranks}.items():
            value = board[measure].reindex(index).astype(float).to_numpy()
            low, high = central(samples)
            ends = {"low": np.minimum(low, value), "high": np.maximum(high, value)}
            parts[measure] = pd.DataFrame({"value": value, **ends, "chances": played}, index)
        table = pd.concat(
            [pd.concat(parts, names=["measure"]).swaplevel(), self._tally.intervals()]
        )
        order = pd.MultiIndex.from_product(
            [board.index, [*parts, *TRAITS]], names=table.index.names
        )
        table = table.loc[order, ["value", "low", "high", "count", "chances"]]
        return table.astype({"count": "Int64", "chances": int})

    def variance_explained(self, *, personas: Iterable[str] | None = None) -> pd.DataFrame:
        """The share of the variance among model players that persona and model each explain.

        Parameters
        ----------
        personas : iterable of str, optional
            Keep only the players under these.

        Returns
        -------
        DataFrame
            By factor and measure, the variance of the group means over the whole variance. It is
            NaN where nothing varies, and where the labels would fix the answer: with one label
            for everyone it must be 0, and with a label each it must be 1.

        Examples
        --------
        >>> from osdg_kit import ipd
        >>> ipd.load().variance_explained()["mean_score"].round(3).to_dict()
        {'persona': 0.948, 'model': 0.014}
        """

        def share(values: pd.Series, groups: pd.Series) -> float:
            return values.groupby(groups).transform("mean").var() / values.var()

        return self._by_factor(share, personas)

    def variance_by_chance(self, *, personas: Iterable[str] | None = None) -> pd.DataFrame:
        """What `variance_explained` would be, on average, if its labels were dealt at random.

        That is (k − 1) / (n − 1), for k labels among n players.
        """

        def share(values: pd.Series, groups: pd.Series) -> float:
            return (groups.nunique() - 1) / (len(groups) - 1)

        return self._by_factor(share, personas)

    def _by_factor(
        self, share: Callable[[pd.Series, pd.Series], float], personas: Iterable[str] | None
    ) -> pd.DataFrame:
        players = self._leaderboard.dropna(subset="model")
        if personas is not None:
            known = players["persona"].unique()
            kept = [checks.one_of("persona", name, known) for name in as_list(personas)]
            players = players[players["persona"].isin(kept)]
        if players.empty:
            raise ValueError(
                "There is no model player to compare. For a table of moves, say who they are: "
                'ipd.load(moves, names={"bot 1": ("my-model", "Neutral")}).'
            )
        factors = pd.Index(["persona", "model"], name="factor")
        table = pd.DataFrame(np.nan, factors, ["mean_score", *TRAITS])
        for measure in table:
            seen = players.dropna(subset=measure)
            varies = seen[measure].var() > 1e-20
            for factor in factors:
                if varies and 1 < seen[factor].nunique() < len(seen):
                    table.loc[factor, measure] = share(seen[measure], seen[factor])
        return table

    @property
    def _heading(self) -> str:
        finished = self._done.sum()
        own = (~self._rival).sum() // 2
        return (
            f"Tournament of {len(self.players)} players: {finished:,} of "
            f"{plural(len(self._done), 'match', 'matches')} finished, {own:,} of them self-play."
        )

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return [self._heading, *self.notes], pd.DataFrame()

    @cached_property
    def _points(self) -> np.ndarray:
        return self._matches.points(self._settings.payoffs)

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self._matches)

    @cached_property
    def _scores(self) -> pd.Series:
        """Each player's mean score per turn, without self-play."""
        # A long match must not make its opponent count for more than the others.
        per_turn = self._per_turn(self._points)
        return per_turn.mask(np.eye(len(per_turn), dtype=bool)).mean(axis=1)

    @cached_property
    def _leaderboard(self) -> pd.DataFrame:
        points = self._points
        index = self._tally.index
        score = self._scores.to_numpy()
        wins = self._by_player(points > across(points) + 1e-9)
        columns: dict[str, Any] = {"rank": pd.array(_ranks(score[None])[0], "Int64")}
        for part in _IDENTITY:
            columns[part] = [self._identities.get(name, {}).get(part, np.nan) for name in index]
        if pd.isna(columns["wording"]).all():
            del columns["wording"]
        columns["mean_score"] = score
        columns["wins"] = wins.astype(int)
        traits = self._tally.traits()
        parts = [pd.DataFrame(columns, index), traits, nearest_classics(traits)]
        return pd.concat(parts, axis=1).sort_values("rank", kind="stable")

    def _by_player(self, values: np.ndarray) -> np.ndarray:
        """Each player's sum of a value that is given for each side, without self-play."""
        rival = self._rival
        return np.bincount(self._matches.player[rival], values[rival], len(self.players))

    def _per_turn(self, values: np.ndarray) -> pd.DataFrame:
        """Player × opponent: the sum of a value that is given for each side, per round played."""
        n = len(self.players)
        matches = self._matches
        cell = matches.player * n + matches.opponent
        totals = np.bincount(cell, values, n * n)
        rounds = np.bincount(cell, matches.length, n * n)
        means = ratio(totals, rounds).reshape(n, n)
        return pd.DataFrame(means, pd.Index(self.players, name="player"), self.players)

    def _resampled_scores(self, rng: np.random.Generator) -> np.ndarray:
        """Draws × players: the scores, with each pair's matches drawn again from its own."""
        matches = self._matches
        # A row for each match: the points of its two sides, and its rounds.
        units = np.column_stack([self._points.reshape(-1, 2), matches.rounds])
        # A file may seat a pair either way round, so put the earlier player first.
        swapped = matches.pairs[:, 0] > matches.pairs[:, 1]
        units[swapped] = units[swapped][:, [1, 0, 2]]
        pairs = pd.DataFrame(np.sort(matches.pairs))
        scores, opponents = np.zeros((2, _DRAWS, len(self.players)))
        for pair, rows in pairs.groupby([0, 1]).indices.items():
            if pair[0] != pair[1]:
                scores[:, pair] += _resampled_pair(units[rows], rng)
                opponents[:, pair] += 1
        payoffs = self._settings.payoffs
        return ratio(scores, opponents).clip(min(payoffs), max(payoffs))


def _resampled_pair(matches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws of two players' scores, from a row for each match: both sides' points, and rounds."""
    sums = resampled_sums(matches, rng, _DRAWS)
    draws = sums[:, :2] / sums[:, 2:]
    if len(matches) < 2:
        return draws
    observed = matches[:, :2].sum(axis=0) / matches[:, 2].sum()
    # A few matches show their own spread only roughly. So each draw is stretched by the same
    # random factor that turns a normal variable into Student's t.
    freedom = len(matches) - 1
    stretch = np.sqrt(freedom / rng.chisquare(freedom, size=(_DRAWS, 1)))
    return observed + stretch * (draws - observed)


def _ranks(scores: np.ndarray) -> np.ndarray:
    """Ranks along each row, best first. Equal scores share the better rank."""
    ranks = pd.DataFrame(scores.round(10)).rank(axis=1, method="min", ascending=False)
    return ranks.to_numpy(copy=True)
