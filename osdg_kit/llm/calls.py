"""Make one call to a model: under the caps, at the provider's pace, and into the journal."""

import asyncio
import math
import random
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from osdg_kit._core.journal import Entry
from osdg_kit._core.writer import Writer
from osdg_kit.llm.allowance import Allowance, Refusal
from osdg_kit.llm.background import loop
from osdg_kit.llm.costs import size
from osdg_kit.llm.failures import Failure, ProviderError
from osdg_kit.llm.gaps import (
    Gap,
    prompt_was_cut,
    unrelated,
)
from osdg_kit.llm.keys import public_address
from osdg_kit.llm.ledger import Cap
from osdg_kit.llm.model import Model, chosen_options, lineup
from osdg_kit.llm.pace import Pace
from osdg_kit.llm.provider import Provider, provider_of
from osdg_kit.llm.questions import Attempt, Question, Reply
from osdg_kit.llm.replay import Replay

FIRST_WAIT = 0.5
MAX_WAIT = 30.0
# Seconds of nothing but failures, or of a wait that the provider asks for, that end a run.
MAX_SILENCE = 300
# Under nine, which is three attempts at each stage of one hazard episode.
MAX_CONSECUTIVE_FAILURES = 8
TRIES = {"busy": 6, "broken": 4, "dead": 4, "timeout": 3}
# Fewer failing questions than this, with no others to ask, are left after about two minutes.
_MIN_OUTAGE = 3
_MAX_TRIES_ALONE = 10
_MAX_SPACING = 0.012
_MINUTE = 60.0


@dataclass
class Tries:
    """How often one call has failed, and since when."""

    count: int = 0
    since: float = 0.0


@dataclass
class Scheduler:
    """The calls to one model at one address."""

    concurrency: int
    slots: asyncio.Semaphore = field(init=False)
    pace: Pace = field(default_factory=Pace)
    start_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    in_flight: int = 0
    # The consecutive failures since the last whole reply, and how many earlier sessions had.
    consecutive_failures: list[Gap] = field(default_factory=list)
    earlier_failures: int = 0
    _began: float = field(default_factory=time.monotonic)
    _recent_replies: deque[float] = field(default_factory=deque)
    _last_start: float = 0.0
    _quickest: float | None = None
    _last_served: float | None = None
    # Since the last reply: when the first request failed, and how many questions have.
    _failing_since: float | None = None
    _failing_questions: int = 0

    def __post_init__(self) -> None:
        self.slots = asyncio.Semaphore(self.concurrency)

    @property
    def next_start(self) -> float:
        """When the next request may start.

        litellm works for milliseconds on each. Requests that start in a bunch come back in one,
        and wait for each other at both ends, so they are spread over the time that a reply takes.
        """
        spacing = min(_MAX_SPACING, (self._quickest or 0) / self.concurrency)
        return max(self.pace.next_start, self._last_start + spacing)

    def start(self) -> float:
        """Note a request, and return the time."""
        self._last_start = time.monotonic()
        self.pace.start(self._last_start)
        return self._last_start

    def served(self, started: float, *, whole: bool) -> None:
        """Note that the request which began at `started` brought a reply."""
        now = time.monotonic()
        self.pace.answered(self.in_flight)
        self.pace.rate = self._limited_rate(now)
        self._quickest = min(now - started, self._quickest or math.inf)
        self._last_served = max(started, self._last_served or 0)
        self._failing_since = None
        self._failing_questions = 0
        if whole:
            self.consecutive_failures.clear()

    def _limited_rate(self, now: float) -> float | None:
        """Count a reply. Returns the last minute's replies a second, if it had a refusal too."""
        self._recent_replies.append(now)
        while self._recent_replies[0] < now - _MINUTE:
            self._recent_replies.popleft()
        if self.pace.last_refusal < now - _MINUTE:
            return None
        return len(self._recent_replies) / min(now - self._began, _MINUTE)

    def wait_after(
        self, failure: Failure, tries: Tries, provider: Provider, *, model_works: bool
    ) -> float | None:
        """Seconds until another try after a temporary failure, or None to skip the question.

        `model_works` says whether the model has ever given a whole reply in this folder. If the
        failures no longer look temporary, this raises a `ProviderError`.
        """
        now = time.monotonic()
        asked_wait = failure.retry_after or 0.0
        if self._failing_since is None:
            self._failing_since = now
        is_hopeless = now - self._failing_since > MAX_SILENCE or asked_wait > MAX_SILENCE
        if failure.kind == "limit" and not is_hopeless:
            return asked_wait  # The pace does any other waiting.
        tries.count += 1
        if tries.count == 1:
            tries.since = now
            self._failing_questions += 1
        if tries.count >= self._tries_allowed(failure):
            if self._is_the_questions_fault(failure, tries, model_works):
                return None
            if failure.kind == "dead" or not model_works:
                is_hopeless = True
        if is_hopeless:
            raise ProviderError(provider.explain(failure))
        self.pace.hold_until(now + asked_wait)
        doubled = FIRST_WAIT * 2 ** min(tries.count - 1, 20)
        return min(MAX_WAIT, doubled) * random.uniform(1, 1.25)

    def _tries_allowed(self, failure: Failure) -> int:
        if failure.kind == "dead" and self._last_served is None:
            return 2  # An address that has never answered is more likely wrong than down.
        return TRIES.get(failure.kind, 1)

    def _is_the_questions_fault(self, failure: Failure, tries: Tries, model_works: bool) -> bool:
        """Whether a question that keeps failing is to blame, and not an outage."""
        if failure.kind == "broken":
            return True
        if failure.kind not in ("busy", "timeout"):
            return False
        if self._last_served is not None and self._last_served > tries.since:
            return True  # Other questions have been served meanwhile.
        few_are_left = self._failing_questions < _MIN_OUTAGE
        return model_works and few_are_left and tries.count >= _MAX_TRIES_ALONE

    def all_fails(self, *, model_works: bool) -> bool:
        """Whether the consecutive failures are too many, or too various, to be the questions'."""
        failures = self.consecutive_failures
        if model_works:
            latest = failures[-MAX_CONSECUTIVE_FAILURES:]
            return len(latest) == MAX_CONSECUTIVE_FAILURES and unrelated(latest)
        too_many = self.earlier_failures + len(failures) >= MAX_CONSECUTIVE_FAILURES
        return too_many or unrelated(failures)


T = TypeVar("T")

TICK = 0.02  # seconds between looks at a stop, or at a pace that may have changed
_RECENT_SECONDS = 2  # A pace that has not held a call back for so long is no longer a limit.


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Caller(Replay):
    """Calls to some models, under one cap, with every reply written to `folder`.

    Once it has stopped, it starts no more calls, but keeps the replies of those in flight.
    """

    def __init__(self, folder: Writer, models: Iterable[Model], cap: Cap) -> None:
        self.models = [member for model in models for member in lineup(model)]
        super().__init__(folder)
        self.allowance = Allowance(folder, self.ledger, cap)
        self.stopped: str | None = None
        self.failures = 0
        # By question, the failure after which it is being tried again.
        self.retrying: dict[str, Failure] = {}
        self.sending: set[asyncio.Task[Any]] = set()
        self.folder = folder
        self._replies_before = self.ledger.replies
        self._schedulers: dict[tuple[str, str | None], Scheduler] = {}
        self._providers: dict[Model, Provider] = {}
        self._preparing = asyncio.Lock()
        self._call_ended = asyncio.Event()
        self._error: Exception | None = None

    @property
    def calls(self) -> int:
        """The calls of this session that brought a reply."""
        return self.ledger.replies - self._replies_before

    @property
    def rate(self) -> float | None:
        """The calls a second that rate limits hold the session to, if they do."""
        recently = time.monotonic() - _RECENT_SECONDS
        total = 0.0
        for scheduler in list(self._schedulers.values()):
            if scheduler.pace.rate and scheduler.pace.next_start > recently:
                total += scheduler.pace.rate
        return total or None

    @property
    def waiting(self) -> bool:
        """Whether a provider's refusals hold the next call back."""
        return any(
            scheduler.pace.next_start > time.monotonic()
            for scheduler in list(self._schedulers.values())
        )

    def stop(self, reason: str = "Stopped.") -> None:
        """Start no more calls. Safe from any thread."""
        if self.stopped is None:
            self.stopped = reason
            loop().call_soon_threadsafe(self._call_ended.set)

    def has_refused(self, model: Model, option: str) -> bool:
        """Whether a model has turned down an option, so that its calls now go without it."""
        return model in self._providers and option in self._providers[model].refused

    def _scheduler(self, model: Model) -> Scheduler:
        place = (model.name, model.api_base)
        if place not in self._schedulers:
            scheduler = Scheduler(model.concurrency)
            self._schedulers[place] = scheduler
            if model.name not in self.working_models and model.fallback is None:
                # The table in the notebook opens a session for each stage.
                scheduler.earlier_failures = self.incomplete_replies[model.name]
        return self._schedulers[place]

    async def _call(
        self, question: Question, attempt: Attempt, scheduler: Scheduler
    ) -> Reply | Failure | None:
        """Make one call, and make it again for as long as its failures look temporary.

        Returns the reply, or a failure that skips the question, or None if the session stopped.
        """
        # Under a cap that is already reached, a run needs no key and no price.
        is_first_call = attempt.model not in self._providers
        if is_first_call and not await self._admit(self.allowance.refusal_of_any_call):
            return None
        provider = await self._provider(attempt.model)
        tries = Tries()
        wanted = question.parameters(attempt.model)
        # A provider may refuse the game's defaults, but never an option that the user chose.
        optional = question.defaults.keys() - chosen_options(attempt.model).keys()
        while True:
            refused = provider.refused
            sent = {name: wanted[name] for name in wanted if name not in refused & optional}
            fitted = attempt._replace(messages=provider.fitted(attempt.messages))
            outcome = await self._request(question, fitted, scheduler, provider, sent)
            self.retrying.pop(question.key, None)
            if not isinstance(outcome, Failure):
                return outcome
            provider.learn_from(outcome, optional)
            if outcome.blame == "question" and provider.refused != refused:
                continue  # Send it again without the part that was refused.
            if outcome.kind != "limit":
                self.failures += 1
            if outcome.blame == "question":
                return outcome
            if outcome.blame != "moment":
                raise provider.error(outcome)
            model_works = attempt.model.name in self.working_models
            wait = scheduler.wait_after(outcome, tries, provider, model_works=model_works)
            if wait is None:
                return outcome
            self.retrying[question.key] = outcome
            await self._back_off(wait, scheduler, give_way=tries.count >= TRIES["timeout"])

    async def _back_off(self, seconds: float, scheduler: Scheduler, *, give_way: bool) -> None:
        """Wait. Giving way to another question shows whether the trouble is this one's own."""
        until = time.monotonic() + seconds
        if give_way:
            scheduler.slots.release()
        await self._sleep_until(lambda: until)
        if give_way:
            await scheduler.slots.acquire()

    async def _sleep_until(self, moment: Callable[[], float]) -> None:
        while not self.stopped:
            wait = moment() - time.monotonic()
            if wait <= 0:
                return
            await asyncio.sleep(min(wait, TICK))

    async def _request(
        self,
        question: Question,
        attempt: Attempt,
        scheduler: Scheduler,
        provider: Provider,
        parameters: dict[str, Any],
    ) -> Reply | Failure | None:
        """Send one request, when the caps and the pace allow, and journal what it may have cost."""
        name = attempt.model.name
        key = self.key(question)
        prompt_bytes = size(attempt.messages)
        worst = provider.cost(prompt_bytes, provider.most_output)
        ticket = uuid.uuid4().hex
        # What the journal is to say if the request is never heard of again.
        request = {
            "ticket": ticket,
            "question": key,
            "model": name,
            "worst_cost": worst,
            "input_tokens": prompt_bytes,
            "output_tokens": provider.most_output,
        }
        async with scheduler.start_lock:
            await self._sleep_until(lambda: scheduler.next_start)
            # This comes last, so that a kill finds nothing reserved that was not sent.
            if not await self._admit(lambda: self.allowance.reserve(request)):
                return None
            started = scheduler.start()
        try:
            outcome = await self._send(scheduler, provider.send(attempt.messages, parameters))
            if isinstance(outcome, Failure):
                if outcome.kind == "limit":
                    scheduler.pace.turned_away(started, time.monotonic(), outcome.retry_after)
                if outcome.lost:
                    self._write("lost", **request)
                return outcome
            self._mark_how_it_ended(outcome, question, attempt, provider)
            fallback_for = None
            if attempt.fallback:
                fallback_for = question.model.name
            entry = self._write(
                "call",
                question=key,
                ticket=ticket,
                about=question.about,
                sample=question.sample,
                attempt=self.attempts[key] + 1,
                follow_up=attempt.follow_up,
                model=name,
                fallback_for=fallback_for,
                endpoint=public_address(provider.address),
                parameters=provider.as_recorded(parameters),
                messages=attempt.messages,
                worst_cost=worst,
                **outcome,
            )
        finally:
            self.allowance.settle(ticket)
            self._call_ended.set()
        reply = Reply.of(entry)
        if entry.get("prompt_cut"):
            return Failure("prompt cut", f"that it read {entry['input_tokens']:,} tokens")
        if reply.finish == "error":
            return Failure("broken", f"{reply.text[-200:]!r}, with the ending {entry['ending']}")
        scheduler.served(started, whole=reply.whole)
        return reply

    def _mark_how_it_ended(
        self, fields: Entry, question: Question, attempt: Attempt, provider: Provider
    ) -> None:
        """Note the two cases in which the provider's own word on a reply's ending is wrong."""
        most_counted = self.longest_prompt[attempt.model.name]
        is_cut_at_one_token = provider.limit == 1 and fields["finish"] == "length"
        if prompt_was_cut(attempt.messages, fields["input_tokens"], most_counted):
            # It is paid for, so it is kept. But a reply to part of a prompt is no answer.
            fields["finish"] = "error"
            fields["prompt_cut"] = True
        elif is_cut_at_one_token and fields["reply"].strip() in set(question.letters):
            fields["one_letter"] = True

    async def _send(self, scheduler: Scheduler, request: Coroutine[Any, Any, T]) -> T | Failure:
        call = asyncio.create_task(request)
        self.sending.add(call)
        scheduler.in_flight += 1
        await asyncio.wait([call])
        scheduler.in_flight -= 1
        self.sending.remove(call)
        if call.cancelled():
            return Failure("timeout", "It was dropped.", lost=True)
        return call.result()

    async def _admit(self, try_to_fit: Callable[[], Refusal | None]) -> bool:
        """Wait for room under the caps, and say whether there is any. With none, stop."""
        while not self.stopped:
            refusal = try_to_fit()
            if refusal is None:
                return True
            if not refusal.may_pass:
                self.stop(refusal.message)
            elif self.ledger.in_flight:
                self._call_ended.clear()
                await self._call_ended.wait()
            else:
                await asyncio.sleep(TICK)  # The calls in flight are another run's.
        return False

    async def _provider(self, model: Model) -> Provider:
        """Look up every model at the first call, so that any missing key is named before it."""
        async with self._preparing:
            if model not in self._providers:
                if self._error is not None:
                    raise self._error
                wanted = {*self.models, model} - self._providers.keys()
                found = await asyncio.to_thread(lambda: [provider_of(each) for each in wanted])
                for provider in found:
                    provider.require_key()
                    if provider.price is None:
                        provider.price = self._stored_price(provider.model)
                    if provider.price is not None:
                        self.allowance.learn_price(provider.model.name, provider.price)
                    for notice in provider.notices(budgeted=self.allowance.counts_dollars):
                        say(notice)
                unpriced = [provider.model.name for provider in found if provider.price is None]
                self.allowance.require_countable(unpriced)
                self._providers |= {provider.model: provider for provider in found}
        return self._providers[model]

    def _stored_price(self, model: Model) -> tuple[float, float] | None:
        stored = self.folder.header.get("prices", {}).get(model.name)
        return Model(model.name, price=stored).price  # This checks it.

    def _write(self, kind: str, **fields: Any) -> Entry:
        # Remembered first: the journal keeps a line that it cannot write, and raises.
        self.remember({"kind": kind, **fields})
        return self.folder.append(kind, **fields)
