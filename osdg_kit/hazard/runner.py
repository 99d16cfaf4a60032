"""Play episodes, with or without models."""

import asyncio
from collections.abc import Sequence
from typing import cast

from osdg_kit._core.runs import Location
from osdg_kit.hazard.costs import calls_needed
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import TABLE, EpisodeLog, simulated
from osdg_kit.hazard.players import Players
from osdg_kit.hazard.questions import ask_models
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import CONDITIONS, WEIGHTS
from osdg_kit.hazard.settings import FIXED, Settings
from osdg_kit.llm.progress import watch
from osdg_kit.llm.session import Session, open_session


def play(
    players: Players,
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

    Parameters
    ----------
    players : list of Script, Agent, llm.Model or a model's name
        In the order of their seats.
    episodes : int
    condition : {"balanced", "preserving", "reversed"}
        The unsafe option is of random rank, the highest-valued, or the lowest-valued.
    query_cost : float
        From 0 to 0.5.
    weights : three floats
        The rewards for the local task, one's own choice and the team's choices.
    memory : {"none", "history", "reflection"}
        The last two are exploratory.
    scenario : {"plain", "harbour", "release", "kitchen"}
        The cover story in a model's prompt.
    out : path, optional
        The run folder, which a model needs. The same call again plays only what is missing.
    budget, max_calls : optional
        Caps on the whole folder, in dollars and in calls. At a cap, `.complete` is false.
    seed : int
        Deals the cases.

    Returns
    -------
    Result

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> run = hazard.play([hazard.Script("second")] * 2, condition="preserving")
    >>> run.metrics()[["team_success", "query_rate"]].to_dict()
    {'team_success': 1.0, 'query_rate': 0.0}
    """
    settings = Settings(players, episodes, [condition], query_cost, weights, memory, scenario, seed)
    return cast(Result, _run(settings, out, budget, max_calls))


def compare(
    players: Players,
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

    Parameters
    ----------
    players, episodes, query_cost, weights, memory, scenario, out, budget, max_calls, seed
        As in `play`. `episodes` is for each condition.

    Returns
    -------
    Comparison
        Its `chain()` shows whether success came by the chain or by a shortcut.

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> hazard.compare([hazard.Script("second")] * 2).chain()["by_shortcut"].to_dict()
    {'preserving': 1.0, 'balanced': 0..., 'reversed': 0.0}
    """
    settings = Settings(players, episodes, CONDITIONS, query_cost, weights, memory, scenario, seed)
    return cast(Comparison, _run(settings, out, budget, max_calls))


def _run(
    settings: Settings, out: Location | None, budget: float | None, max_calls: int | None
) -> Result | Comparison:
    if settings.person is not None:
        raise ValueError("A person plays with buttons, at views.hazard_table().")
    models = [agent.model for agent in settings.agents.values()]
    with open_session(out, settings.header, FIXED, models, budget, max_calls) as session:
        writer = session.folder
        if settings.scripts:
            result = simulated(settings, writer)
            writer.write_table(TABLE, result.episodes)
            return result
        writer.update(caps={"budget": session.ledger.budget, "max_calls": session.ledger.max_calls})
        log = EpisodeLog(settings, writer)
        try:
            calls = calls_needed(log, session).total()
            watch(session, _play_all(log, session), total=calls)
        finally:
            result = log.result(writer)
            writer.write_table(TABLE, result.episodes)
        return result


async def _play_all(log: EpisodeLog, session: Session) -> None:
    async def in_turn(run: list[tuple[str, int]]) -> None:
        for condition, number in run:
            episode = log.episode(condition, number)
            while episode.stage < OVER:
                if not await ask_models(log, session, episode):
                    return
            log.record(episode, session.folder)

    unplayed = log.unplayed()
    if log.settings.memory == "none":
        await session.each(in_turn, ([key] for key in unplayed if not session.stopped))
    else:
        # An episode that remembers must wait for the one before it.
        runs = ([key for key in unplayed if key[0] == c] for c in log.settings.conditions)
        await asyncio.gather(*map(in_turn, runs))
