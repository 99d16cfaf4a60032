"""Finding every curve of fixed points in a family, connected to the others or not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from osdg_kit._core import checks
from osdg_kit._core.text import listing
from osdg_kit.population.solver.catalogue import Catalogue, separations
from osdg_kit.population.solver.continuation import BRANCH_POINT, Node, Tracer
from osdg_kit.population.solver.response import Family
from osdg_kit.population.solver.search import MAX_EFFORT, MAX_ENUMERATED, Search, search_together

MAX_STRATEGIES = 100
# How many slices are searched together, times the types of author. This bounds the memory.
_TOGETHER = 64


class _Seed(NamedTuple):
    """A fixed point of a slice, from which a curve may be followed."""

    x: np.ndarray
    unstable: bool
    room: float  # A curve that crosses the slice within this distance must pass through x.


@dataclass(frozen=True, eq=False)
class Curves:
    """The curves of a family, and what is known to be missing."""

    tracer: Tracer
    curves: list[list[Node]]
    slices: int
    gaps: list[str]


def trace_curves(
    family: Family,
    *,
    step: float | None,
    seed: int,
    effort: int,
    name: str,
    principal: bool = False,
) -> Curves:
    """Search slices of the family for fixed points, and follow each that no curve has met.

    Slices are also searched on both sides of every branch point, to catch the curves that leave it.
    With `principal`, the family starts at β = 0, and only the curve that starts there is followed.
    """
    n = family.size
    if n > MAX_STRATEGIES:
        raise ValueError(
            f"Branches are followed in games of at most {MAX_STRATEGIES} strategies, not {n:,}."
        )
    effort = checks.whole("effort", effort, 0, MAX_EFFORT)
    rng = np.random.default_rng(checks.whole("seed", seed))
    work = max(effort, 0.25)
    tracer = Tracer(family, budget=work * 30_000 / (1 + (n / 35) ** 2), step=step)
    if principal:
        centre = np.append(np.full(n, 1 / n), 0)
        curve = tracer.curve(centre)
        return Curves(tracer, [curve], slices=0, gaps=_unfollowed(tracer, name))

    if n <= MAX_ENUMERATED:
        inner = int(30 * work)
        effort_per_slice: float = min(effort, 1)
    else:
        inner = int(10 * work)
        effort_per_slice = min(effort, 0.3)
    # The offset keeps the slices off round values, at which bifurcations tend to lie.
    slices = ((np.arange(inner) + 0.618) / inner)[::-1]
    together = _TOGETHER // len(family.response(0.5).masses)
    unfinished = []  # the slices in which a point is known to be missing

    def search_slices(places: list[float]) -> Iterator[list[_Seed]]:
        for first in range(0, len(places), together):
            batch = places[first : first + together]
            catalogues = {s: Catalogue(family.response(s)) for s in batch}
            search_together([Search(each, rng, effort_per_slice) for each in catalogues.values()])
            for s, catalogue in catalogues.items():
                if s in (0, 1) and (np.abs(catalogue.eigenvalues - 1) < 1e-3).any():
                    # A curve may have several tangents at a bifurcation, so stop just short of it.
                    if s == 0:
                        inside = tracer.low = 1e-3
                    else:
                        inside = tracer.high = 1 - 1e-3
                    yield from search_slices([inside])
                    continue
                total = catalogue.index_sum()
                if total not in (1, None):
                    unfinished.append((s, catalogue))
                yield _seeds(catalogue, s, step, whole=total == 1)

    # The curves that start at s = 0 are followed first.
    seeds, *others = search_slices([0, 1, *slices])
    # Stable points go first, in case the budget runs out.
    seeds += sorted(chain(*others), key=lambda seed: seed.unstable)
    curves: list[list[Node]] = []
    # Every arc that has been followed, as a row of `starts` and the same row of `ends`.
    starts = ends = np.empty((0, n + 1))
    branch_points: list[np.ndarray] = []
    for x, _, room in seeds:  # The list grows at each branch point.
        if tracer.budget <= 0:
            break
        if _crosses(starts, ends, x, room) or tracer.passes(starts, ends, x):
            continue
        curve = tracer.curve(x)
        curves += _new_parts(curve, partial(tracer.passes, starts, ends))
        path = np.array([node.x for node in curve])
        starts = np.vstack([starts, path[:-1]])
        ends = np.vstack([ends, path[1:]])
        for node in curve:
            if node.kind == BRANCH_POINT and not any(same(node.x, seen) for seen in branch_points):
                branch_points.append(node.x)
                tracer.budget -= 100
                for s in np.clip(node.x[-1] + np.array([-2e-3, 2e-3]), tracer.low, tracer.high):
                    catalogue = Catalogue(family.response(s))
                    catalogue.try_guesses(_beside(node, rng))
                    seeds += _seeds(catalogue, s, step, whole=False)

    gaps = _unfollowed(tracer, name)
    if tracer.budget > 0 and not all(_balanced(tracer, curves, *missed) for missed in unfinished):
        gaps.append("The indices do not sum to 1 everywhere, so a branch is missing.")
    return Curves(tracer, curves, inner + 2, gaps)


def same(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether two curves have met one branch point."""
    return bool(np.abs(x - y).max() < 1e-4)


def _unfollowed(tracer: Tracer, name: str) -> list[str]:
    """Sentences that say where the tracer gave up."""
    gaps = []
    if tracer.budget <= 0:
        gaps.append(
            "The limit on work was reached, so some branches are missing or cut short. "
            "Raise `effort`, or narrow the range."
        )
    if tracer.stalled:
        places = sorted({float(f"{tracer.family.value(s):.3g}") for s in tracer.stalled})
        gaps.append(f"A branch could not be followed past {name} = {listing(places, 5)}.")
    return gaps


def _seeds(catalogue: Catalogue, s: float, step: float | None, *, whole: bool) -> list[_Seed]:
    """The points of the slice at `s`. They are given room only if none seems to be missing."""
    f = catalogue.points.T
    unstable = catalogue.margins(step) == 0
    room = np.zeros(len(f))
    if whole:
        apart = separations(f.T, f.T) + np.eye(len(f))
        room = apart.min(axis=1, initial=0.01) / 10
    # Beside a bifurcation a point's error is too large to tell which curve it is on.
    regular = np.flatnonzero(np.abs(catalogue.eigenvalues - 1).min(axis=1) > 1e-4)
    x = np.column_stack([f, np.full(len(f), s)])
    return [_Seed(x[k], unstable[k], room[k]) for k in regular]


def _crosses(starts: np.ndarray, ends: np.ndarray, x: np.ndarray, room: float) -> bool:
    """Whether a chord crosses the slice of `x` within `room` of it."""
    before = starts[:, -1] - x[-1]
    after = ends[:, -1] - x[-1]
    k = np.flatnonzero((before * after <= 0) & (before != after))
    shares = before[k] / (before[k] - after[k])
    crossings = starts[k] + shares[:, None] * (ends[k] - starts[k])
    return bool((np.abs(crossings - x).max(axis=1) < room).any())


def _new_parts(curve: list[Node], known: Callable[[np.ndarray], bool]) -> list[list[Node]]:
    """The curve, less any stretch that is `known` already.

    Where two curves all but cross, as at a pitchfork that is very slightly uneven, a step can
    pass from one to the other. That happens only at a bifurcation or a turn.
    """
    rising = np.diff([node.x[-1] for node in curve]) > 0
    turns = [k for k in range(1, len(rising)) if curve[k].kind or rising[k - 1] != rising[k]]
    stretches = pairwise(sorted({0, *turns, len(rising)}))
    parts = []
    # A stretch is known if its middle node is. Neighbouring new ones are joined again.
    for is_known, group in groupby(stretches, lambda ends: known(curve[sum(ends) // 2].x)):
        if not is_known:
            joined = list(group)
            first, _ = joined[0]
            _, last = joined[-1]
            parts.append(curve[first : last + 1])
    return parts


def _beside(node: Node, rng: np.random.Generator) -> np.ndarray:
    """Guesses around a branch point, along the directions in which curves can leave it."""
    _, singular, directions = np.linalg.svd(node.derivative[:, :-1])
    kernel = directions[singular <= max(1e-3, singular[-1])]
    count = 16 * len(kernel)
    moves = kernel.T @ rng.standard_normal((len(kernel), count))
    moves *= 10 ** rng.uniform(-3, -0.7, count) / np.linalg.norm(moves, axis=0)
    return np.maximum(node.x[:-1, None] + moves, 1e-12)


def _balanced(tracer: Tracer, curves: list[list[Node]], s: float, catalogue: Catalogue) -> bool:
    """Whether the curves supply the points that the search of a slice missed."""
    for curve in curves:
        path = np.array([node.x for node in curve])
        above = path[:, -1] - s
        for k in np.flatnonzero((above[:-1] * above[1:] <= 0) & (above[:-1] != above[1:])):
            x = tracer.between(path[k], path[k + 1], above[k] / (above[k] - above[k + 1]))
            if x is not None:
                catalogue.try_guesses(catalogue.response.choices(x[:-1, None]))
    return catalogue.index_sum() in (1, None)
