"""What to tell the user about questions that got no answer: the cause, the culprit, the remedy."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from osdg_kit._core.text import listing, plural
from osdg_kit.llm.questions import Reply

# Failures that may be one question's, or may be every question's.
VAGUE = ("request", "forbidden", "token rate")
_LABELS = {
    "length": "cut off",
    "refusal": "refused",
    "malformed": "malformed",
    "blocked": "blocked",
    "too long": "too long",
    "broken": "broken off",
}


class Gap(NamedTuple):
    """A question without an answer. `kind` is a reply's fault, or a key of `CAUSES`."""

    kind: str
    explanation: str
    subjects: tuple[str, ...]


def bad_reply(reply: Reply, limit: int, subjects: tuple[str, ...]) -> Gap:
    """The gap that a model's own reply leaves."""
    kind = "malformed" if reply.whole else str(reply.finish)
    advice = {
        "length": f"its replies are cut off. Raise max_tokens (now {limit:,}), or lower "
        "reasoning_effort",
        "refusal": "it refuses. Use another prompt or another model, or name a fallback",
        "malformed": "its replies are not in the form asked for. Try constrained=True, or "
        "another model",
    }[kind]
    said = textwrap.shorten(reply.text, 200, placeholder="…")
    return Gap(kind, f"{reply.model}: {advice}.\nIt replied: {said!r}", subjects)


def unrelated(gaps: Sequence[Gap]) -> bool:
    """Whether these are several failures of no stated cause, with no entry or player in common."""
    vague = [set(gap.subjects) for gap in gaps if gap.kind in VAGUE]
    return len(vague) > 1 and not set.intersection(*vague)


def describe_gaps(gaps: Sequence[Gap]) -> list[str]:
    """A count by cause, and then for each cause whom it struck and what to do."""
    groups = defaultdict(list)
    for gap in gaps:
        groups[_LABELS.get(gap.kind, "failed at the provider")].append(gap)
    causes = ", ".join(f"{len(group):,} {label}" for label, group in groups.items())
    lines = [f"{plural(len(gaps), 'question')} got no answer: {causes}."]
    return lines + [describe_cause(label.capitalize(), group) for label, group in groups.items()]


def describe_cause(heading: str, gaps: Sequence[Gap]) -> str:
    """One cause, with the entries or players that most of its gaps involve."""
    counts = Counter(subject for gap in gaps for subject in set(gap.subjects)).most_common()
    most = [f"{subject} ({number:,})" for subject, number in counts if 2 * number > counts[0][1]]
    whom = f", for {listing(sorted(most), 4)}" if most else ""
    return f"{heading}{whom}.\n{gaps[-1].explanation}"
