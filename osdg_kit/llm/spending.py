"""What a study of several run folders has spent."""

from typing import NamedTuple

from osdg_kit._core.runs import HEADER, Location, as_folder, read_run
from osdg_kit._core.text import plural
from osdg_kit.llm.costs import add, dollars
from osdg_kit.llm.replay import Replay


class Spending(NamedTuple):
    """Calls, and their cost in dollars, which is None if some call has no price."""

    calls: int
    cost: float | None

    def __repr__(self) -> str:
        return f"{plural(self.calls, 'call')}, {dollars(self.cost)}."


def spent(folder: Location) -> Spending:
    """The calls and the dollars of the runs in a folder and its subfolders, of any game.

    A run's caps count its own folder. So to hold several runs to one budget, give each a
    subfolder and `budget - spent(study).cost + spent(subfolder).cost`.

    Parameters
    ----------
    folder : path
        One that does not exist yet has spent nothing.

    Returns
    -------
    (calls, cost)
        Also by name. `cost` is counted as a budget counts it, and is None if a price is unknown.

    Examples
    --------
    >>> spent("runs/not-begun")
    0 calls, $0.00.
    """
    root = as_folder(folder)
    if root.is_file():
        raise ValueError(f"{root} is a file. Name a run folder, or a folder of them.")
    total = Spending(0, 0.0)
    for header in sorted(root.rglob(HEADER)):
        ledger = Replay(read_run(header.parent)).ledger
        total = Spending(total.calls + ledger.calls, add(total.cost, ledger.cost))
    return total
