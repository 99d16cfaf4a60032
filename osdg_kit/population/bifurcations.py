"""Bifurcation diagrams: every branch of equilibria as one parameter moves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core import checks, display
from osdg_kit._core.text import listing, plural
from osdg_kit.population.game import Game, matrix_of, strategy_index
from osdg_kit.population.settings import Authors, Bloc, Settings
from osdg_kit.population.solver import dynamics
from osdg_kit.population.solver.continuation import BRANCH_POINT, FOLD, Node, stable_arcs
from osdg_kit.population.solver.curves import Curves, same, trace_curves
from osdg_kit.population.solver.response import PROBES, Family, Response

# How far a drawn line may stray from the points that it leaves out, as a fraction of the axes.
_LINE_TOLERANCE = 5e-4
_COLUMNS = ("branch", "segment", "stable", "welfare", "kind")
# The settings at a value of the parameter.
_SettingsAt = Callable[[float], Settings]
# Nodes, each with what is known of it.
_Rows = list[tuple[Node, dict[str, Any]]]


@dataclass(frozen=True, eq=False, repr=False)
class Branches(display.Displayed):
    """Curves of fixed points along a parameter. Branch 0 starts at its low end.

    Attributes
    ----------
    curves : DataFrame
        Points in drawing order: `branch`, `segment`, the parameter, `stable`, `welfare` and a
        column per strategy. A segment is one line, stable or unstable throughout, and shares its
        last point with the next.
    frequencies : DataFrame
        The same rows, with only the strategies.
    bifurcations : DataFrame
        The parameter, `kind`, `branch`, `welfare` and a column per strategy. The kinds are "fold",
        "branch point", "Hopf" and, with a `step`, "flip".
    parameter : str
        The name of the parameter's column.
    span : tuple of float
        Its lowest and highest values.
    step : float or None
        The dynamic that stability belongs to: None for the flow.
    slices : int
        At how many values of the parameter branches were searched for: 0 with `principal`.
    complete : bool
        False if something is known to be missing.
    notes : tuple of str
        What is missing, in sentences.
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

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        searched = f"Searched for at {self.slices} values of {self.parameter}"
        if not self.slices:
            searched = "Only the branch that starts at beta = 0 was followed"
        elif self.complete:
            searched += "; the indices sum to 1 at each"
        sentences = [
            f"{plural(self.curves['branch'].nunique(), 'branch', 'branches')} for "
            f"{self.parameter} from {self.span[0]:g} to {self.span[1]:g}, with "
            f"{plural(len(self.bifurcations), 'bifurcation')} under {self.dynamic}.",
            f"{searched}.",
            *self.notes,
        ]
        return sentences, self.bifurcations[[self.parameter, "kind", "branch", "welfare"]]


def branches(
    game: Game,
    *,
    beta_max: float = 100,
    authors: Authors | None = None,
    bloc: Bloc | None = None,
    step: float | None = None,
    seed: int = 0,
    effort: int = 1,
    principal: bool = False,
) -> Branches:
    """Follow every branch of logit equilibria along β, connected to β = 0 or not.

    Parameters
    ----------
    game : Game
    beta_max : float
        Where to stop.
    authors, bloc, step, seed
        As in `equilibria`.
    effort : int
        Multiplies the number of values of β that are searched, and the limit on work.
    principal : bool
        Follow only the branch that starts at β = 0, which is much quicker.

    Examples
    --------
    >>> branches(Game([[4, 0], [3, 2]]), beta_max=10).folds["beta"].round(2).tolist()
    [3.11]
    """
    setting = Settings.of(game, checks.number("beta_max", beta_max, 0), authors, bloc)
    family = setting.along_beta()
    step = dynamics.checked_step(step)
    found = trace_curves(
        family, step=step, seed=seed, effort=effort, name="beta", principal=principal
    )
    # The tables need only the payoffs and the bloc, which are the same at every β.
    return _diagram(found, lambda _: setting, "beta")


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
    """Follow every branch of logit equilibria along any parameter.

    Parameters
    ----------
    game, beta, authors, bloc
        As in `equilibria`, but one or more must be a smooth function of the parameter.
    span : pair of float
        The parameter's lowest and highest values.
    name : str
        The name of its column.
    step, seed, effort
        As in `branches`.

    Examples
    --------
    What must a stag be worth for hunting it to be an equilibrium?

    >>> found = branches_along(lambda x: Game([[x, 0], [3, 2]]), span=(3, 4), name="stag")
    >>> found.folds["stag"].round(2).tolist()
    [3.24]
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

    step = dynamics.checked_step(step)

    # A game may be slow to build, and those at the ends and the probes are needed more than once.
    @lru_cache(maxsize=2 + len(PROBES))
    def at(value: float) -> Settings:
        return Settings.of(*(part(value) if callable(part) else part for part in parts))

    strategies = at(low).game.strategies

    def response_at(value: float) -> Response:
        setting = at(value)
        if setting.game.strategies != strategies:
            raise ValueError(
                "Every game in the family needs the same strategies, in the same order, "
                f"but those at {value:g} differ from those at {low:g}."
            )
        return setting.response

    family = Family(response_at, low, high)
    found = trace_curves(family, step=step, seed=seed, effort=effort, name=name)
    return _diagram(found, at, name)


def _diagram(found: Curves, at: _SettingsAt, name: str) -> Branches:
    family = found.tracer.family
    curves = _in_order(found.curves)
    columns = {"branch": int, "segment": int, name: float, "stable": bool, "welfare": float}
    facts, frequencies = _tables(family, at, name, _drawn_nodes(family, curves), columns)
    columns = {name: float, "kind": str, "branch": int, "welfare": float}
    bifurcations = _tables(family, at, name, _bifurcation_nodes(curves), columns)
    return Branches(
        curves=display.beside(facts, frequencies),
        frequencies=frequencies,
        bifurcations=display.beside(*bifurcations),
        parameter=name,
        span=(family.low, family.high),
        step=found.tracer.step,
        slices=found.slices,
        complete=not found.gaps,
        notes=tuple(found.gaps + (at(family.low).notes() or at(family.high).notes())),
    )


def _in_order(curves: list[list[Node]]) -> list[list[Node]]:
    """The curves, each starting from its lower end, with the one that reaches lowest first."""
    turned = []
    for curve in curves:
        if _place(curve[-1]) < _place(curve[0]):
            curve = curve[::-1]
        turned.append(curve)
    return sorted(turned, key=lambda curve: (_lowest_place(curve), _place(curve[0])))


def _drawn_nodes(family: Family, curves: list[list[Node]]) -> _Rows:
    """The nodes to draw. A new segment begins wherever a curve's stability changes."""
    rows: _Rows = []
    segment = 0
    for branch, curve in enumerate(curves):
        first = 0
        for stable, arcs in groupby(stable_arcs(curve)):
            last = first + len(list(arcs))
            for node in _thinned(family, curve[first : last + 1]):
                rows.append((node, {"branch": branch, "segment": segment, "stable": stable}))
            first = last
            segment += 1
    return rows


def _bifurcation_nodes(curves: list[list[Node]]) -> _Rows:
    """The bifurcations, in order. A branch point lies on several curves, but is listed once."""
    rows: _Rows = []
    for branch, curve in enumerate(curves):
        for node in curve:
            listed = node.kind == BRANCH_POINT and any(same(node.x, seen.x) for seen, _ in rows)
            if node.kind and not listed:
                rows.append((node, {"kind": node.kind, "branch": branch}))
    return sorted(rows, key=lambda row: _place(row[0]))


def _place(node: Node) -> tuple[float, ...]:
    """A sort key that rounding errors do not disturb."""
    return (round(node.x[-1], 5), *-node.x[:-1].round(3))


def _lowest_place(curve: list[Node]) -> tuple[float, ...]:
    lowest = min(node.x[-1] for node in curve)
    # A key is slow to make, and only nodes this low can tie once they are rounded.
    return min(_place(node) for node in curve if node.x[-1] < lowest + 2e-5)


def _tables(
    family: Family, at: _SettingsAt, name: str, rows: _Rows, columns: dict[str, type]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The facts of each node, with its parameter and its welfare, and the frequencies there."""
    x = np.reshape([node.x for node, _ in rows], (-1, family.size + 1))
    values = np.array([family.value(s) for s in x[:, -1]])
    f, welfare = _outcomes(family, at, values, np.maximum(x[:, :-1].T, 0))
    facts = {name: values, "welfare": welfare}
    for key, kind in columns.items():
        if key not in facts:
            facts[key] = np.array([known[key] for _, known in rows], dtype=kind)
    strategies = strategy_index(at(family.low).game, None)
    return pd.DataFrame({key: facts[key] for key in columns}), pd.DataFrame(f.T, columns=strategies)


def _outcomes(
    family: Family, at: _SettingsAt, values: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The whole population and its welfare at each value, from a column of `others` for each."""
    if _is_affine(family, at):
        low, high = at(family.low), at(family.high)
        f = low.whole(others)
        t = (values - family.low) / (family.high - family.low)
        return f, low.welfare(f) + t * (high.welfare(f) - low.welfare(f))
    f = np.empty_like(others)
    welfare = np.empty_like(values)
    for k, value in enumerate(values.tolist()):
        setting = at(value)
        f[:, [k]] = setting.whole(others[:, [k]])
        welfare[[k]] = setting.welfare(f[:, [k]])
    return f, welfare


def _is_affine(family: Family, at: _SettingsAt) -> bool:
    """Whether the payoffs move in a straight line, and the bloc stays as it is.

    The family cannot tell, because its responses leave out whatever changes no choice.
    """
    values = [family.low, *map(family.value, PROBES), family.high]
    settings = [at(value) for value in values]
    blocs = {(*each.candidates, each.bloc_mass) for each in settings}
    payoffs = np.array([matrix_of(each.game) for each in settings])
    t = (np.array(values) - family.low) / (family.high - family.low)
    line = payoffs[0] + np.multiply.outer(t, payoffs[-1] - payoffs[0])
    return len(blocs) == 1 and np.abs(payoffs - line).max() <= 1e-13 * np.abs(payoffs).max()


def _thinned(family: Family, nodes: list[Node]) -> list[Node]:
    """The bifurcations, and as few other nodes as draw the same line (Douglas–Peucker)."""
    path = np.array([node.x for node in nodes])
    across = np.array([family.value(s) for s in path[:, -1]]) / (family.high - family.low)
    # Welfare is quadratic in the frequencies, so their squares must be drawn well too.
    path = np.column_stack([path, across, path[:, :-1] ** 2])
    kept = {0, len(nodes) - 1} | {k for k, node in enumerate(nodes) if node.kind}
    pieces = list(pairwise(sorted(kept)))
    for first, last in pieces:  # The list grows as pieces are split.
        if last - first < 2:
            continue
        chord = path[last] - path[first]
        offsets = path[first:last] - path[first]
        # How far along the chord each node lies, and how far it strays from it.
        along = (offsets @ chord / max(chord @ chord, 1e-30)).clip(0, 1)
        strays = np.abs(offsets - along[:, None] * chord).max(axis=1)
        if strays.max() > _LINE_TOLERANCE:
            split = first + int(strays.argmax())
            kept.add(split)
            pieces += [(first, split), (split, last)]
    return [nodes[k] for k in sorted(kept)]
