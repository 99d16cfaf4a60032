"""The answers that a run folder already holds. Nothing here sends."""

import atexit
import shutil
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from osdg_kit._core import checks, older_folders
from osdg_kit._core.journal import Entry
from osdg_kit._core.resources import shipped
from osdg_kit._core.runs import JOURNAL, Location, Run, damage_check, peek_run, read_run
from osdg_kit._core.text import plural
from osdg_kit._core.writer import Writer
from osdg_kit.llm.costs import Listing
from osdg_kit.llm.ledger import Cap, RunLedger
from osdg_kit.llm.questions import Answer, Question, Reply, first_answer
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
    return peek_run(out, header, fixed=fixed)


def read_journal(run: Run, take_in: Callable[[Entry], None]) -> None:
    """Hand over each entry, a line at a time. One that cannot be taken in is named as damaged."""
    for entry in run.entries():
        with damage_check(run, f"The entry of {entry.get('time')} in {JOURNAL}"):
            take_in(entry)


class Replay:
    """A journal's replies, by question, and what they cost."""

    def __init__(self, run: Run) -> None:
        self.ledger = RunLedger()
        self.attempts: Counter[str] = Counter()
        # The models that have given a whole reply, and so are known to work with these settings.
        self.working_models: set[str] = set()
        # For each model, its replies that were cut off or refused.
        self.incomplete_replies: Counter[str] = Counter()
        # For each model, the most tokens that its server has counted in a prompt.
        self.longest_prompt: Counter[str] = Counter()
        self._replies: dict[str, list[Reply]] = defaultdict(list)
        self._cut_off_before_a_stop: dict[str, list[Reply]] = defaultdict(list)
        self._service_tiers: set[str] = set()
        read_journal(run, self.remember)

    def remember(self, entry: Entry) -> None:
        """Take in one entry of the journal."""
        self.ledger.record(entry)
        if entry.get("kind") == "call":
            self._remember_call(entry)
        elif entry.get("kind") == "stopped early":
            self._forget_incomplete_replies(entry["model"])

    def key(self, question: Question) -> str:
        """What the question is filed under in this journal."""
        if question.key in self.attempts or not (question.model.options or self._service_tiers):
            return question.key
        options = question.parameters(question.model)
        spellings = older_folders.spellings_of_options(options, self._service_tiers)
        for key in map(question.key_with, spellings):
            if key in self.attempts:
                return key
        return question.key

    def replies(self, question: Question) -> list[Reply]:
        """The replies that count as the model's attempts, in order."""
        key = self.key(question)
        replies = self._replies.get(key, [])
        if not replies and question.retry_if_limit_raised:
            # Asking again would only cut them off again, so they count until the limit is raised.
            return self._cut_off_before_a_stop.get(key, [])
        return replies

    def recall(self, question: Question) -> Answer:
        """The journal's answer."""
        replies = self.replies(question)
        answer = first_answer(replies, question.parse)
        if answer.invalid and (question.follow(replies) or _has_more_room(question, replies[-1])):
            return Answer("unasked", None, answer.replies)
        return answer

    def _remember_call(self, entry: Entry) -> None:
        reply = Reply.of(entry)
        self.attempts[reply.question] += 1
        counted = int(amount(entry.get("input_tokens")) or 0)
        self.longest_prompt[reply.model] = max(counted, self.longest_prompt[reply.model])
        tier = entry.get("parameters", {}).get("service_tier")
        if tier:
            self._service_tiers.add(tier)
        if reply.finish == "error":
            return  # The provider failed, so this is no attempt of the model's.
        self._replies[reply.question].append(reply)
        if reply.whole:
            self.working_models.add(reply.model)
        else:
            self.incomplete_replies[reply.model] += 1

    def _forget_incomplete_replies(self, model: str) -> None:
        """The run stopped since no reply was whole. The settings were to blame, not the model."""
        del self.incomplete_replies[model]
        for key, replies in self._replies.items():
            if replies and all(reply.finish == "length" for reply in replies):
                self._cut_off_before_a_stop[key] += replies
            self._replies[key] = [reply for reply in replies if reply.whole or reply.model != model]


def _has_more_room(question: Question, last: Reply) -> bool:
    """Whether a reply was cut off under a lower token limit than the model now has."""
    if not (question.retry_if_limit_raised and last.finish == "length" and last.limit):
        return False
    model = question.model_behind(last)
    return (model.max_tokens or Listing(model).limit) > last.limit


def recorded(name: str) -> Path:
    """A temporary copy of a run folder with real replies of the very small SmolLM2-1.7B-Instruct.

    Parameters
    ----------
    name : str
        For `ipd.load`, the Axelrod probe under either prompt: "probe-own-payoffs" or
        "probe-default". For `ask`, the manual's "ultimatum" game, or the questions of notebooks 16
        to 19: "reading", "gifts", "reputation" or "mechanisms".
    """
    folders = {folder.name: folder for folder in sorted(shipped("data", "recorded").glob("*/"))}
    source = folders[checks.one_of("recording", name, folders)]
    copy = tempfile.mkdtemp(prefix="osdg-recorded-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    # Not its permissions, which an installer may have made read-only.
    for file in source.iterdir():
        shutil.copyfile(file, Path(copy, file.name))
    return Path(copy)


def reread(folder: Location) -> None:
    """Read a run folder's older replies as new ones are read, with all thinking set apart.

    Opening a folder warns if this would change anything. It sends nothing, and the next run asks
    for what is then missing. An Axelrod run's tables change when it is next played, and a
    finished hazard episode stays as it was scored.
    """
    with Writer(folder, {"game": read_run(folder).header["game"]}) as writer:
        writer.update(reread=True)


def warn_of_misreadings(run: Run, parse: Callable[[str], Any] = str) -> None:
    """Warn if `reread` would change what `parse` makes of some reply.

    Until then a reply keeps the reading that it had, since later prompts may be built on it.
    """
    changed = 0
    for call in run.entries("call"):
        if not call.get("span_is_assumed"):
            break  # Nor is that of any later call.
        with damage_check(run, f"The entry of {call.get('time')} in {JOURNAL}"):
            then = Reply.of(call)
            now = Reply.of(call | {"answer_span": None})
        if then.whole and then.answer != now.answer and parse(then.answer) != parse(now.answer):
            changed += 1
    if changed:
        warnings.warn(
            f"In {run.path}, the model's thinking was not told from its answer in "
            f"{plural(changed, 'reply', 'replies')}, so a draft may stand as an answer. The "
            f"results are as they were, and nothing is bought again. llm.reread({str(run.path)!r}) "
            "mends the reading, and the next run then asks for what is missing.",
            stacklevel=4,
        )
