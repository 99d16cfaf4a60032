"""The calls and the money of a whole run folder, and their caps."""

from collections.abc import Iterable, Mapping
from typing import Any

from osdg_kit._core import checks
from osdg_kit._core.text import listing, plural
from osdg_kit.llm.costs import dollars, size
from osdg_kit.llm.provider import Provider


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
        self._unpriced: list[tuple[str, int, int]] = []
        self._providers: dict[str, Provider] = {}

    @property
    def cost(self) -> float | None:
        """Dollars spent, or None if some call has no price."""
        return None if self._unpriced else self._spent

    def record(self, entry: Mapping[str, Any]) -> None:
        """Count a call of the journal."""
        self.calls += 1
        if entry.get("cost") is not None:
            self._spent += entry["cost"]
            return
        # Where a provider counted no tokens, bytes are their upper bound.
        said = {"content": entry["reply"] + (entry.get("thinking") or "")}
        self._price(
            entry["model"],
            entry.get("input_tokens") or size(entry["messages"]),
            entry.get("output_tokens") or size([said]),
        )

    def learn_prices(self, providers: Iterable[Provider]) -> None:
        """Price earlier calls that had none, and refuse a budget that cannot be kept."""
        self._providers |= {provider.model.name: provider for provider in providers}
        waiting, self._unpriced = self._unpriced, []
        for call in waiting:
            self._price(*call)
        unknown = {name for name, provider in self._providers.items() if provider.price is None}
        unknown |= {name for name, _, _ in self._unpriced}
        if unknown and self.budget is not None:
            raise ValueError(
                f"The price of {listing(sorted(unknown))} is unknown, so a budget in "
                "dollars cannot be kept. Give the dollars per million input and output tokens, "
                "as price=(0.15, 0.60) or --price 0.15,0.60, or cap the run with max_calls."
            )

    def refusal(self, worst: float) -> str | None:
        """Why one more call, costing at most `worst`, does not fit; None if it does."""
        if self.max_calls is not None and self.calls + len(self.in_flight) >= self.max_calls:
            return f"Stopped at the cap of {plural(self.max_calls, 'call')}. A higher cap goes on."
        if self.budget is not None and self._spent + sum(self.in_flight) + worst > self.budget:
            return (
                f"Stopped at the budget of {dollars(self.budget)}: {dollars(self._spent)} is "
                f"spent, and the next call could cost {dollars(worst)} if it ran to its token "
                "limit. A higher budget goes on."
            )
        return None

    def _price(self, name: str, input_tokens: int, output_tokens: int) -> None:
        provider = self._providers.get(name)
        cost = provider.cost(input_tokens, output_tokens) if provider else None
        if cost is None:
            self._unpriced.append((name, input_tokens, output_tokens))
        else:
            self._spent += cost
