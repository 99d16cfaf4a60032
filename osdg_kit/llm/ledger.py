"""The calls and the money of a whole run folder, and their caps."""

from collections.abc import Iterable, Mapping
from typing import Any

from osdg_kit._core import checks
from osdg_kit._core.errors import UserError
from osdg_kit._core.text import listing, plural
from osdg_kit.llm.costs import dollars, size
from osdg_kit.llm.listing import TOKEN_LIMIT, Listing

# Until a model has replied, nothing shows that it keeps to its token limit.
_UNTRIED_FACTOR = 8
_OVERRUN_MARGIN = 1.5


def check_caps(budget: float | None, max_calls: int | None) -> tuple[float | None, int | None]:
    """The two caps, either of which may be absent."""
    return (
        None if budget is None else checks.number("budget", budget, 0),
        None if max_calls is None else checks.whole("max_calls", max_calls),
    )


class Ledger:
    """Counts what the journal holds and what is in flight, at the most that it can cost."""

    def __init__(self, budget: float | None, max_calls: int | None) -> None:
        self.budget, self.max_calls = check_caps(budget, max_calls)
        self.calls = 0
        self.in_flight: list[float] = []
        self._spent = 0.0
        self._unpriced: list[tuple[str, int | None, int | None, int, int]] = []
        self._listings: dict[str, Listing] = {}
        # By model, the most that a call has cost, as a multiple of its worst case.
        self._overrun: dict[str, float] = {}

    @property
    def cost(self) -> float | None:
        """Dollars spent, or None if some call has no price."""
        return None if self._unpriced else self._spent

    def record(self, entry: Mapping[str, Any]) -> None:
        """Count an entry of the journal: a call, or a request that was lost and may be billed."""
        if entry.get("kind") not in ("call", "lost"):
            return
        name, cost, worst = entry["model"], entry.get("cost"), entry.get("worst_cost")
        if entry["kind"] == "call":
            self.calls += 1
            overrun = cost / worst if cost and worst else 0.0
            self._overrun[name] = max(overrun, self._overrun.get(name, 0.0))
        if cost is not None or worst is not None:
            self._spent += self._with_overrun(name, worst or 0.0) if cost is None else cost
        elif entry["kind"] == "call":
            limit = entry.get("parameters", {}).get("max_tokens", TOKEN_LIMIT)
            counts = entry.get("input_tokens"), entry.get("output_tokens")
            self._price(name, *counts, size(entry["messages"]), limit)

    def learn_prices(self, listings: Iterable[Listing]) -> None:
        """Price earlier calls that had none, and refuse a budget that cannot be kept."""
        self._listings |= {listed.model.name: listed for listed in listings}
        waiting, self._unpriced = self._unpriced, []
        for call in waiting:
            self._price(*call)
        unknown = {name for name, listed in self._listings.items() if listed.price is None}
        unknown |= {name for name, *_ in self._unpriced}
        if unknown and self.budget is not None:
            raise UserError(
                f"The price of {listing(sorted(unknown))} is unknown, so a budget in "
                "dollars cannot be kept. Give the dollars per million input and output tokens, "
                "as price=(0.15, 0.60) or --price 0.15,0.60, or cap the run with max_calls."
            )

    def reserve_for(self, name: str, worst: float) -> float:
        """What to set aside for a call to this model whose token limit would cost `worst`."""
        if name not in self._overrun and self.budget is not None:
            return max(worst, min(_UNTRIED_FACTOR * worst, 0.99 * (self.budget - self._spent)))
        return self._with_overrun(name, worst)

    def refusal(self, reserve: float) -> str | None:
        """Why one more call, costing at most `reserve`, does not fit; None if it does."""
        if self.max_calls is not None and self.calls + len(self.in_flight) >= self.max_calls:
            return f"Stopped at the cap of {plural(self.max_calls, 'call')}. A higher cap goes on."
        if self.budget is not None and self._spent + sum(self.in_flight) + reserve > self.budget:
            return (
                f"Stopped at the budget of {dollars(self.budget)}: {dollars(self._spent)} is "
                f"spent, and the next call could cost {dollars(reserve)} if it ran to its token "
                "limit. A higher budget goes on."
            )
        return None

    def _with_overrun(self, name: str, worst: float) -> float:
        overrun = self._overrun.get(name, 0.0)
        return worst * overrun * _OVERRUN_MARGIN if overrun > 1 + 1e-9 else worst

    def _price(self, name: str, read: int | None, written: int | None, *bounds: int) -> None:
        """Charge the tokens that were counted, and their upper bounds where they were not."""
        listed = self._listings.get(name)
        cost = listed.cost(read or bounds[0], written or bounds[1]) if listed else None
        if cost is None:
            self._unpriced.append((name, read, written, bounds[0], bounds[1]))
        else:
            self._spent += cost
