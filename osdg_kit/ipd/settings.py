"""The settings of a tournament."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from osdg_kit._core import checks

PAYOFFS = (3.0, 0.0, 5.0, 1.0)
MAX_ROUNDS = 100_000

Payoffs = Sequence[float] | Mapping[str, float]


@dataclass(frozen=True)
class Settings:
    """The settings, checked. The docstring of `play` describes each."""

    payoffs: Any = PAYOFFS  # given as `Payoffs`, and kept as a tuple
    rounds: int = 30
    repetitions: int = 5
    noise: float = 0.0
    prob_end: float = 0.0
    seed: int = 0
    reuse: bool = True

    def __post_init__(self) -> None:
        checks.one_of("value of reuse", self.reuse, [True, False])
        checked = {
            "payoffs": read_payoffs(self.payoffs),
            "rounds": checks.whole("rounds", self.rounds, 1, MAX_ROUNDS),
            "repetitions": checks.whole("repetitions", self.repetitions, 1),
            "noise": checks.number("noise", self.noise, 0, 1),
            "prob_end": checks.number("prob_end", self.prob_end, 0, 1),
            "seed": checks.whole("seed", self.seed),
            "reuse": bool(self.reuse),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def dilemma(self) -> bool:
        """Whether defection tempts, and steady cooperation beats taking turns to exploit."""
        r, s, t, p = self.payoffs
        return t > r > p > s and 2 * r > t + s


KEYWORDS = tuple(each.name for each in fields(Settings))


def read_payoffs(payoffs: Payoffs) -> tuple[float, ...]:
    """(R, S, T, P), from four numbers in that order or a mapping with those keys."""
    values = checks.in_order(payoffs)
    if isinstance(payoffs, Mapping) and set(payoffs) == set("RSTP"):
        values = [payoffs[key] for key in "RSTP"]
    if len(values) != 4:
        raise ValueError(
            "payoffs must be four numbers (R, S, T, P), what you earn for CC, CD, DC and DD, "
            f"such as (3, 0, 5, 1), not {payoffs!r}."
        )
    return tuple(
        checks.number(f"The payoff {key}", value, -1e9, 1e9)
        for key, value in zip("RSTP", values, strict=True)
    )
