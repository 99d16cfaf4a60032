"""What to tell the user about questions that got no answer: the cause, the culprit, the remedy."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from osdg_kit._core.text import listing, plural
from osdg_kit.llm.questions import Question, Reply

# Failures that may be one question's, or may be every question's.
VAGUE = ("request", "forbidden", "token rate", "system role")
_LABELS = {
    "length": "cut off",
    "refusal": "refused",
    "malformed": "malformed",
    "blocked": "blocked",
    "too long": "too long",
    "prompt cut": "read only in part",
    "broken": "broken off",
}


class Gap(NamedTuple):
    """A question without an answer. `kind` is a reply's fault, or a key of `CAUSES`."""

    kind: str
    explanation: str
    subjects: tuple[str, ...]


def bad_reply(reply: Reply, question: Question, limit: int) -> Gap:
    """The gap that a model's own reply leaves."""
    kind = str(reply.finish)
    if reply.whole:
        kind = "malformed"
    said = reply.text
    model = question.model_behind(reply)
    if kind == "length":
        advice = f"its replies are cut off. Raise max_tokens ({limit:,}), or lower reasoning_effort"
        if question.final and not question.reopens:
            advice += ". What is already scored stays so"
    elif kind == "refusal":
        advice = "it refuses. Use another prompt or another model, or name a fallback"
    elif not reply.answer and (reply.thinking or reply.text):
        said = reply.thinking or reply.text
        advice = (
            "all of its text was thinking, which is never read as an answer. Turn off its "
            "thinking, the server's reasoning parser, or constrained"
        )
    elif question.schema and not model.constrained and model.function is None:
        advice = "its replies are not in the form asked for. Try constrained=True, or another model"
    else:
        advice = "its replies are not in the form asked for. Try another prompt, or another model"
    quoted = textwrap.shorten(said, 200, placeholder="…")
    return Gap(kind, f"{reply.model}: {advice}.\nIt replied: {quoted!r}", question.subjects)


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
    counts = Counter(subject for gap in gaps for subject in set(gap.subjects))
    highest = max(counts.values(), default=0)
    culprits = []
    for subject, count in counts.items():
        if count > highest / 2:
            culprits.append(f"{subject} ({count:,})")
    if culprits:
        heading += f", for {listing(sorted(culprits), 4)}"
    return f"{heading}.\n{gaps[-1].explanation}"
