"""A count of calls and dollars, and the caps that it is held to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from osdg_kit._core import checks
from osdg_kit._core.runs import JOURNAL, Run, damage_check
from osdg_kit.llm.costs import size
from osdg_kit.llm.listing import TOKEN_LIMIT
from osdg_kit.llm.responses import amount

# A model that has cost more than its token limit allows may go further still next time.
_OVERRUN_MARGIN = 1.5


@dataclass(frozen=True)
class Cap:
    """The most that may be spent, in dollars and in calls. 0 is a cap, and None is none."""

    budget: float | None = None
    max_calls: int | None = None

    def __post_init__(self) -> None:
        if self.budget is not None:
            object.__setattr__(self, "budget", checks.number("budget", self.budget, 0))
        if self.max_calls is not None:
            object.__setattr__(self, "max_calls", checks.whole("max_calls", self.max_calls))

    @property
    def is_set(self) -> bool:
        return self.budget is not None or self.max_calls is not None


class Charge(NamedTuple):
    """What one call cost. With no price, `dollars` is None and the tokens wait for one."""

    model: str
    dollars: float | None
    input_tokens: float = 0
    output_tokens: float = 0


class Ledger:
    """The calls of a run or of a study.

    Every call has a ticket, a random name that it gets before it is sent. A ticket is counted
    once, so it does not matter how many folders hold a copy of the call.
    """

    def __init__(self) -> None:
        self.charges: dict[str, Charge] = {}
        # The dollars that are set aside for each call in flight, by its ticket.
        self.in_flight: dict[str, float] = {}
        # Dollars per million input and output tokens, for calls that were made without a price.
        self.prices: dict[str, Sequence[float]] = {}
        self._dollars = 0.0
        self._unpriced_tokens: dict[str, tuple[float, float]] = {}

    @property
    def calls(self) -> int:
        return len(self.charges)

    @property
    def spent(self) -> float:
        """The dollars that are known to be spent."""
        total = self._dollars
        for model, (read, written) in list(self._unpriced_tokens.items()):
            if model in self.prices:
                input_price, output_price = self.prices[model]
                total += (input_price * read + output_price * written) / 1e6
        return total

    @property
    def unpriced(self) -> set[str]:
        """The models that have made calls whose cost is unknown."""
        return set(self._unpriced_tokens) - set(self.prices)

    @property
    def cost(self) -> float | None:
        """Dollars spent, or None if some call has no price."""
        if self.unpriced:
            return None
        return self.spent

    def add(self, ticket: str, charge: Charge) -> None:
        """Count a call, unless it is counted already."""
        self.in_flight.pop(ticket, None)
        if ticket in self.charges:
            return
        self.charges[ticket] = charge
        if charge.dollars is None:
            read, written = self._unpriced_tokens.get(charge.model, (0, 0))
            read += charge.input_tokens
            written += charge.output_tokens
            self._unpriced_tokens[charge.model] = (read, written)
        else:
            self._dollars += charge.dollars

    def merge(self, other: "Ledger") -> None:
        """Count the calls of another ledger too."""
        for ticket, charge in other.charges.items():
            self.add(ticket, charge)
        self.prices = other.prices | self.prices


class RunLedger(Ledger):
    """The ledger of one run folder, which is made from its journal."""

    def __init__(self) -> None:
        super().__init__()
        # This leaves out the requests that were sent and never answered.
        self.replies = 0
        # For each model that has replied, the most that a call has cost: in dollars, and as a
        # multiple of the worst cost that its token limit should have allowed.
        self._dearest: dict[str, float] = defaultdict(float)
        self._overrun: dict[str, float] = defaultdict(float)

    @classmethod
    def of(cls, run: Run) -> "RunLedger":
        """Count a run's journal, without keeping its replies in memory."""
        ledger = cls()
        for entry in run.entries():
            with damage_check(run, f"The entry of {entry.get('time')} in {JOURNAL}"):
                ledger.record(entry)
        return ledger

    def record(self, entry: Mapping[str, Any]) -> None:
        """Count an entry of the journal: a call, a lost request that may be billed, or a price."""
        kind = entry.get("kind")
        if kind == "price":
            input_price, output_price = map(float, entry["price"])
            self.prices[entry["model"]] = (input_price, output_price)
        if kind == "call":
            self._note_reply(entry)
        if kind in ("call", "lost"):
            self.add(entry["ticket"], self.charge_for(entry))

    def has_replied(self, model: str) -> bool:
        return model in self._dearest

    def most_for_a_call(self, model: str, worst_cost: float | None) -> float:
        """The most that a call can be expected to cost, given its cost at the token limit."""
        if worst_cost is None:
            # A provider may state what each call cost, though no list has the model's price.
            return self._dearest.get(model, 0.0)
        overrun = self._overrun.get(model, 0.0)
        if overrun > 1 + 1e-9:
            return worst_cost * overrun * _OVERRUN_MARGIN
        return worst_cost

    def charge_for(self, entry: Mapping[str, Any]) -> Charge:
        """What a call or a lost request cost. What was not counted is taken at its most."""
        model = entry["model"]
        cost = amount(entry.get("cost"))
        if cost is not None:
            return Charge(model, cost)
        if entry.get("worst_cost") is not None:
            return Charge(model, self.most_for_a_call(model, float(entry["worst_cost"])))
        if entry["kind"] == "lost" and self._dearest.get(model):
            return Charge(model, self._dearest[model])
        limit = entry.get("parameters", {}).get("max_tokens", TOKEN_LIMIT)
        read = amount(entry.get("input_tokens")) or size(entry["messages"])
        written = amount(entry.get("output_tokens")) or limit
        return Charge(model, None, read, written)

    def _note_reply(self, entry: Mapping[str, Any]) -> None:
        model = entry["model"]
        cost = amount(entry.get("cost")) or 0.0
        self.replies += 1
        self._dearest[model] = max(cost, self._dearest[model])
        if entry.get("worst_cost"):
            self._overrun[model] = max(cost / entry["worst_cost"], self._overrun[model])
