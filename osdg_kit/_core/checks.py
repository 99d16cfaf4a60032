"""Checks of arguments, with messages that name the argument and the value."""

import difflib
import math
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any

from osdg_kit._core.text import listing


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {value}.")
    return float(value)


def whole(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """`value` as an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {value}.")
    return int(value)


def one_of(name: str, value: Any, options: Iterable[Any]) -> Any:
    """`value`, if it is among `options`; the refusal suggests the nearest."""
    options = list(options)
    if value in options:
        return value
    spellings = {str(option).casefold(): option for option in options}
    near = difflib.get_close_matches(str(value).casefold(), spellings, n=1)
    if near:
        raise ValueError(f"Unknown {name} {value!r}. Did you mean {spellings[near[0]]!r}?")
    raise ValueError(f"Unknown {name} {value!r}. Choose from {listing(map(repr, options))}.")


def in_order(values: Any) -> list[Any]:
    """The items of a list, a tuple or an array. Anything else, such as a set, gives none."""
    if not isinstance(values, Iterable) or isinstance(values, str | Mapping | Set):
        return []
    return list(values)


def given_settings(keywords: dict[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The keywords of a run that have a value. A misspelt one is refused, even if it is None."""
    # Every run takes these three as well, so a slip in one of them gets a suggestion too.
    names = [*known, "out", "budget", "max_calls"]
    for name in keywords:
        one_of("setting", name, names)
    return {name: value for name, value in keywords.items() if value is not None}


def _span(low: float, high: float) -> str:
    if high == math.inf:
        return f"at least {low:,.10g}"
    if low == -math.inf:
        return f"at most {high:,.10g}"
    return f"from {low:,.10g} to {high:,.10g}"
