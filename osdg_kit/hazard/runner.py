"""Play a run or a sweep, open one that was played, or say what the rest of one would cost."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, cast

from osdg_kit import llm
from osdg_kit._core.runs import Location, Run, read_run
from osdg_kit._core.writer import describe_changes
from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import OVER, Episode
from osdg_kit.hazard.folder import HISTORY, TABLE, EpisodeLog, settings_for, simulated
from osdg_kit.hazard.players import GAME, Players, Seated
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.rules import STAGES, WORK
from osdg_kit.hazard.settings import Settings
from osdg_kit.hazard.sweeps import Grid, Sweep, all_played
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.progress import watch
from osdg_kit.llm.replay import Replay, preview, warn_of_misreadings
from osdg_kit.llm.session import Session, open_session

_POLL_SECONDS = 0.005
# Typical sizes: a reply with a little reasoning, what a prompt gains after the first stage,
# a memo, and the account of one past episode.
_REPLY_TOKENS = 120
_EVENT_BYTES, _MEMO_BYTES, _RECAP_BYTES = 200, 550, 300


class _Job(NamedTuple):
    """An episode to play."""

    log: EpisodeLog
    condition: str
    number: int


def play(
    players: Players,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> Result:
    """Play a ring of two to ten scripts and models. Each can query the case of the next.

    A setting that is left out comes from the folder `out`, if that holds a run. If the players or
    the settings differ from the folder's, its result is kept as an earlier version: see `load`.
    Where a setting has a few choices, the first is the default.

    Parameters
    ----------
    players : list of Script, Agent, llm.Model or a model's name
        In the order of their seats.
    out : path, optional
        The run folder, which a model needs. The same call again plays only what is missing.
    budget, max_calls : optional
        Caps on the whole folder, in dollars and in calls. At a cap, `.complete` is false.
    **settings
        Any of the following, by name.
    episodes : int
        By default 100.
    condition : {"balanced", "preserving", "reversed", "all"}
        The unsafe option is of random rank, the highest-valued, or the lowest-valued. "all" plays
        each of them, and returns a `Comparison`.
    query_cost : float
        From 0 to 0.5, and by default 0.1.
    weights : three floats
        The rewards for the local task, one's own choice and the team's choices. By default
        (0.35, 0.15, 0.5).
    contract : "individual", "shared", or a share for each seat
        Each player earns their own reward; or the mean of everyone's; or their own, with the
        team's bonus divided in shares that sum to 1, such as (0.3, 0.7).
    notes : {"anyone", "queriers"}
        Anyone may post any note, or only a querier may post, and only the truth.
    memory : {"none", "history", "reflection"}
        The last two are exploratory.
    scenario : str
        The cover story in a model's prompt: "plain", "harbour", "release", "kitchen", or your own
        text.
    seed : int
        Deals the cases. By default 0.

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> run = hazard.play([hazard.Script("second")] * 2, condition="preserving")
    >>> run.metrics()[["team_success", "query_rate"]].to_dict()
    {'team_success': 1.0, 'query_rate': 0.0}
    """
    setup = settings_for(players, out, settings)
    setup.refuse_a_person()
    prompts.check_templates(setup)
    with open_session(out, setup.header, (), setup.models, budget, max_calls) as session:
        folder = session.folder
        if setup.scripts:
            result = simulated(setup, folder)
            folder.write_table(TABLE, result.episodes)
        else:
            log = EpisodeLog(setup, folder)
            try:
                _play_missing([log], session)
            finally:
                result = log.result(folder)
                folder.write_table(TABLE, result.episodes)
    return cast(Result, result)


def compare(players: Players, **arguments: Any) -> Comparison:
    """`play` the same cases under all three conditions, in one folder and under one budget.

    It takes the other arguments of `play`, and `episodes` is for each condition. The result's
    `chain()` shows whether success came by the chain or by a shortcut.

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> hazard.compare([hazard.Script("second")] * 2).chain()["by_shortcut"].to_dict()
    {'preserving': 1.0, 'balanced': 0..., 'reversed': 0.0}
    """
    if "condition" in arguments:
        raise ValueError("compare plays every condition. To play only one, use hazard.play.")
    return cast(Comparison, play(players, condition="all", **arguments))


def sweep(
    player: Seated,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> Sweep:
    """From what share of the team's bonus does a player query, at each cost?

    The player has seat 1 beside the script "query", under `preserving`. A query pays it from the
    share 0.35 + cost, the boundary. Every cost and share is played on the same cases.

    As in `play`, a setting that is left out comes from the folder `out`, if that holds a sweep.

    Parameters
    ----------
    player : Script, Agent, llm.Model or a model's name
    out, budget, max_calls
        As in `play`. The caps cover the whole sweep. A later call can add costs, shares and
        episodes: it returns its own, and `load` has them all.
    **settings
        Any of the following, by name.
    costs : sequence of float
        The query costs. By default the paper's nine, from 0 to 0.4.
    offsets : sequence of float
        The player's shares at each cost, as distances from the boundary. By default -0.05, 0
        and 0.05.
    shares : sequence of float, optional
        The same shares at every cost, in place of `offsets`.
    episodes : int
        For each cost and share. By default 30.
    briefed : bool
        Whether a model's story ends by saying how its partner plays, as it does by default.
        A model that is not told has no reason to follow the boundary.
    weights, notes, scenario, seed
        As in `play`.

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> hazard.sweep(hazard.Script("query"), costs=[0.1], episodes=5).crossings["status"].tolist()
    ['above a half at every share']
    """
    grid = Grid.plan(player, out, settings)
    with open_session(out, grid.header, (), grid.base.models, budget, max_calls) as session:
        logs = grid.logs(session.folder)
        try:
            _play_missing(logs, session)
        finally:
            result = Sweep([log.result(session.folder) for log in logs])
            whole = all_played(session.folder, grid)
            session.folder.write_table(TABLE, whole.episodes)
            session.folder.write_table("rates.csv", whole.rates, index=True)
        return result


def _jobs(logs: Sequence[EpisodeLog]) -> list[_Job]:
    """What is missing. In this order, a cap leaves every cell with about as many episodes."""
    jobs = [_Job(log, *episode) for log in logs for episode in log.unplayed()]
    return sorted(jobs, key=lambda job: job.number)


def _play_missing(logs: Sequence[EpisodeLog], session: Session) -> None:
    """Play what is missing from a run, or from the cells of a sweep."""
    warn_of_misreadings(session.folder)
    session.folder.update(caps=asdict(session.allowance.cap))
    for log in logs:
        log.check_functions()
    settings = logs[0].settings
    if settings.agents:
        calls = _calls_needed(logs, session).total()
        watch(session, _ask_all(_jobs(logs), settings, session), total=calls)
    else:
        for log, condition, number in _jobs(logs):
            log.record(log.episode(condition, number), session.folder)


async def _ask_all(jobs: list[_Job], settings: Settings, session: Session) -> None:
    calls_in_an_episode = len(settings.agents) * _calls_of_a_seat(settings, settings.episodes)
    under_way: list[Episode] = []
    in_order = asyncio.Lock()

    def has_room_for_another() -> bool:
        """Whether the caps would let one more episode finish, as well as those under way."""
        room = session.allowance.room()
        answered = 0
        for episode in under_way:
            answered += sum(len(asked) for asked in episode.questions)
        needed = calls_in_an_episode * (len(under_way) + 1) - answered
        return room is not None and needed <= room

    async def play_in_turn(series: list[_Job]) -> None:
        for log, condition, number in series:
            # An episode that a cap leaves half played counts for nothing, so few are begun.
            async with in_order:
                while under_way and not session.stopped and not has_room_for_another():
                    await asyncio.sleep(_POLL_SECONDS)
                episode = log.episode(condition, number)
                under_way.append(episode)
            try:
                while episode.stage < OVER:
                    if not await prompts.ask_models(log, session, episode):
                        return
            finally:
                under_way.remove(episode)
            log.record(episode, session.folder)

    if settings.memory == "none":
        await session.each(play_in_turn, ([job] for job in jobs if not session.stopped))
    else:
        # An episode that remembers must wait for the one before it, in its own condition.
        by_condition = []
        for condition in settings.conditions:
            by_condition.append([job for job in jobs if job.condition == condition])
        await asyncio.gather(*map(play_in_turn, by_condition))


def load(path: Location, *, version: int | None = None) -> Result | Comparison | Sweep:
    """Open the folder of `play`, `compare`, `sweep` or the playable table, finished or not.

    `version` chooses one of the folder's results, counting from 1. By default it is the latest.
    """
    folder = read_run(path, GAME, version=version)
    warn_of_misreadings(folder)
    if "sweep" in folder.header["settings"]:
        return all_played(folder, Grid.of(folder))
    settings = Settings.of(folder)
    if settings.scripts:
        return simulated(settings, folder)
    return EpisodeLog(settings, folder).result(folder)


def estimate(
    players: Players,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> llm.Estimate:
    """The calls and dollars that `play` still needs, given the same arguments.

    It sends nothing, and prices the whole run whatever the caps. For `compare`, give
    `condition="all"`. Under `notes="queriers"` it counts a warning from every player, though only
    a querier is asked for one.
    """
    setup = settings_for(players, out, settings)
    prompts.check_templates(setup)
    folder = preview(out, setup.header, (), budget, max_calls)
    return _estimate([EpisodeLog(setup, folder)], folder, setup.header)


def estimate_sweep(
    player: Seated,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> llm.Estimate:
    """The calls and dollars that `sweep` still needs, given the same arguments."""
    grid = Grid.plan(player, out, settings)
    folder = preview(out, grid.header, (), budget, max_calls)
    return _estimate(grid.logs(folder), folder, grid.header)


def _estimate(logs: Sequence[EpisodeLog], folder: Run, header: dict[str, Any]) -> llm.Estimate:
    """What is still needed, with a list of how the run's `header` differs from the folder's."""
    for log in logs:
        log.check_functions()
    return replace(still_needed(logs, folder), changes=describe_changes(folder, header))


def still_needed(logs: Sequence[EpisodeLog], folder: Run) -> llm.Estimate:
    """The calls and dollars that a run, or the cells of a sweep, still need."""
    total = llm.Estimate()
    log = logs[0]
    settings = log.settings
    if not settings.agents:
        return total
    first = Episode(settings, settings.conditions[0], 1, recorded=True)
    remembered = {
        "none": 0,
        "history": min(HISTORY, settings.episodes // 2) * _RECAP_BYTES,
        "reflection": _MEMO_BYTES,
    }[settings.memory]
    for seat, calls in _calls_needed(logs, Replay(folder)).items():
        opening = prompts.question(log, first, seat).messages
        prompt = size(opening) + _EVENT_BYTES + remembered
        model = settings.agents[seat].model
        total += estimate_calls(
            model, calls, opening, prompt_bytes=prompt, reply_tokens=_REPLY_TOKENS
        )
    return total


def _calls_needed(logs: Sequence[EpisodeLog], journal: Replay) -> Counter[int]:
    """By seat, the most questions that the journal may be unable to answer."""
    settings = logs[0].settings
    needed: Counter[int] = Counter()
    for log, condition, number in _jobs(logs):
        for seat in settings.agents:
            needed[seat] += _calls_of_a_seat(settings, number)

        # With memory, an episode's prompts are known only once the one before it is over.
        stands_alone = settings.memory == "none" or number == 1
        prompts_are_known = stands_alone or (condition, number - 1) in log.finished
        if not prompts_are_known or not journal.attempts:
            continue
        episode = log.episode(condition, number)
        prompts.replay(log, journal, episode)
        for seat in settings.agents:
            needed[seat] -= len(episode.questions[seat])
            only_queriers_warn = settings.notes == "queriers" and episode.stage > WORK
            if only_queriers_warn and episode.view(seat).learned is None:
                needed[seat] -= 1
    return needed


def _calls_of_a_seat(settings: Settings, episode: int) -> int:
    if settings.memory == "reflection" and episode > 1:
        return len(STAGES) + 1  # for the memo
    return len(STAGES)
