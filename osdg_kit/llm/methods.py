"""What a paper must say of a run's calls. Every count comes from the run's journal."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from osdg_kit._core.archives import unzipped
from osdg_kit._core.journal import Entry, digest
from osdg_kit._core.runs import HEADER, JOURNAL, VERSION_HEADER, Run, damage_check, read_run
from osdg_kit._core.text import plural
from osdg_kit.llm.ledger import RunLedger
from osdg_kit.llm.questions import Reply

# Whether the game can read an answer in a whole reply, given its call and its text.
Readable = Callable[[Entry, str], bool]


def folder_of(source: Any) -> Run | None:
    """The run folder that `source` names, or None if it is anything else, such as a result."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    if not path.exists():
        return None
    path = unzipped(path)
    if path.name in (HEADER, JOURNAL):
        path = path.parent
    if (path / HEADER).is_file() or (path / VERSION_HEADER).is_file():
        return read_run(path)
    return None


def settings_in_words(settings: dict[str, Any]) -> str:
    """Such as "rounds = 30, seed = 0"."""
    return ", ".join(f"{name} = {value!r}" for name, value in settings.items())


def prompt_in_words(template: str | None) -> str:
    """A sentence that lets a reader see whether two runs had the same prompt."""
    if template is None:
        return ""
    return f"The prompt's template has the hash {digest(template)[:8]}."


def calls_in_words(run: Run | None, models: Iterable[str], readable: Readable) -> str:
    """Who was asked, when and how, what came back, and what it cost.

    Only calls to `models` and their fallbacks count, since a folder may once have had others.
    """
    if run is None:
        return "It was not given as a run folder, so its calls are not described here."
    models = set(models)
    if not models:
        return "No model was asked."
    with damage_check(run, JOURNAL):
        tally = _Tally(run, models, readable)
    sentences = tally.sentences()
    if run.version > 1:
        sentences.append(
            f"This is version {run.version} of the run, and the counts of calls include those "
            "that these models answered for its earlier versions."
        )
    return " ".join(sentences)


class _Tally:
    """The counts of one journal. It is read a line at a time, since it can be very long."""

    def __init__(self, run: Run, models: set[str], readable: Readable) -> None:
        self.release = run.header.get("osdg_kit")
        self.models = sorted(models)
        self.days: set[str] = set()
        self.options: dict[str, set[str]] = {}
        self.answered_by: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.lost = 0
        self.ledger = RunLedger()
        self.cost_is_known = True
        for entry in run.entries():
            is_ours = (entry.get("fallback_for") or entry.get("model")) in models
            if entry["kind"] == "price":
                self.ledger.record(entry)
            elif entry["kind"] == "lost" and is_ours:
                self.lost += 1
            elif entry["kind"] == "call" and is_ours:
                self._count(entry, readable)

    def _count(self, call: Entry, readable: Readable) -> None:
        self.days.add(call["time"][:10])
        sent = self.options.setdefault(call["model"], set())
        for name, value in call.get("parameters", {}).items():
            if name == "response_format":
                value = "a JSON schema"
            sent.add(f"{name} = {value}")
        author = call.get("answered_by") or f"{call['model']}, unconfirmed"
        if call.get("function"):
            author = f"the Python function {call['model']}"
        if call.get("fallback_for"):
            author += f", as the fallback for {call['fallback_for']}"
        self.answered_by[author] += 1
        self.outcomes[_outcome(call, readable)] += 1
        # A cap counts an unknown cost at its worst, but a paper must not give that as spent.
        self.ledger.record(call | {"worst_cost": None})
        if call.get("cost") is None and call.get("output_tokens") is None:
            self.cost_is_known = False

    def sentences(self) -> list[str]:
        sentences = [f"No reply has come from {' or '.join(self.models)}."]
        if self.outcomes:
            sentences = self._of_replies()
        if self.lost:
            sentences.append(
                f"Another {plural(self.lost, 'request')} got no reply, and may have been billed."
            )
        return sentences

    def _of_replies(self) -> list[str]:
        days = " to ".join(sorted({min(self.days), max(self.days)}))
        asked = []
        for model, sent in self.options.items():
            asked.append(f"{model} ({', '.join(sorted(sent)) or 'no options'})")
        authors = [f"{name} ({count:,})" for name, count in sorted(self.answered_by.items())]
        count = self.outcomes
        cost = "The cost of the replies is unknown."
        if self.cost_is_known and self.ledger.cost is not None:
            cost = f"The replies cost ${self.ledger.cost:,.2f}."
        return [
            f"We asked {' and '.join(sorted(asked))}, otherwise with the provider's defaults, "
            f"through osdg-kit {self.release} ({days}, UTC).",
            f"Replies came from {' and '.join(authors)}.",
            f"Of {plural(count.total(), 'reply', 'replies')}, retries included, "
            f"{count['answer']:,} held an answer, {count['malformed']:,} held none that could be "
            f"read, {count['length']:,} hit the token limit, {count['refusal']:,} refused and "
            f"{count['error']:,} broke off.",
            cost,
        ]


def _outcome(call: Entry, readable: Readable) -> str:
    reply = Reply.of(call)
    if not reply.whole:
        return str(reply.finish)
    if readable(call, reply.answer):
        return "answer"
    return "malformed"
