"""What a run would still cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from osdg_kit import llm
from osdg_kit._core.runs import Location, Run
from osdg_kit._core.versions import describe_changes
from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import Episode
from osdg_kit.hazard.folder import HISTORY, EpisodeLog, settings_for
from osdg_kit.hazard.players import Players, Seated
from osdg_kit.hazard.rules import STAGES, WORK
from osdg_kit.hazard.sweeps import Grid
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.replay import Replay, preview

# Typical sizes: a reply with a little reasoning, what a prompt gains after the first stage,
# a memo, and the account of one past episode.
_REPLY_TOKENS = 120
_EVENT_BYTES, _MEMO_BYTES, _RECAP_BYTES = 200, 550, 300


def estimate(
    players: Players,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> llm.Estimate:
    """The calls and dollars that `play` still needs, or `compare` with `condition="all"`.

    It sends nothing, and prices the whole run whatever the caps. Under `notes="queriers"` it
    counts a warning from every player, though only a querier is asked for one.

    Parameters
    ----------
    players, out, budget, max_calls
        As in `play`.
    **settings
        Those of `play`: `episodes`, `condition`, `query_cost`, `weights`, `contract`, `notes`,
        `memory`, `scenario` and `seed`.

    Returns
    -------
    llm.Estimate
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
    """The calls and dollars that `sweep` still needs. It sends nothing, and ignores the caps.

    Parameters
    ----------
    player, out, budget, max_calls
        As in `sweep`.
    **settings
        Those of `sweep`: `costs`, `offsets`, `shares`, `episodes`, `briefed`, `weights`, `notes`,
        `scenario` and `seed`.

    Returns
    -------
    llm.Estimate
    """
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
        calls = len(STAGES)
        if settings.memory == "reflection" and number > 1:
            calls += 1  # for the memo
        for seat in settings.agents:
            needed[seat] += calls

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
