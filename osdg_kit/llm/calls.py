"""Make one call to a model: under the caps, at the provider's pace, and into the journal."""

import asyncio
import math
import random
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from osdg_kit._core.errors import UserError
from osdg_kit._core.journal import Entry
from osdg_kit._core.text import say
from osdg_kit._core.writer import Writer
from osdg_kit.llm.allowance import Allowance, Refusal
from osdg_kit.llm.costs import UNBOUNDED_REASONING, import_litellm, size
from osdg_kit.llm.keys import public_address
from osdg_kit.llm.ledger import Cap
from osdg_kit.llm.model import Model, chosen_options, with_fallback
from osdg_kit.llm.pace import Pace
from osdg_kit.llm.provider import FunctionProvider, Provider
from osdg_kit.llm.questions import Attempt, Messages, Question, Reply, answer_span
from osdg_kit.llm.replay import Replay
from osdg_kit.llm.responses import Failure, ProviderError

TICK = 0.02  # seconds between looks at a stop, a cap or a pace that may have changed
FIRST_WAIT = 0.5
MAX_WAIT = 30.0
# Seconds of nothing but failures, or of a wait that the provider asks for, that end a run.
MAX_SILENCE = 300
_TRIES = {"busy": 6, "broken": 4, "dead": 4, "timeout": 3}
_TRIES_BEFORE_GIVING_WAY = 3
# Fewer failing questions than this, with no others to ask, are left after about two minutes.
_MIN_OUTAGE = 3
_MAX_TRIES_ALONE = 10
_MAX_SPACING = 0.012
_MIN_CONTEXT = 400  # words: every model can read so many
_CONTEXT_UNIT = 1024  # The usual sizes of a context, in tokens, are multiples of this.
_TOKENISER_MARGIN = 1.05  # Tokenisers differ by about this much on English prose.


@dataclass
class Tries:
    """How often one call has failed, and since when."""

    count: int = 0
    since: float = 0.0
    # Whether another call had been served between this one's first failure and its latest try.
    others_were_served: bool = False


class Scheduler:
    """What the calls to one model at one address share, and how long a failure is waited out."""

    def __init__(self, concurrency: int) -> None:
        self.concurrency = concurrency
        self.slots = asyncio.Semaphore(concurrency)
        self.pace = Pace()
        self.start_lock = asyncio.Lock()
        self.in_flight: set[asyncio.Task[Any]] = set()
        self._last_start = 0.0
        self._quickest: float | None = None
        self._last_served: float | None = None
        # Since the last reply: when the first request failed, and how many questions have.
        self._failing_since: float | None = None
        self._failing_questions = 0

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

    def served(self, started: float) -> None:
        """Note that the request which began at `started` brought a reply."""
        self.pace.answered(len(self.in_flight))
        self._quickest = min(time.monotonic() - started, self._quickest or math.inf)
        self._last_served = max(started, self._last_served or 0)
        self._failing_since = None
        self._failing_questions = 0

    def has_served_since(self, moment: float) -> bool:
        return self._last_served is not None and self._last_served > moment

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
        return _TRIES.get(failure.kind, 1)

    def _is_the_questions_fault(self, failure: Failure, tries: Tries, model_works: bool) -> bool:
        """Whether a question that keeps failing is to blame, and not an outage."""
        if failure.kind == "broken":
            return True
        if failure.kind not in ("busy", "timeout"):
            return False
        if tries.others_were_served:
            return True
        few_are_left = self._failing_questions < _MIN_OUTAGE
        return model_works and few_are_left and tries.count >= _MAX_TRIES_ALONE


class Caller(Replay):
    """Calls to some models, under one cap, with every reply written to `folder`.

    Once it has stopped, it starts no more calls, but keeps the replies of those in flight.
    """

    def __init__(self, folder: Writer, models: Iterable[Model], cap: Cap) -> None:
        super().__init__(folder)
        self.folder = folder
        self.models = [member for model in models for member in with_fallback(model)]
        self.allowance = Allowance(folder, self.ledger, cap)
        self.stopped: str | None = None
        # This session's calls that brought a reply, and those that brought no answer.
        self.calls = 0
        self.failures = 0
        # By question, the failure after which it is being tried again.
        self.retrying: dict[str, Failure] = {}
        self.providers: dict[Model, Provider] = {}
        self.schedulers = {
            (model.name, model.api_base): Scheduler(model.concurrency) for model in self.models
        }
        self._preparing = asyncio.Lock()
        self._error: Exception | None = None

    @property
    def sending(self) -> list[asyncio.Task[Any]]:
        """The requests in flight."""
        return [call for each in self.schedulers.values() for call in list(each.in_flight)]

    def stop(self, reason: str = "Stopped.") -> None:
        """Start no more calls. Safe from any thread."""
        self.stopped = self.stopped or reason

    def _scheduler(self, model: Model) -> Scheduler:
        return self.schedulers[model.name, model.api_base]

    async def _call(self, question: Question, attempt: Attempt) -> Reply | Failure | None:
        """Make one call, and make it again for as long as its failures look temporary.

        Returns the reply, or a failure that skips the question, or None if the session stopped.
        """
        if not self.providers:
            # Under a cap that is already reached, a run needs no key and no price.
            if not await self._admit(self.allowance.refusal_of_any_call):
                return None
            await self._look_up_the_models()
        provider = self.providers[attempt.model]
        scheduler = self._scheduler(attempt.model)
        tries = Tries()
        wanted = question.parameters(attempt.model)
        # A provider may refuse the game's defaults, but never an option that the user chose.
        optional = question.defaults.keys() - chosen_options(attempt.model).keys()
        while True:
            refused_before = provider.refused  # A frozen set, which `learn_from` replaces.
            sent = {name: wanted[name] for name in wanted if name not in refused_before & optional}
            fitted = attempt._replace(messages=provider.fitted(attempt.messages))
            # This is noted before the try, since an outage may end while the try is in flight.
            tries.others_were_served = scheduler.has_served_since(tries.since)
            outcome = await self._request(question, fitted, sent)
            self.retrying.pop(question.key, None)
            if not isinstance(outcome, Failure):
                return outcome
            provider.learn_from(outcome, optional)
            if outcome.blame == "question" and provider.refused != refused_before:
                continue  # Send it again without the part that was refused.
            if outcome.kind != "limit":
                self.failures += 1
            if outcome.blame == "question":
                return outcome
            if outcome.blame == "ours":
                raise UserError(provider.explain(outcome))
            if outcome.blame != "temporary":
                raise ProviderError(provider.explain(outcome))
            model_works = attempt.model.name in self.working_models
            wait = scheduler.wait_after(outcome, tries, provider, model_works=model_works)
            if wait is None:
                return outcome
            self.retrying[question.key] = outcome
            await self._back_off(wait, scheduler, give_way=tries.count >= _TRIES_BEFORE_GIVING_WAY)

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
        self, question: Question, attempt: Attempt, parameters: dict[str, Any]
    ) -> Reply | Failure | None:
        """Send one request, when the caps and the pace allow, and journal what it may have cost."""
        provider = self.providers[attempt.model]
        scheduler = self._scheduler(attempt.model)
        prompt_bytes = size(attempt.messages)
        # What the journal is to say if the request is never heard of again.
        request: Entry = {
            "ticket": uuid.uuid4().hex,
            "question": self.key(question),
            "model": attempt.model.name,
            "worst_cost": provider.cost(prompt_bytes, provider.most_output),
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
            sending = asyncio.create_task(provider.send(attempt.messages, parameters))
            scheduler.in_flight.add(sending)
            await asyncio.wait([sending])
            scheduler.in_flight.remove(sending)
            outcome: Entry | Failure = Failure("timeout", "It was dropped.", lost=True)
            if not sending.cancelled():
                outcome = sending.result()
            if isinstance(outcome, Failure):
                if outcome.kind == "limit":
                    scheduler.pace.turned_away(started, time.monotonic(), outcome.retry_after)
                if outcome.lost:
                    self._write("lost", **request)
                return outcome
            outcome["parameters"] = provider.as_recorded(parameters)
            outcome["seconds"] = round(time.monotonic() - started, 3)
            entry = self._write_call(question, attempt, request | outcome)
        finally:
            self.allowance.settle(request["ticket"])

        reply = Reply.of(entry)
        if entry.get("prompt_cut"):
            return Failure("prompt cut", f"that it read {entry['input_tokens']:,} tokens")
        if reply.finish == "error":
            return Failure("broken", f"{reply.text[-200:]!r}, with the ending {entry['ending']}")
        scheduler.served(started)
        return reply

    def _write_call(self, question: Question, attempt: Attempt, fields: Entry) -> Entry:
        provider = self.providers[attempt.model]
        # In these two cases, the provider's own word on how the reply ended is wrong.
        is_cut_at_one_token = provider.limit == 1 and fields["finish"] == "length"
        most_counted = self.longest_prompt[attempt.model.name]
        if _prompt_was_cut(attempt.messages, fields["input_tokens"], most_counted):
            # It is paid for, so it is kept. But a reply to part of a prompt is no answer.
            fields["finish"] = "error"
            fields["prompt_cut"] = True
        elif is_cut_at_one_token and fields["reply"].strip() in set(question.letters):
            fields["one_letter"] = True
        fields["fallback_for"] = None
        if attempt.fallback:
            fields["fallback_for"] = question.model.name
        self.calls += 1
        return self._write(
            "call",
            about=question.about,
            sample=question.sample,
            attempt=self.attempts[fields["question"]] + 1,
            follow_up=attempt.follow_up,
            endpoint=public_address(provider.address),
            messages=attempt.messages,
            answer_span=answer_span(fields["reply"]),
            **fields,
        )

    def _write(self, kind: str, **fields: Any) -> Entry:
        # Remembered first: the journal keeps a line that it cannot write, and raises.
        self.remember({"kind": kind, **fields})
        return self.folder.append(kind, **fields)

    async def _admit(self, try_to_fit: Callable[[], Refusal | None]) -> bool:
        """Wait for room under the caps, and say whether there is any. With none, stop."""
        while not self.stopped:
            refusal = try_to_fit()
            if refusal is None:
                return True
            if not refusal.may_pass:
                self.stop(refusal.message)
            await asyncio.sleep(TICK)
        return False

    async def _look_up_the_models(self) -> None:
        """Do it for all before the first call, so that any missing key or price is named then."""
        async with self._preparing:
            if self._error is not None:
                raise self._error
            if self.providers:
                return
            found = await asyncio.to_thread(lambda: list(map(_provider_of, set(self.models))))
            stored_prices = self.folder.header.get("prices", {})
            for provider in found:
                name = provider.model.name
                provider.require_key()
                if provider.price is None:
                    provider.price = Model(name, price=stored_prices.get(name)).price  # checked
                if provider.price is not None:
                    self.allowance.learn_price(name, provider.price)
                if provider.unbounded and self.allowance.counts_dollars:
                    say(
                        f"{name} can reason past its token limit, so no budget is certain. "
                        f"{UNBOUNDED_REASONING:,} more tokens are set aside for each call. For a "
                        "hard cap, set a spending limit with the provider."
                    )
            unpriced = {provider.model.name for provider in found if provider.price is None}
            self.allowance.require_countable(unpriced)
            self.providers = {provider.model: provider for provider in found}


def _provider_of(model: Model) -> Provider:
    if model.function is not None:
        return FunctionProvider(model)
    return Provider(model)


def _prompt_was_cut(messages: Messages, counted: int | None, most_counted: int) -> bool:
    """Whether a server that counted `counted` tokens read only a part of these messages.

    `most_counted` is the most that it has counted in any earlier prompt.
    """
    if not counted:
        return False
    text = "\n".join(message["content"] for message in messages)
    # Every tokeniser makes about a token of each word, or more.
    words = len(text.split())
    if words >= _MIN_CONTEXT and counted < 0.9 * words:
        return True
    # A smaller cut shows as a count that stops at a round number, the size of the context.
    if counted % _CONTEXT_UNIT != 0 or counted < most_counted:
        return False
    return counted * _TOKENISER_MARGIN < import_litellm().token_counter(text=text)
