"""A count of calls and dollars, and the caps that it is held to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from osdg_kit._core import checks
from osdg_kit._core.journal import Entry
from osdg_kit.llm.costs import TOKEN_LIMIT, cost_at, size
from osdg_kit.llm.responses import amount

# A model that has cost more than its token limit allows may go further still next time.
_OVERRUN_MARGIN = 1.5


@dataclass
class Cap:
    """The most that may be spent, in dollars and in calls. 0 is a cap, and None is none."""

    budget: float | None = None
    max_calls: int | None = None

    def __post_init__(self) -> None:
        if self.budget is not None:
            self.budget = checks.number("budget", self.budget, 0)
        if self.max_calls is not None:
            self.max_calls = checks.whole("max_calls", self.max_calls)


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
        self.spent = 0.0
        # The dollars that are set aside for each call in flight, by its ticket.
        self.in_flight: dict[str, float] = {}
        # By model, the charges that `spent` lacks, and the prices that were given for such calls.
        self.unpriced: dict[str, list[Charge]] = defaultdict(list)
        self.prices: dict[str, Sequence[float]] = {}

    @property
    def calls(self) -> int:
        return len(self.charges)

    @property
    def cost(self) -> float | None:
        """Dollars spent, or None if some call has no price."""
        if self.unpriced:
            return None
        return self.spent

    def add(self, ticket: str, charge: Charge) -> None:
        """Count a call, unless it is counted already."""
        self.in_flight.pop(ticket, None)
        if ticket not in self.charges:
            self.charges[ticket] = charge
            self._pay(charge)

    def learn_price(self, model: str, price: Sequence[float]) -> None:
        """Put a price on this model's calls that have none."""
        self.prices[model] = price
        for charge in self.unpriced.pop(model, []):
            self._pay(charge)

    def merge(self, other: "Ledger") -> None:
        """Count the calls of another ledger too."""
        for model, price in other.prices.items():
            self.learn_price(model, price)
        for ticket, charge in other.charges.items():
            self.add(ticket, charge)

    def _pay(self, charge: Charge) -> None:
        if charge.dollars is not None:
            self.spent += charge.dollars
        elif charge.model in self.prices:
            price = self.prices[charge.model]
            self.spent += cost_at(price, charge.input_tokens, charge.output_tokens)
        else:
            self.unpriced[charge.model].append(charge)


class RunLedger(Ledger):
    """The ledger of one run folder, which is made from its journal."""

    def __init__(self) -> None:
        super().__init__()
        # For each model that has replied, the most that a call has cost: in dollars, and as a
        # multiple of the worst cost that its token limit should have allowed.
        self._dearest: dict[str, float] = defaultdict(float)
        self._overrun: dict[str, float] = defaultdict(float)

    def record(self, entry: Entry) -> None:
        """Count an entry of the journal: a call, a lost request that may be billed, or a price."""
        kind = entry.get("kind")
        if kind == "price":
            self.learn_price(entry["model"], entry["price"])
        if kind == "call":
            model = entry["model"]
            cost = amount(entry.get("cost")) or 0.0
            self._dearest[model] = max(cost, self._dearest[model])
            if entry.get("worst_cost"):
                self._overrun[model] = max(cost / entry["worst_cost"], self._overrun[model])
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

    def charge_for(self, entry: Entry) -> Charge:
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
