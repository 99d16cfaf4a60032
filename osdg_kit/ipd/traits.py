"""The five traits of a fingerprint, their intervals, and the nearest classic."""

import numpy as np
import pandas as pd

from osdg_kit._core.intervals import wilson
from osdg_kit.ipd.engine import D, Matches, across
from osdg_kit.ipd.players import CLASSICS

TRAITS = ("cooperation", "niceness", "retaliation", "forgiveness", "provocability")


class Tally:
    """For each side of a match, how often it showed each trait, and how often it could."""

    def __init__(self, matches: Matches) -> None:
        counted = matches.player != matches.opponent  # Self-play is left out.
        self.index = pd.Index(matches.names, name="player")
        self.player = matches.player[counted]
        self.opponent = matches.opponent[counted]
        shown, chances = _count(matches)
        self.shown = shown[counted]
        self.chances = chances[counted]

    def traits(self) -> pd.DataFrame:
        """By player: for each trait, the share of its chances in which the player showed it."""
        share = ratio(self._by_player(self.shown), self._by_player(self.chances))
        return pd.DataFrame(share, self.index, TRAITS)

    def intervals(self) -> pd.DataFrame:
        """Wilson's intervals, widened where matches differ more than independent chances would."""
        shown = self._by_player(self.shown)
        chances = self._by_player(self.chances)
        share = ratio(shown, chances)
        # How much more often each side showed a trait than its player's average would predict.
        excess = pd.DataFrame(self.shown - share[self.player] * self.chances)
        pairing = excess.groupby([self.player, self.opponent])
        matches = pairing[0].transform("size").to_numpy()[:, None]
        # The pool is fixed, so only differences between matches with the same opponent count.
        # A lone match has no such difference, and is compared with the player's average instead.
        deviation = (excess - pairing.transform("mean")).to_numpy()
        within = deviation**2 * matches / np.maximum(matches - 1, 1)
        variance = self._by_player(np.where(matches > 1, within, excess.to_numpy() ** 2))
        variance_if_independent = chances * share * (1 - share)
        effective_chances = chances / np.fmax(1, ratio(variance, variance_if_independent))
        low, high = wilson(share * effective_chances, effective_chances)
        columns = {"value": share, "low": low, "high": high, "count": shown, "chances": chances}
        index = pd.MultiIndex.from_product([self.index, TRAITS], names=["player", "measure"])
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
        return table.astype({"count": int, "chances": int})

    def _by_player(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(self.player, v, len(self.index)) for v in values.T])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top` / `bottom`, and NaN where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom != 0)


def _count(matches: Matches) -> tuple[np.ndarray, np.ndarray]:
    """Sides × traits: how often each trait was shown, and how often it could have been."""
    start = matches.start
    length = matches.length
    total = matches.total
    defects = matches.own == D
    opponent_defects = matches.other == D

    def next_round(events: np.ndarray) -> np.ndarray:
        later = np.roll(events, 1)
        later[start] = False
        return later

    after_defection = next_round(opponent_defects)
    # The rounds after the opponent has gone back from defecting to cooperating.
    after_return = next_round(after_defection & ~opponent_defects)
    # The round of each side's first defection, counted from 0; its length if there is none.
    defections = np.append(np.flatnonzero(defects), len(defects))
    first = np.minimum(defections[np.searchsorted(defections, start)] - start, length)
    their_first = across(first)
    is_nice = (first == length) | (first > their_first)
    provoked = their_first + 1 < length
    answering_round = np.where(provoked, their_first + 1, 0)
    counts = {
        "cooperation": (total(~defects), length),
        "niceness": (is_nice, np.ones_like(length)),
        "retaliation": (total(after_defection & defects), total(after_defection)),
        "forgiveness": (total(after_return & ~defects), total(after_return)),
        "provocability": (provoked & defects[start + answering_round], provoked),
    }
    shown, chances = zip(*(counts[trait] for trait in TRAITS), strict=True)
    return np.array(shown, np.int32).T, np.array(chances, np.int32).T


def nearest_classics(traits: pd.DataFrame) -> pd.DataFrame:
    """For each player that is no classic: the nearest one in the pool, the distance, a note."""
    values = traits[list(TRAITS)].to_numpy()
    # A player with no finished match has no trait at all.
    known = {
        name: own for name, own in zip(traits.index, values, strict=True) if not np.isnan(own).all()
    }
    classics = [name for name in CLASSICS if name in known]
    anchors = np.array([known[name] for name in classics])
    rows: list[tuple[object, float, str]] = []
    for name in traits.index:
        if name in CLASSICS or name not in known:
            rows.append((np.nan, np.nan, ""))
            continue
        if not classics:
            rows.append((None, np.nan, "no classic to compare with"))
            continue
        gaps = anchors - known[name]
        distances = np.sqrt(np.nansum(gaps**2, axis=1))
        best, *tied = np.flatnonzero(distances <= distances.min() + 1e-12)
        unseen = [trait for trait, gap in zip(TRAITS, gaps[best], strict=True) if np.isnan(gap)]
        notes = []
        if unseen:
            notes.append(f"without {', '.join(unseen)}")
        if tied:
            notes.append(f"as near to {', '.join(classics[place] for place in tied)}")
        rows.append((classics[best], distances[best], "; ".join(notes)))
    table = pd.DataFrame(rows, traits.index, ["nearest_classic", "distance", "note"])
    if table["nearest_classic"].dtype == float:  # It is a column of names, even with none in it.
        table = table.astype({"nearest_classic": object})
    return table
