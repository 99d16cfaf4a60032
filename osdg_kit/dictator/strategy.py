"""An entry in the game."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Strategy:
    """A named document, and optionally the same policy as a rule that needs no model."""

    name: str
    text: str = ""
    rule: str | None = None
