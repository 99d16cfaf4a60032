"""What calls will cost, before they are made."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from osdg_kit._core.text import plural
from osdg_kit.llm.listing import Listing
from osdg_kit.llm.model import Model, lineup
from osdg_kit.llm.questions import ATTEMPTS, FOLLOW_UP_BYTES, Messages

BYTES_PER_TOKEN = 4
REASONING_TOKENS = 1000
_BYTES_PER_MESSAGE = 16  # the role, and the markers around a message


@dataclass(frozen=True, repr=False)
class Estimate:
    """What a run still needs. Costs are in dollars, and None where a price is unknown.

    Attributes
    ----------
    calls, cost
        What is expected, with one attempt at each question.
    worst_calls, worst_cost
        If every question takes all its attempts, the fallback's too, and every reply runs to the
        token limit.
    example : str
        A prompt like those that would be sent, to read before paying.
    changes : str
        How the run differs from what its folder holds, and which version keeps the old result.

    Examples
    --------
    >>> Estimate(10, 0.5, 30, 4.0) + Estimate(2, 0.25, 6, 1.0)
    12 calls, about $0.75. At worst 36 calls, $5.00.
    """

    calls: int = 0
    cost: float | None = 0.0
    worst_calls: int = 0
    worst_cost: float | None = 0.0
    example: str = field(default="", compare=False)
    changes: str = field(default="", compare=False)

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.calls + other.calls,
            add(self.cost, other.cost),
            self.worst_calls + other.worst_calls,
            add(self.worst_cost, other.worst_cost),
            self.example or other.example,
            "\n".join(filter(None, [self.changes, other.changes])),
        )

    def __repr__(self) -> str:
        if not self.worst_calls:
            return f"No calls are needed.\n{self.changes}".rstrip()
        cost = dollars(self.cost)
        if self.cost is not None:
            cost = f"about {cost}"
        worst = f"{plural(self.worst_calls, 'call')}, {dollars(self.worst_cost)}"
        return f"{plural(self.calls, 'call')}, {cost}. At worst {worst}.\n{self.changes}".rstrip()


def estimate_calls(
    model: Model, calls: int, example: Messages, *, prompt_bytes: float, reply_tokens: float
) -> Estimate:
    """Price `calls` questions of a mean size."""
    if not calls:
        return Estimate()
    listings = [Listing(member) for member in lineup(model)]
    first = listings[0]
    if first.thinks:
        reply_tokens += REASONING_TOKENS
    reply = min(first.most_output, reply_tokens)
    # No tokeniser makes more than one token of a byte. Each follow-up makes the prompt longer,
    # and this is its mean length over all the attempts.
    longest = prompt_bytes + FOLLOW_UP_BYTES * (ATTEMPTS - 1) / 2
    tries = calls * ATTEMPTS
    worst: float | None = 0.0
    for listed in listings:
        listed.warn_of_retirement()
        worst = add(worst, listed.cost(tries * longest, tries * listed.most_output))
    expected = first.cost(calls * prompt_bytes / BYTES_PER_TOKEN, calls * reply)
    shown = "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in example)
    return Estimate(calls, expected, tries * len(listings), worst, shown)


def size(messages: Iterable[Mapping[str, str]]) -> int:
    """The bytes in a prompt."""
    return sum(
        len(message["content"].encode("utf-8", "replace")) + _BYTES_PER_MESSAGE
        for message in messages
    )


def add(first: float | None, second: float | None) -> float | None:
    """A sum that is unknown if either part is."""
    if first is None or second is None:
        return None
    return first + second


def dollars(amount: float | None, *, exact: bool = False) -> str:
    """Money, with enough digits that a small sum does not read as nothing."""
    if amount is None:
        return "cost unknown"
    digits = 2
    if amount > 0:
        zeros_after_the_point = -1 - math.floor(math.log10(amount))
        digits = max(2, zeros_after_the_point + 2)
    while exact and not math.isclose(round(amount, digits), amount):
        digits += 1
    return f"${amount:,.{digits}f}"
