"""Decide whether a session may make one more call, under its own caps and those of its studies."""

import contextlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry, decode, disk_error, encode, lines_of
from osdg_kit._core.runs import IN_FLIGHT
from osdg_kit._core.text import listing, plural
from osdg_kit._core.writer import Writer, is_being_written
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.ledger import Cap, Ledger, RunLedger
from osdg_kit.llm.studies import Block, Study, open_blocks, roots_above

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

    def refusal(self, amount: float) -> str | None:
        """The message for a stop, if one more call that may cost `amount` would pass the cap."""
        cap, ledger = self.cap, self.ledger
        whose = ""
        remedy = "Earlier runs in this folder count towards it. To go on, give a higher one."
        if self.study:
            whose = f" for all of {self.study}"
            remedy = "Earlier runs there count towards it. Give llm.shared_budget a higher one."
        if self.is_default:
            if not amount:
                return None  # The default is no reason to stop a model that costs nothing.
            whose = ", which a run has unless you give it one, as in budget=20 or --budget 20"
        if cap.max_calls is not None and ledger.calls + len(ledger.in_flight) >= cap.max_calls:
            return f"Stopped at the cap of {plural(cap.max_calls, 'call')}{whose}. {remedy}"
        needed = ledger.spent + sum(ledger.in_flight.values()) + amount
        if cap.budget is not None and needed > cap.budget:
            return (
                f"Stopped at the budget of ${cap.budget:,.10g}{whose}: "
                f"{dollars(ledger.spent)} is spent, and the next call could cost {dollars(amount)} "
                f"if it ran to its token limit. {remedy}"
            )
        return None


class Refusal(NamedTuple):
    """Why a call does not fit. If it `may_pass`, calls in flight could yet leave room for it."""

    message: str
    may_pass: bool


class Allowance:
    """What the run in `folder` may still spend. `ledger` counts what its journal holds.

    The provider may bill for a request that a kill cut short. So each request is noted in the
    folder before it is sent, and the next run puts any unanswered one in the journal as "lost".
    """

    def __init__(self, folder: Writer, ledger: RunLedger, cap: Cap) -> None:
        self.cap = cap
        self._folder = folder
        self._ledger = ledger
        self._blocks = list(open_blocks)
        self._thread = threading.current_thread()
        self._studies: list[Study] = []
        self._latest_reserve = 0.0

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Count what a kill left in flight, and join every study that the folder lies in."""
        assert self._folder.path is not None
        self._run = self._folder.path.resolve()
        self._notes = self._run / IN_FLIGHT
        # A line that a kill tore is dropped. It was for a request that had not been sent.
        notes = filter(None, map(decode, lines_of(self._notes)))
        for ticket, latest in {note["ticket"]: note for note in notes}.items():
            if ticket not in self._ledger.charges and not latest.get("cancelled"):
                self._ledger.record(self._folder.append("lost", **latest))
        self._notes.unlink(missing_ok=True)

        # A block has read its study's record already, and a long one is slow to read again.
        already_read = {block.study.root: block.study for block in self._blocks}
        for root in roots_above(self._folder.path):
            self._studies.append(already_read.get(root) or Study(root))
        with self._studies_locked():
            for study in self._studies:
                study.adopt(self._ledger)
                study.settle_for(self._run)
        try:
            yield
        finally:
            if not self._ledger.in_flight:
                self._notes.unlink(missing_ok=True)

    @property
    def counts_dollars(self) -> bool:
        """Whether any cap is in dollars."""
        return any(limit.cap.budget is not None for limit in self._limits())

    def learn_price(self, model: str, price: Sequence[float]) -> None:
        """Put a price on a model's earlier calls that had none, here and in each study."""
        if model in self._ledger.unpriced:
            self._ledger.record(self._folder.append("price", model=model, price=price))
        with self._studies_locked():
            for study in self._studies:
                if model in study.ledger.unpriced:
                    study.append({"kind": "price", "model": model, "price": price})

    def require_countable(self, models_without_price: set[str]) -> None:
        """Refuse to spend where a cap could not count the calls."""
        outside = self._blocks_that_it_lies_outside()
        if outside:
            block = outside[0]
            block.study.require_file()  # If its record is gone, that is the cause to report.
            raise UserError(
                f"{self._folder.path} lies outside {block.name}, so the shared budget could not "
                f"count its calls. Give it a folder under {block.name}, or run it outside the "
                "`with` block."
            )
        for cap, ledger, study, is_default in self._limits():
            unknown = sorted(models_without_price.union(ledger.unpriced))
            if unknown and cap.budget is not None and not is_default:
                raise UserError(
                    f"The price of {listing(unknown)} is unknown, so a budget in dollars for "
                    f"{study or 'this folder'} cannot be kept. Give that model its dollars per "
                    "million input and output tokens, as price=(0.15, 0.60) or --price 0.15,0.60. "
                    "A free model's price is (0, 0). If only an earlier run used it, repeat that "
                    "run with the price, which buys nothing twice. Or give max_calls instead."
                )

    def refusal_of_any_call(self) -> Refusal | None:
        """Why even a call that costs nothing would not fit."""
        with self._studies_locked():
            return self._refusal(0.0)

    def reserve(self, request: Entry) -> Refusal | None:
        """Set aside the most that a request can cost, or say why it does not fit.

        The request is described as the journal would record it if it were lost.
        """
        ticket = request["ticket"]
        with self._studies_locked():
            amount = self._amount_for(request["model"], request["worst_cost"])
            refusal = self._refusal(amount)
            if refusal is not None:
                return refusal
            if_lost = self._ledger.charge_for({"kind": "lost", **request})
            for study in self._studies:
                study.reserve(ticket, amount, if_lost, self._run)
        self._note(request)
        self._ledger.in_flight[ticket] = amount
        self._latest_reserve = if_lost.dollars or 0.0
        return None

    def settle(self, ticket: str) -> None:
        """End a reservation. A call that the journal does not hold has cost nothing."""
        self._ledger.in_flight.pop(ticket, None)
        charge = self._ledger.charges.get(ticket)
        # If this cannot be written, the reservation stands, and the next one reports why.
        with contextlib.suppress(UserError), self._studies_locked():
            for study in self._studies:
                study.settle(ticket, charge)
            if charge is None:
                self._note({"ticket": ticket, "cancelled": True})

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

    def _note(self, note: Entry) -> None:
        try:
            with self._notes.open("ab") as stream:
                stream.write(encode(note) + b"\n")
        except OSError as error:
            raise disk_error(self._notes, error) from None

    def _limits(self) -> list[Limit]:
        limits = [Limit(self.cap, self._ledger)]
        for study in self._studies:
            blocks = [block for block in self._blocks if block.study.root == study.root]
            for block in blocks:
                limits.append(Limit(block.cap, study.ledger, block.name))
            if not blocks and study.cap is not None:
                limits.append(Limit(study.cap, study.ledger, str(study.root)))
        if all(limit.cap == Cap() for limit in limits):
            return [Limit(Cap(DEFAULT_BUDGET), self._ledger, is_default=True)]
        return limits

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
            message = limit.refusal(amount)
            if message is not None:
                return Refusal(message, may_pass=self._has_calls_in_flight())
        return None

    def _has_calls_in_flight(self) -> bool:
        """Whether this run or another has calls that may cost less than was set aside for them.

        A killed run's calls are settled here. They still count this time, so that the caller looks
        at the new total.
        """
        found = bool(self._ledger.in_flight)
        for study in self._studies:
            for other in study.spenders() - {self._run}:
                found = True
                if not is_being_written(other):  # The system unlocks a run that is killed.
                    study.settle_for(other)
        return found

    def _blocks_that_it_lies_outside(self) -> list[Block]:
        roots = {study.root for study in self._studies}
        outside = [block for block in self._blocks if block.study.root not in roots]
        if any(block.thread is self._thread for block in self._blocks):
            return [block for block in outside if block.thread is self._thread]
        # This thread opened no block. It may have been started inside any one of them.
        if len(outside) == len(self._blocks):
            return outside
        return []

    @contextlib.contextmanager
    def _studies_locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for study in self._studies:
                stack.enter_context(study.locked())
            yield
