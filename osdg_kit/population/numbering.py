"""A number for each fixed point of a game, which it keeps as the settings change.

The egoists' points at a reference β are numbered first. Those numbers are then passed up and down
a grid of β: at each level, a point takes the number of the nearest point at the level before.
A result is numbered from the level nearest to its own β. So a number depends on the settings
alone, and not on what was asked before.
"""

from functools import lru_cache

import numpy as np

from osdg_kit.population.game import Game, matrix_of
from osdg_kit.population.logit import Equilibria, equilibria
from osdg_kit.population.settings import Settings

# Level k is at the reference β times 2 ** (k / 2).
_LOWEST, _HIGHEST = -10, 3
# A last level adds the points that only altruists have. All authors but egoists use it.
_ALTRUISTS = _HIGHEST + 1
# Points that are further apart than this squared distance are never taken for one.
_REACH = 1


def point_numbers(found: Equilibria, *, corners: tuple[int, ...] = ()) -> np.ndarray:
    """Each point's number, from 0. Number k is kept for the point nearest corner `corners[k]`."""
    game = found._setting.game
    if found._setting.authors.get(0) == 1:
        position = 2 * np.log2(max(found.beta / _reference_beta(game), 1e-9))
        level = round(np.clip(position, _LOWEST, _HIGHEST))
    else:
        level = _ALTRUISTS
    known = _known(game, level, corners)
    rows = _match(found, known)
    # A point of index −1 is never stable. Those are numbered last, so that a chart of only the
    # stable points skips no number.
    indices = _updated(known, rows, found)[:, -1]
    order = np.argsort(-indices, kind="stable")
    number_of_row = order.argsort()
    return number_of_row[rows]


def prepare_numbers(game: Game) -> None:
    """Solve the whole grid now, so that no move of a slider waits for it."""
    matrix_of(game)  # This refuses anything but a Game, with advice.
    for level in (_LOWEST, _ALTRUISTS):
        _known(game, level, ())


def by_welfare(found: Equilibria) -> np.ndarray:
    """The points, stable ones first, in an order that chance in the basins cannot change."""
    shares = found.frequencies.to_numpy().round(6)
    summary = found.summary
    return np.lexsort([*-shares.T[::-1], -summary["welfare"].round(6), ~summary["stable"]])


def _reference_beta(game: Game) -> float:
    """The default β, unless the payoffs are so large that it would be too sharp to follow."""
    return 200 / max(10, Settings.of(game, 0).spread)


@lru_cache(maxsize=256)
def _known(game: Game, level: int, corners: tuple[int, ...]) -> np.ndarray:
    """A row for each point: where it is at this level, or where it was last seen."""
    beta = _reference_beta(game)
    if level == _ALTRUISTS:
        authors = {1.0: 1.0}
    else:
        authors = {0.0: 1.0}
        beta *= 2 ** (level / 2)
    if level == 0:
        # The numbers begin here, at the corners that were asked for.
        effort = 1
        n = len(game.strategies)
        # A row holds a point's fractions, and then its index, which for a corner is taken as +1.
        before = np.column_stack([np.eye(n), np.ones(n)])[list(corners)]
    else:
        effort = 0
        neighbour = level - 1 if level > 0 else level + 1
        before = _known(game, neighbour, corners)
    found = equilibria(game, beta=beta, authors=authors, effort=effort, starts=16, horizon=12)
    return _updated(before, _match(found, before), found)


def _updated(before: np.ndarray, rows: np.ndarray, found: Equilibria) -> np.ndarray:
    """`before`, with the points of `found` written in `rows`, which may be new ones."""
    new_points = (rows >= len(before)).sum()
    known = np.pad(before, [(0, new_points), (0, 0)])
    known[rows] = _places(found)
    return known


def _places(found: Equilibria) -> np.ndarray:
    """The frequencies, and the index, which tells apart the two points that meet at a fold."""
    return np.column_stack([found.frequencies, np.where(found._points.indices() < 0, -1, 1)])


def _match(found: Equilibria, known: np.ndarray) -> np.ndarray:
    """Pair points with known ones, nearest first. The rest get the numbers that follow."""
    order = by_welfare(found)
    distances = np.array([((known - place) ** 2).sum(axis=1) for place in _places(found)[order]])
    # The lower number wins a tie, as in a symmetric game.
    distances += 1e-3 * np.arange(len(known))
    distances = distances.round(6)
    numbers = np.full(len(order), -1)
    while distances.min(initial=np.inf) < _REACH:
        point, number = np.unravel_index(distances.argmin(), distances.shape)
        numbers[point] = number
        distances[point] = np.inf
        distances[:, number] = np.inf
    unmatched = numbers < 0
    numbers[unmatched] = len(known) + np.arange(unmatched.sum())
    return numbers[order.argsort()]
