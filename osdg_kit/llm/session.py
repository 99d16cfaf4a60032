"""Ask questions through a run folder's journal: what it holds is never asked again."""

import asyncio
import concurrent.futures
import contextlib
import functools
import os
import textwrap
import threading
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from osdg_kit._core.runs import Location
from osdg_kit._core.text import listing, plural
from osdg_kit._core.writer import Writer
from osdg_kit.llm.calls import TICK, Caller
from osdg_kit.llm.ledger import Cap
from osdg_kit.llm.model import Model
from osdg_kit.llm.questions import Answer, Attempt, Question, Reply
from osdg_kit.llm.responses import Failure, ProviderError

T = TypeVar("T")
Item = TypeVar("Item")

# Under nine, which is three attempts at each stage of one hazard episode.
MAX_CONSECUTIVE_FAILURES = 8
# Failures that may be one question's, or may be every question's.
_VAGUE = ("request", "forbidden", "token rate", "system role")
_LABELS = {
    "length": "cut off",
    "refusal": "refused",
    "malformed": "malformed",
    "blocked": "blocked",
    "too long": "too long",
    "prompt cut": "read only in part",
    "broken": "broken off",
}
_THREAD = "osdg-calls"
_starting = threading.Lock()


class Miss(NamedTuple):
    """An attempt that brought no answer. `kind` is a reply's fault, or a key of `CAUSES`."""

    kind: str
    explanation: str
    subjects: tuple[str, ...]


@contextlib.contextmanager
def open_session(
    out: Location | None,
    header: Mapping[str, Any],
    fixed: Iterable[str],
    models: Iterable[Model],
    budget: float | None = None,
    max_calls: int | None = None,
) -> Iterator["Session"]:
    """A session over the run folder `out`, which is made or resumed, and locked meanwhile.

    `header` and `fixed` are as for `Writer`. With no model, `out` may be None.
    """
    models = list(models)
    cap = Cap(budget, max_calls)
    if out is None and models:
        raise ValueError("A model's replies are paid for: give out, a folder to keep them in.")
    if models and threading.current_thread().name == _THREAD:
        raise ValueError(
            "A parser or a player's function cannot ask a model, since it runs among the calls. "
            "Make that a step of its own, on the table that this run returns."
        )
    functions = {model.name: model.function for model in models}
    for model in models:
        if model.function != functions[model.name]:
            raise ValueError(
                f"Two different models are called {model.name!r}, and would share their replies. "
                "Give each function a name of its own."
            )
    with Writer(out, header, fixed=fixed) as folder:
        session = Session(folder, models, cap)
        if not models:
            yield session
            return
        with session.allowance.opened():
            # The folder keeps the user's prices, so that a run that forgets one is still capped.
            given = {model.name: model.price for model in session.models if model.price}
            for name, price in given.items():
                session.allowance.learn_price(name, price)
            if given:
                folder.update(prices=folder.header.get("prices", {}) | given)
            yield session


class Session(Caller):
    """Questions to some models, under one budget, with every reply written to `folder`.

    When the session stops (a cap, an interrupt, a provider's error, `stop`), the calls in flight
    are kept and every other `ask` returns "unasked" at once, so a game runs to its end on what it
    has. A stopped session stays stopped: to go on, open another.
    """

    def __init__(self, folder: Writer, models: Iterable[Model], cap: Cap) -> None:
        super().__init__(folder, models, cap)
        # The calls that the game expects to have made when it ends.
        self.expected = 0
        self._answers: dict[str, Answer] = {}
        self._asking: dict[str, asyncio.Task[Answer]] = {}
        self._misses: list[Miss] = []
        # By model, what has failed since its last whole reply.
        self._consecutive_failures: dict[str, list[Miss]] = defaultdict(list)
        # The hazard table opens a session for each stage, so earlier sessions' count too.
        self._earlier_failures = self.incomplete_replies.copy()

    async def ask(self, question: Question) -> Answer:
        """The journal's answer, or else the model's. Identical questions share one answer."""
        key = question.key
        if key in self._answers:
            return self._answers[key]
        if key not in self._asking:
            known = self.recall(question)
            if known.ok or (known.invalid and question.final):
                self._answers[key] = known
                return known
            if self.stopped:
                return known
            self._asking[key] = asyncio.create_task(self._find_answer(question))
        return await asyncio.shield(self._asking[key])

    async def each(self, work: Callable[[Item], Awaitable[T]], items: Iterable[Item]) -> list[T]:
        """`work` on every item, in order, with just enough under way to fill every model's slots.

        Items that were started finish before many others start, so a cap leaves few half done.
        """
        results: dict[int, T] = {}
        queue = enumerate(items)

        async def worker() -> None:
            for index, item in queue:
                results[index] = await work(item)

        slots = sum(scheduler.concurrency for scheduler in self.schedulers.values())
        # With twice as many workers as slots, one is always ready when a slot comes free.
        workers = max(1, 2 * slots)
        await asyncio.gather(*(worker() for _ in range(workers)))
        return [results[index] for index in range(len(results))]

    def drop_calls_in_flight(self) -> None:
        """Give up on the requests that have been sent. Safe from any thread."""

        def cancel() -> None:
            for call in self.sending:
                call.cancel()

        _loop().call_soon_threadsafe(cancel)

    def submit(self, game: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        """Start a game in the background. The future raises the provider's error, if any."""
        return asyncio.run_coroutine_threadsafe(self._play(game), _loop())

    def notes(self) -> list[str]:
        """What to tell the user: unanswered questions, dropped options, and why it stopped."""
        notes = []
        for provider in self.providers.values():
            notes += [note for note in provider.notes() if note not in notes]
        if self._misses:
            notes += _describe_misses(self._misses)
        if self.stopped:
            notes.append(self.stopped)
        return notes

    async def _play(self, game: Coroutine[Any, Any, T]) -> T:
        try:
            result = await game
        except BaseException:
            self.stop()
            raise
        finally:
            if self.stopped and self._asking:
                await asyncio.wait(self._asking.values())
        if self._error is not None:
            raise self._error
        # In a folder that has replies, a few questions may fail every time through their own text.
        is_providers_fault = not self.attempts or _unrelated(self._misses)
        if self._misses and not self.calls and is_providers_fault:
            raise ProviderError(_describe_cause("No question was served", self._misses))
        return result

    async def _find_answer(self, question: Question) -> Answer:
        try:
            answer = await self._attempts(question)
        except Exception as error:
            self._error = self._error or error
            self.stop(str(error))
            answer = Answer("unasked")
        finally:
            del self._asking[question.key]
        self._answers[question.key] = answer
        return answer

    async def _attempts(self, question: Question) -> Answer:
        replies = self.replies(question)
        attempt = question.opening()
        if replies:
            # An earlier run may have stopped part of the way through its attempts.
            attempt = question.follow(replies) or attempt
        while True:
            model = attempt.model
            # The slot is kept for the follow-ups, so that they do not join the back of the queue.
            async with self._scheduler(model).slots:
                while attempt.model is model:
                    outcome = await self._attempt(question, attempt)
                    if isinstance(outcome, Answer):
                        return outcome
                    attempt = outcome

    async def _attempt(self, question: Question, attempt: Attempt) -> Answer | Attempt:
        """Make one attempt. Returns how the question came out, or else the next attempt."""
        outcome = await self._call(question, attempt)
        if outcome is None:
            return Answer("unasked")
        provider = self.providers[attempt.model]
        if isinstance(outcome, Failure):
            answer = Answer("failed")
            following = None
            if outcome.blame == "question":
                following = question.fallback(attempt)
            miss = Miss(outcome.kind, provider.explain(outcome), question.subjects)
        else:
            if outcome.whole:
                self._consecutive_failures[attempt.model.name].clear()
            answer = self.recall(question)
            if answer.ok:
                return answer
            self.failures += 1
            following = question.follow(self.replies(question))
            miss = _bad_reply(outcome, question, provider.limit)
        # A malformed reply shows that the model works, and a refusal that goes on to the
        # fallback is expected. Anything else may be the first sign that no call will succeed.
        goes_to_fallback = following is not None and following.model is not attempt.model
        is_expected = goes_to_fallback and miss.kind not in _VAGUE
        if miss.kind != "malformed" and not is_expected:
            self._consecutive_failures[attempt.model.name].append(miss)
            await self._stop_if_all_fails(attempt.model, got_a_reply=isinstance(outcome, Reply))
        if following is None and not self.stopped:
            self._misses.append(miss)
        return following or answer

    async def _stop_if_all_fails(self, model: Model, *, got_a_reply: bool) -> None:
        """End the run if every call is failing, before it wastes any more.

        If a model has replied but never in full, a setting such as its token limit is to blame. The
        run then stops, and the journal notes that those replies are not to count as attempts. In
        any other case the provider is to blame, which is an error.
        """
        while self._all_fails(model) and not self.stopped:
            # Failures come back sooner than replies, so those in flight are heard first.
            if self._scheduler(model).in_flight:
                await asyncio.sleep(TICK)
                continue
            failures = self._consecutive_failures[model.name]
            message = _describe_cause("Stopped early, as no call brings a whole reply", failures)
            if not got_a_reply or model.name in self.working_models:
                raise ProviderError(message)
            self.stop(message)
            self._write("stopped early", model=model.name)

    def _all_fails(self, model: Model) -> bool:
        """Whether the consecutive failures are too many, or too various, to be the questions'."""
        failures = self._consecutive_failures[model.name]
        if model.name in self.working_models:
            latest = failures[-MAX_CONSECUTIVE_FAILURES:]
            return len(latest) == MAX_CONSECUTIVE_FAILURES and _unrelated(latest)
        count = len(failures)
        if model.fallback is None:
            count += self._earlier_failures[model.name]
        return count >= MAX_CONSECUTIVE_FAILURES or _unrelated(failures)


def _loop() -> asyncio.AbstractEventLoop:
    """The one event loop for all calls. litellm's cached clients belong to it, so it never ends.

    A notebook already runs a loop in its main thread, so this one runs in another. Both in a
    terminal and in a notebook, an interrupt then reaches the waiting thread.
    """
    with _starting:
        return _loop_of(os.getpid())  # A forked child inherits the loop without its thread.


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def keep_running() -> None:
        while True:
            # A user's function may raise these. Its task keeps them, for whoever waits on it.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=keep_running, name=_THREAD, daemon=True).start()
    return loop


def _bad_reply(reply: Reply, question: Question, limit: int) -> Miss:
    """What is wrong with a reply that holds no answer, and what to do about it."""
    kind = str(reply.finish)
    if reply.whole:
        kind = "malformed"
    said = reply.text
    model = question.model_behind(reply)
    if kind == "length":
        advice = f"its replies are cut off. Raise max_tokens ({limit:,}), or lower reasoning_effort"
        if question.final and not question.retry_if_limit_raised:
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
    return Miss(kind, f"{reply.model}: {advice}.\nIt replied: {quoted!r}", question.subjects)


def _unrelated(misses: Sequence[Miss]) -> bool:
    """Whether these are several failures of no stated cause, with no entry or player in common."""
    vague = [set(miss.subjects) for miss in misses if miss.kind in _VAGUE]
    return len(vague) > 1 and not set.intersection(*vague)


def _describe_misses(misses: Sequence[Miss]) -> list[str]:
    """A count by cause, and then for each cause whom it struck and what to do."""
    groups = defaultdict(list)
    for miss in misses:
        groups[_LABELS.get(miss.kind, "failed at the provider")].append(miss)
    causes = ", ".join(f"{len(group):,} {label}" for label, group in groups.items())
    lines = [f"{plural(len(misses), 'question')} got no answer: {causes}."]
    return lines + [_describe_cause(label.capitalize(), group) for label, group in groups.items()]


def _describe_cause(heading: str, misses: Sequence[Miss]) -> str:
    """One cause, with the entries or players that most of its misses involve."""
    counts = Counter(subject for miss in misses for subject in set(miss.subjects))
    highest = max(counts.values(), default=0)
    culprits = []
    for subject, count in counts.items():
        if count > highest / 2:
            culprits.append(f"{subject} ({count:,})")
    if culprits:
        heading += f", for {listing(sorted(culprits), 4)}"
    return f"{heading}.\n{misses[-1].explanation}"
