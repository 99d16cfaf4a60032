"""Decide every cell of a pool of rules.

Mirror against Selfish asks one question, which has an answer, so that cell is simply evaluated.
Mirror against Mirror asks about itself. Such a loop gets the consistent verdicts with the most of
the preferred one, and it is a paradox if no verdicts are consistent.
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import scipy  # loads each of its parts at first use

from osdg_kit._core.text import listing
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, Answers, Rulebook
from osdg_kit.dictator.rules.syntax import Formula, Join, Shares

MAX_STEPS = 20_000
# Loops up to this size are solved side by side, by trying every assignment.
_SMALL = 4
NO_LOOP = -1

MAX_LOOP = 25_000
MAX_DEAD_ENDS = 50_000
# A dead end in a loop larger than this costs more time, and counts for more.
_ORDINARY_LOOP = 2_000
_LARGEST_CORE_TO_SHRINK = 200


class Solution:
    """The table of a rulebook in which everyone has a rule, and how each cell got there.

    Ties go to the lowest cells, so the players must be numbered in the order of their names.

    - `table`: TAKE or SHARE; UNKNOWN in a paradox, and in what hangs on one.
    - `step`: when a cell was dealt with. Outside loops, it is the length of its chain of questions.
    - `open`: the cells that three-valued evaluation alone does not settle.
    - `loop`: for a cell that was solved in a loop, the lowest cell of that loop.
    - `has_not`: the cells that were solved in a loop with a `not` in it.
    """

    def __init__(self, book: Rulebook, prefer: int) -> None:
        self.book = book
        self.prefer = prefer
        size = book.n**2
        cells = np.arange(size, dtype=np.int32)
        self.table = np.full(size, UNKNOWN, np.int8)
        self.step = np.full(size, -1, np.int32)
        self.loop = np.full(size, NO_LOOP, np.int32)
        self.has_not = np.zeros(size, bool)
        self._clock = 0
        self._search = Search(book)
        asking, asked, _ = book.waits(cells, self.table)
        self._askers = _graph(asked, asking, size)
        self._follow(cells)
        self.open = self.table == UNKNOWN
        pending = [cells]
        while pending:
            pending += reversed(self._choose(pending.pop()))

    def members(self, cell: int) -> np.ndarray:
        """The cells of the loop that this one was solved in, in order."""
        order, loops = self._by_loop
        start = loops.searchsorted(self.loop[cell], side="left")
        end = loops.searchsorted(self.loop[cell], side="right")
        return order[start:end]

    @cached_property
    def _by_loop(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.loop, kind="stable")
        return order, self.loop[order]

    @cached_property
    def paradoxes(self) -> np.ndarray:
        return (self.loop != NO_LOOP) & (self.table == UNKNOWN)

    def _tick(self) -> None:
        self._clock += 1
        if self._clock > MAX_STEPS:
            raise ValueError(
                f"These rules lead from one verdict to the next for more than {MAX_STEPS:,} "
                "steps, which is the limit. Break the chain of rules that quote each other."
            )

    def _follow(self, cells: np.ndarray) -> None:
        """Settle those of `cells` whose rules have an answer, then all that follows from them."""
        cells = cells[self.step[cells] < 0]
        while len(cells):
            says = self.book.read(cells, self.table)
            settled = cells[says != UNKNOWN]
            if len(settled):
                self.table[settled] = says[says != UNKNOWN]
                self.step[settled] = self._clock
                self._tick()
            askers = np.unique(_successors(self._askers, settled))
            cells = askers[self.step[askers] < 0]

    def _choose(self, cells: np.ndarray) -> list[np.ndarray]:
        """Solve the loops among `cells` that wait on no other; return the rest, in layers.

        Everything that `cells` wait on outside themselves has been dealt with. A later layer is
        grouped afresh in its turn, since the choices made before it may break its loops.
        """
        cells = cells[self.step[cells] < 0]
        if not len(cells):
            return []
        # Each unanswered question is an arrow, from the cell that asks to the cell asked about.
        asking, asked, negated = self.book.waits(cells, self.table)
        askers = np.searchsorted(cells, asking)  # These are positions among `cells`.
        # An unknown cell that has been dealt with already will never get a verdict.
        never_answered = self.step[asked] >= 0
        tails = askers[~never_answered]
        heads = np.searchsorted(cells, asked[~never_answered])

        # A group is a set of cells that all wait on each other, and most groups are one cell.
        arrows = _graph(tails, heads, len(cells))
        count, group = scipy.sparse.csgraph.connected_components(arrows, connection="strong")
        layer = _layers(group[tails], group[heads], count)[group]
        ready = layer == 0
        is_stuck = np.isin(group, group[askers[never_answered]])
        in_loop = ready & ~is_stuck
        has_not = in_loop & np.isin(group, group[askers[negated]])

        # With no `not` left in a loop, its cells can all agree: on SHARE, or on TAKE.
        self.table[cells[in_loop & ~has_not]] = self.prefer
        self._solve_with_not(cells[has_not], group[has_not])
        self.has_not[cells[has_not]] = True
        _, first_of_group = np.unique(group, return_index=True)
        lowest_cell_of_group = cells[first_of_group]
        self.loop[cells[in_loop]] = lowest_cell_of_group[group[in_loop]]
        self.step[cells[ready]] = self._clock
        self._tick()
        self._follow(np.unique(_successors(self._askers, cells[in_loop])))
        return _split(cells[~ready], layer[~ready])

    def _solve_with_not(self, cells: np.ndarray, group: np.ndarray) -> None:
        """Solve the loops that have a `not`. Those of one size are laid out as rows of an array."""
        sizes = np.bincount(group)[group]
        for size in np.unique(sizes):
            order = np.argsort(group[sizes == size], kind="stable")
            loops = cells[sizes == size][order].reshape(-1, size)
            if size <= _SMALL:
                self._try_all(loops)
            else:
                for loop in loops:
                    self.table[loop] = self._search.best(loop, self.table, self.prefer)

    def _try_all(self, loops: np.ndarray) -> None:
        """Give each row of cells its first consistent assignment, trying the best first."""
        other = SHARE + TAKE - self.prefer
        assignments = product((self.prefer, other), repeat=loops.shape[1])
        for assignment in sorted(assignments, key=lambda values: values.count(other)):
            self.table[loops] = assignment
            says = self.book.read(loops.ravel(), self.table).reshape(loops.shape)
            # A row that agrees with its rules keeps this assignment, and is not tried again.
            loops = loops[(says != assignment).any(axis=1)]
        self.table[loops] = UNKNOWN


def _graph(tails: np.ndarray, heads: np.ndarray, size: int) -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array((np.ones(len(tails), bool), (tails, heads)), shape=(size, size))


def _successors(graph: "scipy.sparse.csr_array", nodes: np.ndarray) -> np.ndarray:
    """Where the arrows out of `nodes` lead. It is `graph[nodes].indices`, but far quicker."""
    starts = graph.indptr[nodes]
    counts = graph.indptr[nodes + 1] - starts
    offsets = np.repeat(starts - (counts.cumsum() - counts), counts)
    return graph.indices[offsets + np.arange(len(offsets))]


def _layers(asking: np.ndarray, asked: np.ndarray, count: int) -> np.ndarray:
    """For each group, the length of the longest chain of other groups that it waits on."""
    askers = _graph(asked[asking != asked], asking[asking != asked], count)
    waiting = np.bincount(askers.indices, minlength=count)
    layer = np.zeros(count, np.int32)
    ready = np.flatnonzero(waiting == 0)
    depth = 0
    while len(ready):
        layer[ready] = depth
        depth += 1
        served, times = np.unique(_successors(askers, ready), return_counts=True)
        waiting[served] -= times
        ready = served[waiting[served] == 0]
    return layer


def _split(cells: np.ndarray, layer: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(layer, kind="stable")
    return np.split(cells[order], np.flatnonzero(np.diff(layer[order])) + 1)


def _says(is_share: int, verdict: int) -> int:
    """The literal that a cell has this verdict. In clingo, a minus sign means "not"."""
    if verdict == SHARE:
        return is_share
    return -is_share


class Search:
    """Searches loops that have a `not` in them, with the constraint solver clingo.

    Finding the best assignment is maximum satisfiability, which can be hard. So all the loops share
    one allowance of effort. It is counted in the solver's dead ends, and not in seconds, so that
    whether a pool is refused does not depend on the machine.
    """

    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self._left = float(MAX_DEAD_ENDS)

    def best(self, loop: np.ndarray, table: np.ndarray, prefer: int) -> list[int]:
        """The consistent verdicts with the most of `prefer`, or all UNKNOWN if there are none.

        In a tie, the lowest cells get the preferred verdict.
        """
        hoped = table.copy()
        hoped[loop] = prefer
        if (self.book.read(loop, hoped) == prefer).all():
            return [prefer] * len(loop)
        control, shares, obeys = self._model(loop, table)
        with control.backend() as backend:
            for atom in obeys:
                backend.add_rule([], [-atom])  # A rule with no head forbids its body.
            # Each cell that lacks the preferred verdict costs 1. The sum matters most.
            costs = [(-_says(atom, prefer), 1) for atom in shares]
            backend.add_minimize(len(costs), costs)
            for priority, cost in enumerate(reversed(costs)):
                backend.add_minimize(priority, [cost])
        found = [UNKNOWN] * len(loop)

        def keep(model: Any) -> None:
            found[:] = [SHARE if model.is_true(atom) else TAKE for atom in shares]

        if not self._solve(control, loop, on_last=keep).exhausted:
            raise self._refusal(
                loop, f"its search went past the limit of {MAX_DEAD_ENDS:,} dead ends"
            )
        return found

    def allows(self, loop: np.ndarray, table: Answers, cell: int, value: int) -> bool | None:
        """Whether some consistent assignment gives `cell` this value; None if too hard to say."""
        control, shares, obeys = self._model(loop, table)
        atom = shares[int(np.searchsorted(loop, cell))]
        wanted = [*obeys, _says(atom, value)]
        return self._solve(control, loop, assumptions=wanted).satisfiable

    def contradiction(self, loop: np.ndarray, table: Answers) -> list[int]:
        """A few cells of a paradox whose rules cannot all be obeyed."""
        control, _, obeys = self._model(loop, table)
        core = list(obeys)

        def narrow(atoms: list[int]) -> None:
            core[:] = sorted(atoms)

        self._solve(control, loop, assumptions=obeys, on_core=narrow)
        if len(core) <= _LARGEST_CORE_TO_SHRINK:
            # See whether the contradiction survives without each cell in turn.
            for atom in list(core):
                if atom in core:
                    rest = [other for other in core if other != atom]
                    self._solve(control, loop, assumptions=rest, on_core=narrow)
        cells = dict(zip(obeys, loop.tolist(), strict=True))
        return [cells[atom] for atom in core]

    def _model(self, loop: np.ndarray, table: Answers) -> tuple[Any, list[int], list[int]]:
        """A solver, and two atoms for each cell: that it is SHARE, and that it obeys its rule."""
        if len(loop) > MAX_LOOP:
            raise self._refusal(loop, f"such a loop may have at most {MAX_LOOP:,}")
        import clingo

        control = clingo.Control(["--opt-strategy=usc,oll,disjoint"])
        with control.backend() as backend:
            shares = {cell: backend.add_atom() for cell in loop.tolist()}
            obeys = [backend.add_atom() for _ in shares]
            backend.add_rule([*shares.values(), *obeys], choice=True)

            def literal(formula: Formula, cell: int) -> int:
                if isinstance(formula, Shares):
                    atom = shares[self.book.about(formula, cell)]
                    return -atom if formula.negated else atom
                assert isinstance(formula, Join), "a cell in a loop has no answer of its own"
                holds = backend.add_atom()
                parts = [literal(part, cell) for part in formula.parts]
                if formula.is_and:
                    backend.add_rule([holds], parts)
                else:
                    for part in parts:
                        backend.add_rule([holds], [part])
                return holds

            for (cell, atom), obeyed in zip(shares.items(), obeys, strict=True):
                says = literal(self.book.simplified(cell, table), cell)
                # A cell that obeys may not differ from what its rule says, in either direction.
                backend.add_rule([], [obeyed, atom, -says])
                backend.add_rule([], [obeyed, -atom, says])
        return control, list(shares.values()), obeys

    def _solve(self, control: Any, loop: np.ndarray, **options: Any) -> Any:
        price = max(1, len(loop) / _ORDINARY_LOOP)
        control.configuration.solve.solve_limit = str(max(1, int(self._left / price)))
        result = control.solve(**options)
        self._left -= price * control.statistics["solving"]["solvers"]["conflicts"]
        return result

    def _refusal(self, loop: np.ndarray, reason: str) -> ValueError:
        authors = (self.book.names[i] for i in np.unique(loop // self.book.n))
        return ValueError(
            f"The rules of {listing(authors, 6)} make a loop of {len(loop):,} cells with "
            f"a `not` in it, and {reason}. Have fewer rules quote each other, or drop a `not`."
        )
