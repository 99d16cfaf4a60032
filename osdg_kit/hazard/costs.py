"""What a run would still cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from osdg_kit import llm
from osdg_kit._core.runs import Location, Run
from osdg_kit._core.versions import describe_changes
from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import Episode
from osdg_kit.hazard.folder import HISTORY, EpisodeLog, settings_for
from osdg_kit.hazard.players import Players, Seated
from osdg_kit.hazard.rules import CONDITIONS, STAGES, WORK, Contract
from osdg_kit.hazard.sweeps import Grid, sweep_settings
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.replay import Replay, preview

# Typical sizes: a reply with a little reasoning, what a prompt gains after the first stage,
# a memo, and the account of one past episode.
_REPLY_TOKENS = 120
_EVENT_BYTES, _MEMO_BYTES, _RECAP_BYTES = 200, 550, 300


def estimate(
    players: Players,
    *,
    episodes: int | None = None,
    condition: str | None = None,
    query_cost: float | None = None,
    weights: Sequence[float] | None = None,
    contract: Contract | None = None,
    notes: str | None = None,
    memory: str | None = None,
    scenario: str | None = None,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    seed: int | None = None,
) -> llm.Estimate:
    """The calls and dollars that `play` still needs, or `compare` with `condition="all"`.

    It sends nothing, and prices the whole run whatever the caps.

    Parameters
    ----------
    players, episodes, query_cost, weights, contract, notes, memory, scenario
        As in `play`. Under `notes="queriers"` it counts a warning that only a querier is asked for.
    out, budget, max_calls, seed
        As in `play`.
    condition : str
        As in `play`, or "all".

    Returns
    -------
    llm.Estimate
    """
    conditions: Sequence[str] | None = None
    if condition == "all":
        conditions = CONDITIONS
    elif condition is not None:
        conditions = [condition]
    settings = settings_for(
        players,
        out,
        episodes=episodes,
        conditions=conditions,
        query_cost=query_cost,
        weights=weights,
        contract=contract,
        notes=notes,
        memory=memory,
        scenario=scenario,
        seed=seed,
    )
    prompts.check_templates(settings)
    folder = preview(out, settings.header, (), budget, max_calls)
    log = EpisodeLog(settings, folder)
    log.check_functions()
    return replace(still_needed([log], folder), changes=describe_changes(folder, settings.header))


def estimate_sweep(
    player: Seated,
    *,
    costs: Sequence[float] | None = None,
    offsets: Sequence[float] | None = None,
    shares: Sequence[float] | None = None,
    episodes: int | None = None,
    weights: Sequence[float] | None = None,
    notes: str | None = None,
    scenario: str | None = None,
    briefed: bool | None = None,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    seed: int | None = None,
) -> llm.Estimate:
    """The calls and dollars that `sweep` still needs. It sends nothing, and ignores the caps.

    Parameters
    ----------
    player, costs, offsets, shares, episodes, weights, notes, scenario, briefed
        As in `sweep`.
    out, budget, max_calls, seed
        Likewise.

    Returns
    -------
    llm.Estimate
    """
    base = sweep_settings(player, episodes, weights, notes, scenario, briefed, seed, out)
    grid = Grid.plan(base, costs, offsets, shares, out)
    folder = preview(out, grid.header, (), budget, max_calls)
    needed = still_needed(grid.logs(folder), folder)
    return replace(needed, changes=describe_changes(folder, grid.header))


def still_needed(logs: Sequence[EpisodeLog], folder: Run) -> llm.Estimate:
    """`estimate`, for a run or for the cells of a sweep, whose settings are already checked."""
    total, log = llm.Estimate(), logs[0]
    settings = log.settings
    if not settings.agents:
        return total
    first = Episode(settings, settings.conditions[0], 1, recorded=True)
    remembered = {
        "none": 0,
        "history": min(HISTORY, settings.episodes // 2) * _RECAP_BYTES,
        "reflection": _MEMO_BYTES,
    }[settings.memory]
    for seat, calls in calls_needed(logs, Replay(folder)).items():
        opening = prompts.question(log, first, seat).messages
        prompt = size(opening) + _EVENT_BYTES + remembered
        model = settings.agents[seat].model
        total += estimate_calls(
            model, calls, opening, prompt_bytes=prompt, reply_tokens=_REPLY_TOKENS
        )
    return total


def calls_needed(logs: Sequence[EpisodeLog], journal: Replay) -> Counter[int]:
    """By seat, the most questions that the journal may be unable to answer."""
    return sum((_calls_needed(log, journal) for log in logs), Counter())


def _calls_needed(log: EpisodeLog, journal: Replay) -> Counter[int]:
    settings = log.settings
    needed: Counter[int] = Counter()
    for condition, number in log.unplayed():
        each = len(STAGES) + (settings.memory == "reflection" and number > 1)
        needed.update(dict.fromkeys(settings.agents, each))
        ready = settings.memory == "none" or number == 1 or (condition, number - 1) in log.finished
        if ready and journal.attempts:
            episode = log.episode(condition, number)
            prompts.replay(log, journal, episode)
            needed.subtract({seat: len(episode.questions[seat]) for seat in settings.agents})
            if settings.notes == "queriers" and episode.stage > WORK:
                needed.subtract(s for s in settings.agents if episode.view(s).learned is None)
    return needed
