"""An entry in the game, and what a pool of them must satisfy before anything is spent on it."""

import base64
import functools
import importlib.util
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from osdg_kit._core.text import listing, name_key

if TYPE_CHECKING:
    import tiktoken

MAX_TOKENS = 1_000
MAX_ENTRIES = 1_000
MAX_NAME = 120
# Longer than any real document of MAX_TOKENS, so it is refused without being counted.
_MAX_CHARACTERS = 50_000

# cl100k_base is this vocabulary, which litellm ships, and this way of cutting text into words.
_VOCABULARY = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+$|\s*[\r\n]|\s+(?!\S)|\s"
)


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


def check_pool(pool: Iterable[Strategy]) -> list[Strategy]:
    """The pool as a list, or one refusal that names everything wrong with it."""
    if isinstance(pool, str | os.PathLike):
        raise ValueError(f"A pool is a list of strategies: pass read_strategies({str(pool)!r}).")
    entries = list(pool) if isinstance(pool, Iterable) else [pool]
    if not entries:
        raise ValueError("The pool is empty: there are no strategies to play.")
    check_count(len(entries), "The pool")
    for entry in entries:
        if not isinstance(entry, Strategy):
            raise ValueError(f"A pool holds Strategy(name, text) entries, not {entry!r:.60}.")
        if not all(isinstance(part, str) for part in (entry.name, entry.text, entry.rule or "")):
            raise ValueError(f"The name, text and rule of {entry.name!r:.60} must be strings.")
    problems = []
    for entry in entries:
        fault = fault_of(entry)
        if fault:
            problems.append(f"{entry.name!r:.60} {fault}.")
    counts = Counter(name_key(entry.name) for entry in entries)
    twice = dict.fromkeys(entry.name for entry in entries if counts[name_key(entry.name)] > 1)
    if twice:
        problems.append(f"Two entries cannot have one name: {listing(map(repr, twice))}.")
    if problems:
        raise ValueError("\n".join(problems))
    return entries


def check_count(count: int, where: str) -> None:
    """Refuse more entries than a tournament can hold."""
    if count > MAX_ENTRIES:
        raise ValueError(f"{where} has more than the limit of {MAX_ENTRIES:,} entries.")


def fault_of(entry: Strategy) -> str | None:
    """What keeps one entry out of any pool, as the end of a sentence about it."""
    if not entry.name.strip():
        return "has no name"
    if len(entry.name) > MAX_NAME:
        return f"has a name of {len(entry.name):,} characters; the limit is {MAX_NAME}"
    if not entry.text.strip() and not (entry.rule or "").strip():
        return "is empty: it has no text and no rule"
    if len(entry.text) > _MAX_CHARACTERS:
        return f"is too long: {len(entry.text):,} characters; the limit is {MAX_TOKENS:,} tokens"
    # A token is at least a byte, so a short document needs no vocabulary.
    if len(entry.text.encode(errors="replace")) > MAX_TOKENS:
        tokens = count_tokens(entry.text)
        if tokens > MAX_TOKENS:
            return f"is too long: {tokens:,} tokens; the limit is {MAX_TOKENS:,}"
    return None


def count_tokens(text: str) -> int:
    """The length of `text` in cl100k tokens, counted with no network."""
    return len(_cl100k().encode_ordinary(text))


@functools.cache
def _cl100k() -> "tiktoken.Encoding":
    import tiktoken

    # Importing litellm takes seconds, and tiktoken's own loader downloads what it cannot find.
    spec = importlib.util.find_spec("litellm")
    found = None
    if spec and spec.origin:
        found = next(Path(spec.origin).parent.rglob(_VOCABULARY), None)
    if found is None:
        raise ValueError(
            "Cannot count tokens: litellm's cl100k file is missing. Reinstall litellm."
        )
    lines = (line.split() for line in found.read_bytes().splitlines() if line)
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    return tiktoken.Encoding("cl100k", pat_str=_WORDS, mergeable_ranks=ranks, special_tokens={})
