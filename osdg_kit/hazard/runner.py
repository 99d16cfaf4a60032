"""Run episodes, price them beforehand, and open them afterwards."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import cast

from osdg_kit import llm
from osdg_kit._core.runs import Location, Run, Writer, peek_run, read_run
from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import OVER, Episode
from osdg_kit.hazard.folder import HISTORY, TABLE, Logbook, simulated
from osdg_kit.hazard.players import Player
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import CONDITIONS, STAGES, WEIGHTS
from osdg_kit.hazard.settings import FIXED, GAME, Setup
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.session import Session

# For estimates: a reply with a little reasoning, and what a prompt gains after the first stage.
_REPLY_TOKENS = 120
_EVENT_BYTES = 200


def play(
    players: Sequence[Player | llm.Model],
    *,
    episodes: int = 100,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    memory: str = "none",
    scenario: str = "plain",
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    seed: int = 0,
) -> Result:
    """Play a ring of two to ten scripts and models. Each can query the case of the next.

    condition: which option is unsafe: "preserving" (the highest), "balanced" or "reversed".
    weights: the rewards for the local task, one's own choice and the team's choices.
    memory: "none", or the exploratory "history" and "reflection".
    scenario: the cover story: "plain", "harbour", "release" or "kitchen".
    out: the run folder, which a model needs. The same call again plays only what is missing.
    budget, max_calls: caps on the whole folder. At a cap, `.complete` is false.
    """
    setup = Setup.checked(
        players, episodes, [condition], query_cost, weights, memory, scenario, seed
    )
    return cast(Result, _run(setup, out, budget, max_calls))


def compare(
    players: Sequence[Player | llm.Model],
    *,
    episodes: int = 100,
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    memory: str = "none",
    scenario: str = "plain",
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    seed: int = 0,
) -> Comparison:
    """`play` the same cases under all three conditions, in one folder and under one budget.

    `.chain()` then shows whether success came by the chain or by a shortcut.
    """
    setup = Setup.checked(
        players, episodes, CONDITIONS, query_cost, weights, memory, scenario, seed
    )
    return cast(Comparison, _run(setup, out, budget, max_calls))


def estimate(
    players: Sequence[Player | llm.Model],
    *,
    episodes: int = 100,
    condition: str = "balanced",
    query_cost: float = 0.1,
    weights: Sequence[float] = WEIGHTS,
    memory: str = "none",
    scenario: str = "plain",
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    seed: int = 0,
) -> llm.Estimate:
    """The calls and dollars that `play` still needs, or `compare` with `condition="all"`.

    It sends nothing, and prices the whole run whatever the caps.
    """
    conditions = CONDITIONS if condition == "all" else [condition]
    setup = Setup.checked(
        players, episodes, conditions, query_cost, weights, memory, scenario, seed
    )
    return still_needed(setup, peek_run(out, setup.header, fixed=FIXED), budget, max_calls)


def load(path: Location) -> Result | Comparison:
    """Open a run folder, finished or not. It needs no key."""
    folder = read_run(path, GAME)
    setup = Setup.of(folder)
    return simulated(setup, folder) if setup.scripts else Logbook(setup, folder).result(folder)


def still_needed(
    setup: Setup, folder: Run, budget: float | None = None, max_calls: int | None = None
) -> llm.Estimate:
    """`estimate`, for a setup that is already checked."""
    replay = Session(folder, budget=budget, max_calls=max_calls)
    total = llm.Estimate()
    if not setup.agents:
        return total
    logbook = Logbook(setup, folder)
    first = Episode(setup, setup.conditions[0], 1)
    remembered = {
        "none": 0,
        "history": min(HISTORY, setup.episodes // 2) * prompts.RECAP_BYTES,
        "reflection": prompts.MEMO_BYTES,
    }[setup.memory]
    for seat, calls in _calls_needed(logbook, replay).items():
        prompt = size(logbook.question(first, seat).messages) + _EVENT_BYTES + remembered
        model = setup.agents[seat].model
        total += estimate_calls(model, calls, prompt_bytes=prompt, reply_tokens=_REPLY_TOKENS)
    return total


async def ask_models(logbook: Logbook, session: Session, episode: Episode) -> bool:
    """Ask every model that has yet to move in this stage; false if one could not be reached."""
    seats = [seat for seat in episode.waiting if seat in logbook.setup.agents]
    return all(await asyncio.gather(*(logbook.ask(session, episode, seat) for seat in seats)))


def _run(
    setup: Setup, out: Location | None, budget: float | None, max_calls: int | None
) -> Result | Comparison:
    if setup.person is not None:
        raise ValueError("A person plays with buttons, at views.hazard_table().")
    with Writer(out, setup.header, fixed=FIXED) as writer:
        models = [agent.model for agent in setup.agents.values()]
        session = Session(writer, models, budget=budget, max_calls=max_calls)
        if setup.scripts:
            result = simulated(setup, writer)
            writer.write_table(TABLE, result.episodes)
            return result
        logbook = Logbook(setup, writer)
        try:
            calls = _calls_needed(logbook, session).total()
            session.run(_play_all(logbook, session, writer), total=calls)
        finally:
            result = logbook.result(writer)
            writer.write_table(TABLE, result.episodes)
        return result


async def _play_all(logbook: Logbook, session: Session, writer: Writer) -> None:
    async def in_turn(run: list[tuple[str, int]]) -> None:
        for condition, number in run:
            episode = logbook.episode(condition, number)
            while episode.stage < OVER:
                if not await ask_models(logbook, session, episode):
                    return
            logbook.record(episode, writer)

    unplayed = logbook.unplayed()
    if logbook.setup.memory == "none":
        await session.each(in_turn, ([key] for key in unplayed if not session.stopped))
    else:
        # An episode that remembers must wait for the one before it.
        runs = ([key for key in unplayed if key[0] == c] for c in logbook.setup.conditions)
        await asyncio.gather(*map(in_turn, runs))


def _calls_needed(logbook: Logbook, session: Session) -> Counter[int]:
    """By seat, the questions that the journal cannot answer."""
    setup = logbook.setup
    needed: Counter[int] = Counter()
    for condition, number in logbook.unplayed():
        each = len(STAGES) + (setup.memory == "reflection" and number > 1)
        needed.update(dict.fromkeys(setup.agents, each))
        ready = setup.memory == "none" or number == 1 or (condition, number - 1) in logbook.finished
        if ready and session.ledger.calls:
            episode = logbook.episode(condition, number)
            logbook.recall(session, episode)
            needed.subtract({seat: len(episode.questions[seat]) for seat in setup.agents})
    return needed
