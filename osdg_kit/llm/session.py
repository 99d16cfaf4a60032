"""Ask questions through a run folder's journal: what it holds is never asked again."""

import asyncio
import concurrent.futures
import contextlib
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from tqdm import tqdm

from osdg_kit._core.errors import interruption
from osdg_kit._core.runs import Location
from osdg_kit._core.text import plural
from osdg_kit._core.writer import Writer
from osdg_kit.llm.background import in_background, loop
from osdg_kit.llm.calls import TICK, Caller, Scheduler, say
from osdg_kit.llm.costs import dollars
from osdg_kit.llm.failures import Failure, ProviderError
from osdg_kit.llm.gaps import (
    VAGUE,
    Gap,
    bad_reply,
    describe_cause,
    describe_gaps,
    unrelated,
)
from osdg_kit.llm.ledger import Cap
from osdg_kit.llm.model import Model
from osdg_kit.llm.questions import Answer, Attempt, Question, Reply

T = TypeVar("T")
Item = TypeVar("Item")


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
    if models and in_background():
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
        with contextlib.closing(session.allowance) as allowance:
            if models:
                allowance.open()
            _record_prices(session)
            yield session


def _record_prices(session: "Session") -> None:
    """Keep the prices that the user gave, so that a run that forgets one is still capped."""
    prices = dict(session.folder.header.get("prices", {}))
    for model in session.models:
        if model.price is not None:
            prices[model.name] = list(model.price)
            # It counts for earlier calls too, even if this run turns out to need no new ones.
            session.allowance.learn_price(model.name, model.price)
    if prices != session.folder.header.get("prices", {}):
        session.folder.update(prices=prices)


class Session(Caller):
    """Questions to some models, under one budget, with every reply written to `folder`.

    When the session stops (a cap, an interrupt, a provider's error, `stop`), the calls in flight
    are kept and every other `ask` returns "unasked" at once, so a game runs to its end on what it
    has. A stopped session stays stopped: to go on, open another.
    """

    def __init__(self, folder: Writer, models: Iterable[Model], cap: Cap) -> None:
        super().__init__(folder, models, cap)
        # The calls that the game expects to have made when it ends, if it can tell.
        self.expected: int | None = None
        self._answers: dict[str, Answer] = {}
        self._asking: dict[str, asyncio.Task[Answer]] = {}
        self._gaps: list[Gap] = []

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

        slots = {(model.name, model.api_base): model.concurrency for model in self.models}
        # With twice as many workers as slots, one is always ready when a slot comes free.
        workers = max(1, 2 * sum(slots.values()))
        await asyncio.gather(*(worker() for _ in range(workers)))
        return [results[index] for index in range(len(results))]

    def submit(self, game: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        """Start a game in the background. The future raises the provider's error, if any."""
        return asyncio.run_coroutine_threadsafe(self._play(game), loop())

    def notes(self) -> list[str]:
        """What the user should know about this session: gaps, dropped options, why it stopped."""
        notes = []
        for provider in self._providers.values():
            notes += [note for note in provider.notes() if note not in notes]
        if self._gaps:
            notes += describe_gaps(self._gaps)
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
        is_providers_fault = not self.attempts or unrelated(self._gaps)
        if self._gaps and not self.calls and is_providers_fault:
            raise ProviderError(describe_cause("No question was served", self._gaps))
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
            scheduler = self._scheduler(model)
            # The slot is kept for the follow-ups, so that they do not join the back of the queue.
            async with scheduler.slots:
                while attempt.model is model:
                    outcome = await self._attempt(question, attempt, scheduler)
                    if isinstance(outcome, Answer):
                        return outcome
                    attempt = outcome

    async def _attempt(
        self, question: Question, attempt: Attempt, scheduler: Scheduler
    ) -> Answer | Attempt:
        """Make one attempt. Returns how the question came out, or else the next attempt."""
        outcome = await self._call(question, attempt, scheduler)
        if outcome is None:
            return Answer("unasked")
        provider = self._providers[attempt.model]
        if isinstance(outcome, Failure):
            answer = Answer("failed")
            following = None
            if outcome.blame == "question":
                following = question.fallback(attempt)
            gap = Gap(outcome.kind, provider.explain(outcome), question.subjects)
        else:
            answer = self.recall(question)
            if answer.ok:
                return answer
            self.failures += 1
            following = question.follow(self.replies(question))
            gap = bad_reply(outcome, question, provider.limit)
        # A malformed reply shows that the model works, and a refusal that goes on to the
        # fallback is expected. Anything else may be the first sign that no call will succeed.
        goes_to_fallback = following is not None and following.model is not attempt.model
        is_expected = goes_to_fallback and gap.kind not in VAGUE
        if gap.kind != "malformed" and not is_expected:
            paid = isinstance(outcome, Reply)
            await self._stop_if_all_fails(gap, scheduler, attempt.model, paid=paid)
        if following is None and not self.stopped:
            self._gaps.append(gap)
        return following or answer

    async def _stop_if_all_fails(
        self, gap: Gap, scheduler: Scheduler, model: Model, *, paid: bool
    ) -> None:
        scheduler.consecutive_failures.append(gap)
        # Failures come back sooner than replies, so those in flight are heard first.
        while (
            scheduler.all_fails(model_works=model.name in self.working_models) and not self.stopped
        ):
            if scheduler.in_flight:
                await asyncio.sleep(TICK)
                continue
            message = describe_cause(
                "Stopped early, as no call brings a whole reply", scheduler.consecutive_failures
            )
            if not paid or model.name in self.working_models:
                raise ProviderError(message)
            self.stop(message)
            self._write("stopped early", model=model.name)


def watch(session: Session, playing: Coroutine[Any, Any, T], *, total: int | None = None) -> T:
    """Play a game to its end, under a bar out of `total` calls.

    One interrupt stops new calls, and a second drops those in flight.
    """
    session.expected = total  # before the game starts, since it may know better
    game = session.submit(playing)
    bar = None
    has_said_why_it_waits = False
    interrupts = 0
    while interrupts < 2 and not game.done():
        try:
            # Short waits, since Windows delivers no interrupt during one.
            concurrent.futures.wait([game], timeout=0.1)
            if session.calls or session.sending or session.waiting:
                if bar is None:
                    bar = _new_bar(session.expected)
                _redraw(bar, session)
            if session.stopped and session.sending and not has_said_why_it_waits:
                has_said_why_it_waits = True
                _say_why_it_waits(len(session.sending), interrupts)
        except KeyboardInterrupt:
            interrupts += 1
            session.stop("Interrupted.")
    if not game.done():
        loop().call_soon_threadsafe(lambda: [call.cancel() for call in session.sending])
        concurrent.futures.wait([game], timeout=5)
        game.cancel()
    if bar is not None:
        bar.close()
    if interrupts:
        raise interruption(
            f"Interrupted, with {plural(session.ledger.replies, 'reply', 'replies')} kept. "
            "Run this again to go on from here."
        )
    result = game.result()
    for note in session.notes():
        say(note)
    return result


def _say_why_it_waits(calls: int, interrupts: int) -> None:
    how_often = "twice"
    if interrupts:
        how_often = "again"
    say(f"\nKeeping {plural(calls, 'call')} in flight. Interrupt {how_often} to drop them.")


def _new_bar(total: int | None) -> Any:
    seconds_between_lines = 10.0  # in a log file
    if "ipykernel" in sys.modules or sys.stderr.isatty():
        seconds_between_lines = 0.1
    # It is text even in a notebook, since a widget would be lost when the notebook is reopened.
    layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} calls [{elapsed}{postfix}]"
    return tqdm(total=total, mininterval=seconds_between_lines, miniters=0, bar_format=layout)


def _redraw(bar: Any, session: Session) -> None:
    calls = session.calls
    limited_rate = session.rate
    facts = [f"{session.failures:,} failed", dollars(session.ledger.cost)]
    if limited_rate:
        facts.append(f"slowed to the provider's limit, {60 * limited_rate:,.0f} a minute")
    elif session.waiting:
        facts.append("waiting for the provider's limit")
    if session.expected is not None:
        bar.total = max(session.expected, calls)  # Follow-ups come on top of what was expected.
        seconds_so_far = bar.format_dict["elapsed"] or 1
        rate = limited_rate or calls / seconds_so_far
        if calls < bar.total and rate:
            facts.append(f"{tqdm.format_interval((bar.total - calls) / rate)} left")
    # A log file gets a line only now and then, but this news at once.
    line = ", ".join(facts)
    is_news = any(word in line and word not in str(bar.postfix) for word in ("slowed", "waiting"))
    bar.set_postfix_str(line, refresh=is_news)
    bar.update(calls - bar.n)
