"""The answers that a run folder already holds. Nothing here sends."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from osdg_kit._core.runs import JOURNAL, Entry, Location, Run, damage_check, peek_run
from osdg_kit.llm.ledger import Cap, RunLedger
from osdg_kit.llm.model import respelled
from osdg_kit.llm.questions import Answer, Question, Reply
from osdg_kit.llm.responses import amount


def preview(
    out: Location | None,
    header: Mapping[str, Any],
    fixed: Iterable[str],
    budget: float | None = None,
    max_calls: int | None = None,
) -> Run:
    """What `open_session` would find in `out`, with its refusals. It writes nothing."""
    Cap(budget, max_calls)  # This refuses a bad cap.
    return peek_run(out, header, fixed=fixed, spelling=respelled)


class Replay:
    """A journal's replies, by question, and what they cost."""

    def __init__(self, run: Run) -> None:
        self.ledger = RunLedger()
        self.attempts: Counter[str] = Counter()
        # The models that have given a whole reply, and how many others each has given.
        self.proven: set[str] = set()
        self.not_whole: Counter[str] = Counter()
        # For each model, the most tokens that its server has counted in a prompt.
        self.longest_prompt: Counter[str] = Counter()
        self._replies: dict[str, list[Reply]] = defaultdict(list)
        self._cut_in_false_start: dict[str, list[Reply]] = defaultdict(list)
        self._tiers: set[str] = set()
        self._reread = bool(run.header.get("reread"))
        for entry in run.entries():
            with damage_check(run, f"The entry of {entry.get('time')} in {JOURNAL}"):
                self.remember(entry)

    def remember(self, entry: Entry) -> None:
        """Take in one entry of the journal."""
        self.ledger.record(entry)
        if entry.get("kind") == "call":
            reply = Reply.of(entry, reread=self._reread)
            self.attempts[reply.question] += 1
            counted = int(amount(entry.get("input_tokens")) or 0)
            self.longest_prompt[reply.model] = max(counted, self.longest_prompt[reply.model])
            if reply.finish != "error":
                self._replies[reply.question].append(reply)
            if reply.whole:
                self.proven.add(reply.model)
            elif reply.finish != "error":
                self.not_whole[reply.model] += 1
            if tier := entry.get("parameters", {}).get("service_tier"):
                self._tiers.add(tier)
        elif entry.get("kind") == "false start":
            del self.not_whole[entry["model"]]
            for key, replies in self._replies.items():
                if replies and all(r.finish == "length" for r in replies):
                    self._cut_in_false_start[key] += replies
                replies[:] = [r for r in replies if r.whole or r.model != entry["model"]]

    def key(self, question: Question) -> str:
        """What the question is filed under. An older folder may have it under another key."""
        older = (key for key in question.older_keys(self._tiers) if key in self.attempts)
        return question.key if question.key in self.attempts else next(older, question.key)

    def replies(self, question: Question) -> list[Reply]:
        """The replies that count as the model's attempts, in order."""
        key = self.key(question)
        # The same limit would only cut them off again.
        earlier = self._cut_in_false_start.get(key, []) if question.reopens else []
        return self._replies.get(key) or earlier

    def recall(self, question: Question) -> Answer:
        """The journal's answer."""
        return question.answer(self.replies(question))
