"""Decide whether a session may make one more call, under its own caps and those of its studies."""

import contextlib
import math
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry
from osdg_kit._core.text import listing, plural
from osdg_kit._core.writer import Writer
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.in_flight import InFlightNotes
from osdg_kit.llm.ledger import Cap, Ledger, RunLedger
from osdg_kit.llm.spending import Block, open_blocks
from osdg_kit.llm.studies import Study, roots_above

# A run stops at this many dollars if neither it nor a study above it has a cap.
DEFAULT_BUDGET = 5.0
# Until a model has replied, nothing shows that it keeps to its token limit.
_UNTRIED_FACTOR = 8


class Limit(NamedTuple):
    """A cap, and the ledger that is held to it. `study` names the study, if the cap is one's."""

    cap: Cap
    ledger: Ledger
    study: str | None = None
    is_default: bool = False


class Refusal(NamedTuple):
    """Why a call does not fit. If it `may_pass`, calls in flight could yet leave room for it."""

    message: str
    may_pass: bool


class Allowance:
    """What the run in `folder` may still spend. `ledger` counts what its journal holds.

    A request is described as the journal would record it if it were lost.
    """

    def __init__(self, folder: Writer, ledger: RunLedger, cap: Cap) -> None:
        self.cap = cap
        self._folder = folder
        self._ledger = ledger
        self._spender = uuid.uuid4().hex
        self._spender_locks: dict[Path, FileLock] = {}
        self._blocks = list(open_blocks)
        self._thread = threading.current_thread()
        self._studies: list[Study] = []
        self._notes: InFlightNotes | None = None
        self._latest_reserve = 0.0

    def open(self) -> None:
        """Count what a kill left in flight, and join every study that the folder lies in."""
        assert self._folder.path is not None
        self._notes = InFlightNotes(self._folder.path)
        for request in self._notes.requests():
            if request["ticket"] not in self._ledger.charges:
                self._ledger.record(self._folder.append("lost", **request))
        self._notes.clear()
        # A block has read its study's record already, and a long one is slow to read again.
        opened = {block.study.root: block.study for block in self._blocks}
        self._studies = [opened.get(root) or Study(root) for root in roots_above(self._folder.path)]
        with self._studies_locked():
            for study in self._studies:
                study.adopt(self._ledger)
                study.settle_for_the_killed()

    def close(self) -> None:
        if self._notes is not None and not self._ledger.in_flight:
            self._notes.clear()
        for lock in self._spender_locks.values():
            lock.release()
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink()

    @property
    def counts_dollars(self) -> bool:
        """Whether any cap is in dollars."""
        return any(limit.cap.budget is not None for limit in self._limits())

    def learn_price(self, model: str, price: Sequence[float]) -> None:
        """Put a price on a model's earlier calls that had none, here and in each study."""
        if model in self._ledger.unpriced:
            self._ledger.record(self._folder.append("price", model=model, price=list(price)))
        known = Ledger()
        known.prices[model] = price
        with self._studies_locked():
            for study in self._studies:
                if model in study.ledger.unpriced:
                    study.adopt(known)

    def require_countable(self, models_without_price: Iterable[str]) -> None:
        """Refuse to spend where a cap could not count the calls."""
        for block in self._blocks_that_it_lies_outside():
            block.study.require_file()  # If its record is gone, that is the cause to report.
            raise UserError(
                f"{self._folder.path} lies outside {block.name}, so the shared budget could not "
                f"count its calls. Give it a folder under {block.name}, or run it outside the "
                "`with` block."
            )
        for limit in self._limits():
            if limit.cap.budget is not None and not limit.is_default:
                _require_prices(limit, set(models_without_price))

    def refusal_of_any_call(self) -> Refusal | None:
        """Why even a call that costs nothing would not fit."""
        with self._studies_locked():
            return self._refusal(0.0)

    def reserve(self, request: Entry) -> Refusal | None:
        """Set aside the most that a request can cost, or say why it does not fit."""
        assert self._notes is not None
        ticket = request["ticket"]
        with self._studies_locked():
            amount = self._amount_for(request["model"], request["worst_cost"])
            refusal = self._refusal(amount)
            if refusal is not None:
                return refusal
            if_lost = self._ledger.charge_for({"kind": "lost", **request})
            for study in self._studies:
                self._show_that_it_is_alive(study)
                study.reserve(ticket, amount, if_lost, self._spender)
        self._notes.add(request)
        self._ledger.in_flight[ticket] = amount
        self._latest_reserve = if_lost.dollars or 0.0
        return None

    def settle(self, ticket: str) -> None:
        """End a reservation. A call that the journal does not hold has cost nothing."""
        assert self._notes is not None
        self._ledger.in_flight.pop(ticket, None)
        charge = self._ledger.charges.get(ticket)
        if charge is None:
            self._notes.cancel(ticket)
        # If the record cannot be written, the reservation stands, and the next one reports why.
        with contextlib.suppress(UserError), self._studies_locked():
            for study in self._studies:
                study.settle(ticket, charge)

    def room(self) -> float | None:
        """About how many more calls the caps allow; None until a call shows what one costs."""
        own = self._ledger
        room = math.inf
        for cap, ledger, _, is_default in self._limits():
            if cap.max_calls is not None:
                room = min(room, cap.max_calls - ledger.calls)
            if cap.budget is None:
                continue
            if own.spent:
                # The last call starts only if the budget covers the most that it could cost.
                left = cap.budget - ledger.spent - self._latest_reserve
                room = min(room, left / (own.spent / own.calls))
            elif not own.calls and not is_default:
                return None
        return room

    def _limits(self) -> list[Limit]:
        limits = [Limit(self.cap, self._ledger)]
        for study in self._studies:
            blocks = [block for block in self._blocks if block.study.root == study.root]
            for block in blocks:
                limits.append(Limit(block.cap, study.ledger, block.name))
            if not blocks and study.cap is not None:
                limits.append(Limit(study.cap, study.ledger, str(study.root)))
        if any(limit.cap.is_set for limit in limits):
            return limits
        return [Limit(Cap(budget=DEFAULT_BUDGET), self._ledger, is_default=True)]

    def _amount_for(self, model: str, worst_cost: float | None) -> float:
        """What to set aside for a call that would cost `worst_cost` at its token limit."""
        most = self._ledger.most_for_a_call(model, worst_cost)
        if self._ledger.has_replied(model):
            return most
        cautious = _UNTRIED_FACTOR * most
        for limit in self._limits():
            if limit.cap.budget is not None:
                # Caution must not keep out a first call that would fit.
                cautious = min(cautious, 0.99 * (limit.cap.budget - limit.ledger.spent))
        return max(most, cautious)

    def _refusal(self, amount: float) -> Refusal | None:
        for limit in self._limits():
            message = _why_it_does_not_fit(limit, amount)
            if message is not None:
                return Refusal(message, may_pass=self._has_calls_in_flight())
        return None

    def _has_calls_in_flight(self) -> bool:
        """Whether this run or another has calls that may cost less than was set aside for them."""
        if self._ledger.in_flight:
            return True
        others = [study for study in self._studies if study.spenders() - {self._spender}]
        for study in others:
            study.settle_for_the_killed()
        return bool(others)

    def _blocks_that_it_lies_outside(self) -> list[Block]:
        roots = {study.root for study in self._studies}
        outside = [block for block in self._blocks if block.study.root not in roots]
        if any(block.thread is self._thread for block in self._blocks):
            return [block for block in outside if block.thread is self._thread]
        # This thread opened no block. It may have been started inside any one of them.
        if len(outside) == len(self._blocks):
            return outside
        return []

    def _show_that_it_is_alive(self, study: Study) -> None:
        if study.root not in self._spender_locks:
            lock = study.spender_lock(self._spender)
            lock.acquire()
            self._spender_locks[study.root] = lock

    @contextlib.contextmanager
    def _studies_locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for study in self._studies:
                stack.enter_context(study.locked())
            yield


def _why_it_does_not_fit(limit: Limit, amount: float) -> str | None:
    """The message for a stop, if one more call that may cost `amount` would pass a limit."""
    cap, ledger = limit.cap, limit.ledger
    if limit.study is None:
        whose = ""
        remedy = "Earlier runs in this folder count towards it. To go on, give a higher one."
    else:
        whose = f" for all of {limit.study}"
        remedy = (
            "Earlier runs in that study count towards it. To go on, give a higher one to "
            "llm.shared_budget."
        )
    if cap.max_calls is not None and ledger.calls + len(ledger.in_flight) >= cap.max_calls:
        return f"Stopped at the cap of {plural(cap.max_calls, 'call')}{whose}. {remedy}"
    if cap.budget is None or ledger.spent + sum(ledger.in_flight.values()) + amount <= cap.budget:
        return None
    if limit.is_default:
        if not amount:
            return None  # The default is no reason to stop a model that costs nothing.
        whose = ", which a run has if it is given no cap"
        remedy = (
            "Earlier runs in this folder count towards it. To go on, give a budget of your own, "
            "as in budget=20 or --budget 20."
        )
    return (
        f"Stopped at the budget of {dollars(cap.budget, exact=True)}{whose}: "
        f"{dollars(ledger.spent)} is spent, and the next call could cost {dollars(amount)} if it "
        f"ran to its token limit. {remedy}"
    )


def _require_prices(limit: Limit, models_without_price: set[str]) -> None:
    """Refuse a budget in dollars if the price of a model, in use now or earlier, is unknown."""
    unknown = models_without_price | limit.ledger.unpriced
    if not unknown:
        return
    where = limit.study or "this folder"
    message = (
        f"The price of {listing(sorted(unknown))} is unknown, so a budget in dollars for {where} "
        "cannot be kept. Give that model its dollars per million input and output tokens, as "
        "price=(0.15, 0.60) or --price 0.15,0.60. A free model's price is (0, 0). "
    )
    if unknown - models_without_price:
        message += (
            "Its calls were made by an earlier run, so first repeat that run with the price. "
            "That buys nothing twice, and the price is remembered. "
        )
    raise UserError(message + "Or cap the calls instead, with max_calls.")
