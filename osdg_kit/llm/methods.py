"""What a paper must say of a run's calls. Every count comes from the run's journal."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry, digest
from osdg_kit._core.runs import HEADER, JOURNAL, Run, damage_check, read_run
from osdg_kit._core.text import plural
from osdg_kit.llm.ledger import RunLedger
from osdg_kit.llm.questions import Reply

# Whether the game can read an answer in a whole reply, given its call and its text.
Readable = Callable[[Entry, str], bool]


def folder_of(source: Any) -> Run | None:
    """The run folder that `source` names, or None if it is anything else, such as a result."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    if path.name in (HEADER, JOURNAL):
        path = path.parent
    with contextlib.suppress(UserError):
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
        sentences = _describe_calls(run, models, readable)
    if run.version > 1:
        sentences.append(
            f"This is version {run.version} of the run, and the counts of calls include those "
            "that these models answered for its earlier versions."
        )
    return " ".join(sentences)


def _describe_calls(run: Run, models: set[str], readable: Readable) -> list[str]:
    days = set()
    options: dict[str, set[str]] = {}
    authors: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    lost = 0
    ledger = RunLedger()
    cost_is_known = True
    for entry in run.entries():
        is_ours = (entry.get("fallback_for") or entry.get("model")) in models
        if entry["kind"] == "price":
            ledger.record(entry)
        elif entry["kind"] == "lost" and is_ours:
            lost += 1
        elif entry["kind"] == "call" and is_ours:
            days.add(entry["time"][:10])
            options.setdefault(entry["model"], set()).update(_options(entry))
            authors[_author(entry)] += 1
            outcomes[_outcome(entry, readable)] += 1
            # A cap counts an unknown cost at its worst, but a paper must not give that as spent.
            ledger.record(entry | {"worst_cost": None})
            if entry.get("cost") is None and entry.get("output_tokens") is None:
                cost_is_known = False

    sentences = [f"No reply has come from {' or '.join(sorted(models))}."]
    if outcomes:
        period = " to ".join(sorted({min(days), max(days)}))
        asked = []
        for model, sent in sorted(options.items()):
            asked.append(f"{model} ({', '.join(sorted(sent)) or 'no options'})")
        answered = [f"{name} ({count:,})" for name, count in sorted(authors.items())]
        cost = "The cost of the replies is unknown."
        if cost_is_known and ledger.cost is not None:
            cost = f"The replies cost ${ledger.cost:,.2f}."
        sentences = [
            f"We asked {' and '.join(asked)}, otherwise with the provider's defaults, "
            f"through osdg-kit {run.header.get('osdg_kit')} ({period}, UTC).",
            f"Replies came from {' and '.join(answered)}.",
            f"Of {plural(outcomes.total(), 'reply', 'replies')}, retries included, "
            f"{outcomes['answer']:,} held an answer, {outcomes['malformed']:,} held none that "
            f"could be read, {outcomes['length']:,} hit the token limit, "
            f"{outcomes['refusal']:,} refused and {outcomes['error']:,} broke off.",
            cost,
        ]
    if lost:
        sentences.append(
            f"Another {plural(lost, 'request')} got no reply, and may have been billed."
        )
    return sentences


def _options(call: Entry) -> Iterator[str]:
    for name, value in call.get("parameters", {}).items():
        if name == "response_format":
            value = "a JSON schema"
        yield f"{name} = {value}"


def _author(call: Entry) -> str:
    author = call.get("answered_by") or f"{call['model']}, unconfirmed"
    if call.get("function"):
        author = f"the Python function {call['model']}"
    if call.get("fallback_for"):
        author += f", as the fallback for {call['fallback_for']}"
    return author


def _outcome(call: Entry, readable: Readable) -> str:
    reply = Reply.of(call)
    if not reply.whole:
        return str(reply.finish)
    if readable(call, reply.answer):
        return "answer"
    return "malformed"
