"""An entry in the game."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Strategy:
    """An entry: a named document, and optionally the same policy as a rule.

    Parameters
    ----------
    name : str
        Shown in tables, and never to the oracle.
    text : str
        What a model judges by: at most 1,000 tokens.
    rule : str, optional
        What `resolve` judges by, such as "shares(them, me)".
    """

    name: str
    text: str = ""
    rule: str | None = None
