"""Ask questions through a run folder's journal: what it holds is never asked again."""

import asyncio
import concurrent.futures
import contextlib
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from osdg_kit._core.runs import JOURNAL, Run, Writer
from osdg_kit._core.text import plural
from osdg_kit.llm.background import Progress, loop
from osdg_kit.llm.costs import size
from osdg_kit.llm.failures import TRIES, Failure, ProviderError
from osdg_kit.llm.keys import public_address, public_options
from osdg_kit.llm.ledger import Ledger
from osdg_kit.llm.model import Model, chosen_options, lineup
from osdg_kit.llm.provider import Provider
from osdg_kit.llm.questions import Answer, Attempt, Question, Reply

T = TypeVar("T")
Item = TypeVar("Item")

FIRST_WAIT = 0.5
LONGEST_WAIT = 300
# Seconds that a stopped session waits for the calls in flight, which are already paid for.
GRACE = 10
FAILURES_IN_A_ROW = 3


@dataclass
class _Lane:
    """What the calls to one model at one address share."""

    slots: asyncio.Semaphore
    not_before: float = 0.0
    alive: bool = False
    failures_in_a_row: int = 0
    dropped: set[str] = field(default_factory=set)


class Session:
    """Questions to some models, under one budget. Over a `Run` that is no `Writer` it replays.

    When the session stops (a cap, an interrupt, a provider's error, `stop`), every `ask` returns
    "unasked" at once, so a game runs to its end on what it has. A stopped session stays stopped:
    to go on, make another over the same writer.
    """

    def __init__(
        self,
        folder: Run,
        models: Iterable[Model] = (),
        *,
        budget: float | None = None,
        max_calls: int | None = None,
    ) -> None:
        self.ledger = Ledger(budget, max_calls)
        self.stopped: str | None = None
        self.failures = 0
        self._writer = folder if isinstance(folder, Writer) else None
        self._models = [member for model in models for member in lineup(model)]
        if self._writer and self._models and folder.path is None:
            raise ValueError("A model's replies are paid for: give out, a folder to keep them in.")
        self._replies: dict[str, list[Reply]] = defaultdict(list)
        self._heard_from: set[str] = set()
        for entry in folder.entries("call"):
            try:
                self._remember(entry)
            except (KeyError, TypeError) as error:
                raise ValueError(f"A call in {JOURNAL} in {folder.path} lacks {error}.") from None
        self._calls_before = self.ledger.calls
        self._answers: dict[str, Answer] = {}
        self._asking: dict[str, asyncio.Task[Answer]] = {}
        self._sending: set[asyncio.Task[Any]] = set()
        self._lanes: dict[tuple[str, str | None], _Lane] = {}
        self._providers: dict[Model, Provider] = {}
        self._preparing = asyncio.Lock()
        self._landed = asyncio.Event()
        self._halted = asyncio.Event()
        self._error: Exception | None = None
        self._notes: dict[str, None] = {}

    def recall(self, question: Question) -> Answer:
        """The journal's answer. It sends nothing."""
        return question.answer(self._replies.get(question.key, ()))

    async def ask(self, question: Question) -> Answer:
        """The journal's answer, or else the model's. Identical questions share one answer."""
        key = question.key
        if key in self._answers:
            return self._answers[key]
        if key not in self._asking:
            known = self.recall(question)
            if known.ok or (known.invalid and question.final) or self._writer is None:
                self._answers[key] = known
                return known
            if self.stopped:
                return known
            self._asking[key] = asyncio.create_task(self._pursue(question))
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

        slots = {(model.name, model.api_base): model.concurrency for model in self._models}
        await asyncio.gather(*(worker() for _ in range(2 * sum(slots.values()) or 1)))
        return [results[index] for index in range(len(results))]

    def submit(self, game: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        """Start a game in the background. The future raises the provider's error, if any."""
        return asyncio.run_coroutine_threadsafe(self._play(game), loop())

    def run(self, game: Coroutine[Any, Any, T], *, total: int | None = None) -> T:
        """Play a game to its end, with a progress bar out of `total` calls."""
        progress = Progress(total)
        future = self.submit(game)
        try:
            self._watch(future, progress)
        except KeyboardInterrupt:
            self.stop("Interrupted.")
            if waiting := len(self._sending):
                _say(
                    f"\nKeeping {plural(waiting, 'call')} in flight. Interrupt again to drop them."
                )
            try:
                self._watch(future, progress)
            except KeyboardInterrupt:
                loop().call_soon_threadsafe(self._abandon)
                concurrent.futures.wait([future], timeout=1)
                future.cancel()
            raise
        finally:
            progress.close()
        result = future.result()
        for note in self.notes():
            _say(note)
        return result

    def stop(self, reason: str = "Stopped.") -> None:
        """Start no more calls. Safe from any thread."""
        if self.stopped is None:
            self.stopped = reason
            loop().call_soon_threadsafe(self._halt)

    def notes(self) -> list[str]:
        """What the user should know about this session: gaps, dropped options, a cap."""
        notes = list(self._notes)
        gaps = Counter(a.status for a in list(self._answers.values()) if a.status in _GAPS)
        if gaps and self.ledger.calls + self.failures > self._calls_before:
            causes = ", ".join(f"{number:,} {_GAPS[status]}" for status, number in gaps.items())
            notes.append(f"{plural(gaps.total(), 'question')} got no answer: {causes}.")
        return [*notes, self.stopped] if self.stopped else notes

    def _watch(self, future: concurrent.futures.Future[Any], progress: Progress) -> None:
        while True:
            # Short waits, since Windows delivers no interrupt during one.
            done = concurrent.futures.wait([future], timeout=0.1).done
            calls = self.ledger.calls - self._calls_before
            if calls or self._sending:
                progress.show(calls, self.failures, self.ledger.cost)
            if done:
                return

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
        return result

    def _halt(self) -> None:
        self._halted.set()
        self._landed.set()
        loop().call_later(GRACE, self._abandon)

    def _abandon(self) -> None:
        for call in self._sending:
            call.cancel()

    async def _pursue(self, question: Question) -> Answer:
        try:
            answer = await self._attempts(question)
        except Exception as error:
            self._error = self._error or error
            self.stop(str(error))
            answer = self.recall(question)
        finally:
            del self._asking[question.key]
        self._answers[question.key] = answer
        return answer

    async def _attempts(self, question: Question) -> Answer:
        replies = self._replies[question.key]
        attempt: Attempt | None = (question.follow(replies) if replies else None) or (
            question.opening()
        )
        while attempt is not None:
            model = attempt.model
            lane = self._lanes.setdefault(
                (model.name, model.api_base), _Lane(asyncio.Semaphore(model.concurrency))
            )
            # The slot is kept for the follow-ups, so that they do not join the back of the queue.
            async with lane.slots:
                while attempt is not None and attempt.model is model:
                    if not await self._call(question, attempt, lane):
                        return Answer("unasked" if self.stopped else "failed", None, tuple(replies))
                    answer = question.answer(replies)
                    self.failures += not answer.ok
                    attempt = None if answer.ok else question.follow(replies)
        return answer

    async def _call(self, question: Question, attempt: Attempt, lane: _Lane) -> bool:
        """Get one reply into the journal, if the caps and the provider allow."""
        if not await self._admit(0.0):  # a cap on calls needs no key and no price
            return False
        provider = await self._provider(attempt.model)
        worst = provider.cost(size(attempt.messages), provider.limit) or 0.0
        if not await self._admit(worst):
            return False
        self.ledger.in_flight.append(worst)
        try:
            return await self._persist(question, attempt, lane, provider)
        finally:
            self.ledger.in_flight.remove(worst)
            self._landed.set()

    async def _admit(self, worst: float) -> bool:
        while not self.stopped and (refusal := self.ledger.refusal(worst)):
            if self.ledger.in_flight:
                # Those calls will cost less than is set aside for them, or fail.
                self._landed.clear()
                await self._landed.wait()
            else:
                self.stop(refusal)
        return not self.stopped

    async def _provider(self, model: Model) -> Provider:
        """Look up every model at the first call, so that any missing key is named before it."""
        async with self._preparing:
            if model not in self._providers:
                if self._error is not None:
                    raise self._error
                wanted = {*self._models, model} - self._providers.keys()
                found = await asyncio.to_thread(lambda: [Provider(each) for each in wanted])
                for provider in found:
                    provider.require_key()
                self.ledger.learn_prices(found)
                self._providers |= {provider.model: provider for provider in found}
        return self._providers[model]

    async def _persist(
        self, question: Question, attempt: Attempt, lane: _Lane, provider: Provider
    ) -> bool:
        """Send one call, and again after each passing failure."""
        wanted = question.parameters(attempt.model)
        optional = question.defaults.keys() - chosen_options(attempt.model).keys()
        tries, own_turn = 0, 0.0
        while True:
            while not self.stopped and (wait := max(lane.not_before, own_turn) - time.time()) > 0:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._halted.wait(), wait)
            sent = {name: wanted[name] for name in wanted if name not in lane.dropped & optional}
            outcome = await self._send(provider, attempt, sent)
            if outcome is None:
                return False
            if not isinstance(outcome, Failure):
                lane.alive, lane.failures_in_a_row = True, 0
                self._journal(question, attempt, provider, sent, outcome)
                return True
            refused = {name for name in optional & sent.keys() if name in outcome.detail}
            if outcome.kind == "request" and refused:
                lane.dropped |= refused
                note = f"{attempt.model.name} refuses {', '.join(refused)}, so its default is used."
                self._notes[note] = None
                continue
            self.failures += 1
            tries += 1
            wait = outcome.retry_after or 0.0
            # An address that has never answered is more likely wrong than down for a moment.
            allowed = 2 if outcome.kind == "dead" and not lane.alive else TRIES.get(outcome.kind, 1)
            if tries >= allowed or wait > LONGEST_WAIT:
                self._give_up(outcome, lane, provider)
                return False
            # Retry-After speaks for the account, so every call to this model waits.
            lane.not_before = max(lane.not_before, time.time() + wait)
            own_turn = time.time() + FIRST_WAIT * 2 ** (tries - 1) * random.uniform(1, 1.25)

    async def _send(
        self, provider: Provider, attempt: Attempt, parameters: dict[str, Any]
    ) -> dict[str, Any] | Failure | None:
        if self.stopped:
            return None
        call = asyncio.create_task(provider.send(attempt.messages, parameters))
        self._sending.add(call)
        await asyncio.wait([call])
        self._sending.remove(call)
        return None if call.cancelled() else call.result()

    def _give_up(self, failure: Failure, lane: _Lane, provider: Provider) -> None:
        """Leave one question unanswered if the trouble may be its own, or else end the run."""
        lane.failures_in_a_row += 1
        message = provider.explain(failure)
        if (
            failure.kind not in ("busy", "timeout", "length", "request")
            or provider.model.name not in self._heard_from
            or lane.failures_in_a_row >= FAILURES_IN_A_ROW
        ):
            raise ProviderError(message)
        if len(self._notes) < 3:
            self._notes[message] = None

    def _journal(
        self,
        question: Question,
        attempt: Attempt,
        provider: Provider,
        parameters: dict[str, Any],
        reply: dict[str, Any],
    ) -> None:
        assert self._writer is not None
        entry = self._writer.append(
            "call",
            question=question.key,
            about=question.about,
            sample=question.sample,
            attempt=len(self._replies[question.key]) + 1,
            follow_up=attempt.follow_up,
            model=attempt.model.name,
            fallback_for=question.model.name if attempt.fallback else None,
            endpoint=public_address(provider.address),
            parameters={**public_options(parameters), "max_tokens": provider.limit},
            messages=attempt.messages,
            **reply,
        )
        self._remember(entry)

    def _remember(self, entry: dict[str, Any]) -> None:
        self._replies[entry["question"]].append(Reply.of(entry))
        self._heard_from.add(entry["model"])
        self.ledger.record(entry)


_GAPS = {"malformed": "malformed", "refused": "refused", "failed": "failed at the provider"}


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
