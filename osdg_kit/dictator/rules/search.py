"""Search a loop that has a `not` in it, with the constraint solver clingo.

Finding its best assignment is maximum satisfiability, which can be hard. Effort is counted in the
solver's dead ends, not in seconds, so whether a pool is refused does not depend on the machine.
"""

from typing import Any

import numpy as np

from osdg_kit._core.text import listing
from osdg_kit.dictator.rules.rulebook import SHARE, TAKE, UNKNOWN, Rulebook
from osdg_kit.dictator.rules.syntax import Formula, Join, Shares

MAX_LOOP = 25_000
MAX_DEAD_ENDS = 50_000
# A dead end in a loop larger than this costs more time, and counts for more.
_ORDINARY_LOOP = 2_000
_LARGEST_CORE_TO_SHRINK = 200


class Search:
    """One allowance of effort, shared by all the loops that it is given."""

    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self._left = float(MAX_DEAD_ENDS)

    def best(self, loop: np.ndarray, table: np.ndarray, prefer: int) -> list[int]:
        """The consistent assignment with most of `prefer`, and in a tie, with it on the lowest
        cells. All UNKNOWN if there is none."""
        hoped = table.copy()
        hoped[loop] = prefer
        if (self.book.read(loop, hoped) == prefer).all():
            return [prefer] * len(loop)
        control, shares, obeys = self._model(loop, table)
        with control.backend() as backend:
            for atom in obeys:
                backend.add_rule([], [-atom])
            costs = [(-atom if prefer == SHARE else atom, 1) for atom in shares]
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

    def allows(self, loop: np.ndarray, table: np.ndarray, cell: int, value: int) -> bool | None:
        """Whether some consistent assignment gives `cell` this value; None if too hard to say."""
        control, shares, obeys = self._model(loop, table)
        atom = shares[int(np.searchsorted(loop, cell))]
        wanted = [*obeys, atom if value == SHARE else -atom]
        return self._solve(control, loop, assumptions=wanted).satisfiable

    def contradiction(self, loop: np.ndarray, table: np.ndarray) -> list[int]:
        """A few cells of a paradox whose rules cannot all be obeyed."""
        control, _, obeys = self._model(loop, table)
        core = list(obeys)

        def narrow(atoms: list[int]) -> None:
            core[:] = sorted(atoms)

        self._solve(control, loop, assumptions=obeys, on_core=narrow)
        for atom in list(core) if len(core) <= _LARGEST_CORE_TO_SHRINK else []:
            if atom in core:
                rest = [other for other in core if other != atom]
                self._solve(control, loop, assumptions=rest, on_core=narrow)
        cells = dict(zip(obeys, loop.tolist(), strict=True))
        return [cells[atom] for atom in core]

    def _model(self, loop: np.ndarray, table: np.ndarray) -> tuple[Any, list[int], list[int]]:
        """A solver, and two atoms for each cell: that it is SHARE, and that it obeys its rule."""
        if len(loop) > MAX_LOOP:
            raise self._refusal(loop, f"such a loop may have at most {MAX_LOOP:,}")
        import clingo

        control = clingo.Control(["--opt-strategy=usc,oll,disjoint"])
        with control.backend() as backend:
            shares = {cell: backend.add_atom() for cell in loop.tolist()}
            obeys = [backend.add_atom() for _ in shares]
            backend.add_rule([*shares.values(), *obeys], choice=True)

            def literal(formula: Formula) -> int:
                if isinstance(formula, Shares):
                    return shares[self.book.about(formula)] * (-1 if formula.negated else 1)
                assert isinstance(formula, Join), "a cell in a loop has no answer of its own"
                holds, parts = backend.add_atom(), [literal(part) for part in formula.parts]
                for body in [parts] if formula.every else [[part] for part in parts]:
                    backend.add_rule([holds], body)
                return holds

            for (cell, atom), obeyed in zip(shares.items(), obeys, strict=True):
                says = literal(self.book.simplified(cell, table))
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
