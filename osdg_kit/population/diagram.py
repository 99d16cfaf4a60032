"""Bifurcation diagrams: every branch of equilibria as one parameter moves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit._core.text import listing, plural
from osdg_kit.population import dynamics
from osdg_kit.population.continuation import BRANCH_POINT, FOLD, Node, stable_arcs
from osdg_kit.population.family import Family
from osdg_kit.population.game import Game, strategy_index
from osdg_kit.population.response import Authors, Bloc, Setting
from osdg_kit.population.survey import beta_family, same, survey

# How far a drawn line may stray from the points that it leaves out, as a share of the axes.
STRAY = 5e-4
_COLUMNS = ("branch", "segment", "stable", "welfare", "kind")


@dataclass(frozen=True, eq=False, repr=False)
class Branches:
    """Curves of fixed points along a parameter. Branch 0 starts at its low end.

    Attributes:
        curves: Points in drawing order: `branch`, `segment`, the parameter, `stable`, `welfare`
            and a column per strategy. A segment is one line, stable or unstable throughout,
            and shares its last point with the next.
        frequencies: The same rows, with only the strategies.
        bifurcations: The parameter, `kind`, `branch`, `welfare` and a column per strategy.
            The kinds are "fold", "branch point", "Hopf" and, with a `step`, "flip".
        parameter: The name of the parameter's column.
        span: Its lowest and highest values.
        step: The dynamic that stability belongs to: None for the flow.
        slices: At how many values of the parameter branches were searched for.
        complete: False if something is known to be missing.
        notes: What is missing, in sentences.
    """

    curves: pd.DataFrame
    frequencies: pd.DataFrame
    bifurcations: pd.DataFrame
    parameter: str
    span: tuple[float, float]
    step: float | None
    slices: int
    complete: bool
    notes: tuple[str, ...]

    @property
    def folds(self) -> pd.DataFrame:
        """The bifurcations at which two fixed points are born or die together."""
        folds = self.bifurcations[self.bifurcations["kind"] == FOLD]
        return folds.drop(columns="kind").reset_index(drop=True)

    @property
    def dynamic(self) -> str:
        """The dynamic, in words."""
        return dynamics.describe(self.step)

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        sentences = [
            f"{plural(self.curves['branch'].nunique(), 'branch', 'branches')} for "
            f"{self.parameter} from {self.span[0]:g} to {self.span[1]:g}, with "
            f"{plural(len(self.bifurcations), 'bifurcation')} under {self.dynamic}.",
            f"Searched for at {self.slices} values of {self.parameter}"
            f"{'; the indices sum to 1 at each' if self.complete else ''}.",
            *self.notes,
        ]
        return sentences, self.bifurcations[[self.parameter, "kind", "branch", "welfare"]]

    def __repr__(self) -> str:
        return display.text(*self._shown())

    def _repr_html_(self) -> str:
        return display.html(*self._shown())


def branches(
    game: Game,
    *,
    beta_max: float = 100,
    authors: Authors | None = None,
    bloc: Bloc | None = None,
    step: float | None = None,
    seed: int = 0,
    effort: int = 1,
) -> Branches:
    """Every branch of logit equilibria from β = 0 to `beta_max`, connected to β = 0 or not.

    `effort` multiplies the number of values of β that are searched, and the limit on work.
    The other arguments are those of `equilibria`.
    """
    setting = Setting.of(game, checks.number("beta_max", beta_max, 0), authors, bloc)
    return _diagram(beta_family(setting), "beta", step, seed, effort)


def branches_along(
    game: Game | Callable[[float], Game],
    *,
    span: Sequence[float],
    name: str = "parameter",
    beta: float | Callable[[float], float] = 20,
    authors: Authors | Callable[[float], Authors] | None = None,
    bloc: Bloc | Callable[[float], Bloc] | None = None,
    step: float | None = None,
    seed: int = 0,
    effort: int = 1,
) -> Branches:
    """Every branch of logit equilibria as any parameter runs over `span`, (low, high).

    Give `game`, `beta`, `authors` or `bloc`, or several, as smooth functions of the parameter:

        branches_along(lambda s: t.game(sigma=s), span=(0, 1), name="sigma")
        branches_along(game, authors=lambda m: {0: 1 - m, 1: m}, span=(0, 1), name="mass")
    """
    parts: list[Any] = [game, beta, authors, bloc]
    if not any(map(callable, parts)):
        raise ValueError("One of game, beta, authors and bloc must be a function of the parameter.")
    if np.shape(span) != (2,):
        raise ValueError(f"span must be a pair (low, high), not {span!r}.")
    low, high = (checks.number("Each end of span", end) for end in span)
    if low >= high:
        raise ValueError(f"span must run from low to high, not from {low:g} to {high:g}.")
    if not isinstance(name, str) or name in _COLUMNS:
        raise ValueError(f"name must be text, and none of {listing(_COLUMNS)}.")

    def at(value: float) -> Setting:
        return Setting.of(*(part(value) if callable(part) else part for part in parts))

    return _diagram(Family(at, low, high), name, step, seed, effort)


def _diagram(family: Family, name: str, step: float | None, seed: int, effort: int) -> Branches:
    step = dynamics.checked_step(step)
    found = survey(family, step=step, seed=seed, effort=effort, name=name)
    curves = [min(curve, curve[::-1], key=lambda c: _place(c[0])) for curve in found.curves]
    curves.sort(key=lambda curve: (min(map(_place, curve)), _place(curve[0])))

    rows: list[tuple[Node, int, int, bool]] = []
    events: list[tuple[Node, int]] = []
    for branch, curve in enumerate(curves):
        first = 0
        for stable, arcs in groupby(stable_arcs(curve)):
            last = first + len(list(arcs))
            segment = rows[-1][2] + 1 if rows else 0
            rows += [
                (n, branch, segment, stable) for n in _thinned(family, curve[first : last + 1])
            ]
            first = last
        for node in curve:
            met = node.kind == BRANCH_POINT and any(same(node.x, seen.x) for seen, _ in events)
            if node.kind and not met:
                events.append((node, branch))
    events.sort(key=lambda event: _place(event[0]))

    values, welfare, frequencies = _measured(family, [row[0] for row in rows])
    facts = {
        "branch": np.array([row[1] for row in rows], dtype=int),
        "segment": np.array([row[2] for row in rows], dtype=int),
        name: values,
        "stable": np.array([row[3] for row in rows], dtype=bool),
        "welfare": welfare,
    }
    values, welfare, at_events = _measured(family, [node for node, _ in events])
    happenings = {
        name: values,
        "kind": pd.Series([node.kind for node, _ in events], dtype=str),
        "branch": np.array([branch for _, branch in events], dtype=int),
        "welfare": welfare,
    }
    return Branches(
        curves=display.beside(pd.DataFrame(facts), frequencies),
        frequencies=frequencies,
        bifurcations=display.beside(pd.DataFrame(happenings), at_events),
        parameter=name,
        span=(family.low, family.high),
        step=step,
        slices=found.slices,
        complete=not found.gaps,
        notes=tuple(found.gaps + (family.first.notes() or family.setting(1).notes())),
    )


def _place(node: Node) -> tuple[float, ...]:
    """A sort key that rounding errors do not disturb."""
    return (round(node.x[-1], 5), *-node.x[:-1].round(3))


def _measured(family: Family, nodes: list[Node]) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The parameter, the welfare and the frequencies at each node."""
    columns = strategy_index(family.first.game, None)
    values, welfare = np.empty((2, len(nodes)))
    frequencies = np.empty((len(nodes), len(columns)))
    for k, node in enumerate(nodes):
        setting = family.setting(node.x[-1])
        f = setting.whole(np.maximum(node.x[:-1, None], 0))
        values[k], welfare[k] = family.value(node.x[-1]), setting.welfare(f)[0]
        frequencies[k] = f[:, 0]
    return values, welfare, pd.DataFrame(frequencies, columns=columns)


def _thinned(family: Family, nodes: list[Node]) -> list[Node]:
    """The bifurcations, and as few other nodes as draw the same line (Douglas–Peucker)."""
    path = np.array([node.x for node in nodes])
    across = np.array([family.value(s) for s in path[:, -1]]) / (family.high - family.low)
    # The squares stand in for welfare, which curves where the frequencies run straight.
    path = np.column_stack([path, across, path[:, :-1] ** 2])
    kept = {0, len(nodes) - 1} | {k for k, node in enumerate(nodes) if node.kind}
    pieces = list(zip(sorted(kept), sorted(kept)[1:], strict=False))
    for first, last in pieces:  # which grows as pieces are split
        chord, offsets = path[last] - path[first], path[first:last] - path[first]
        shares = (offsets @ chord / max(chord @ chord, 1e-30)).clip(0, 1)
        strays = np.abs(offsets - shares[:, None] * chord).max(axis=1)
        if strays.max() > STRAY:
            split = first + int(strays.argmax())
            kept.add(split)
            pieces += [(first, split), (split, last)]
    return [nodes[k] for k in sorted(kept)]
