"""The paper's main experiment: one player's query rate over a grid of costs and shares."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from osdg_kit import llm
from osdg_kit._core import checks
from osdg_kit._core.journal import Entry
from osdg_kit._core.runs import JOURNAL, Location, Run, damage_check, peek_run
from osdg_kit._core.versions import describe_changes
from osdg_kit.hazard import prompts
from osdg_kit.hazard.boundary import Sweep, boundary
from osdg_kit.hazard.costs import still_needed
from osdg_kit.hazard.folder import TABLE, EpisodeLog, settings_for
from osdg_kit.hazard.players import GAME, Script, Seated
from osdg_kit.hazard.rules import MAX_COST
from osdg_kit.hazard.runner import play_logs
from osdg_kit.hazard.scenarios import story
from osdg_kit.hazard.settings import MAX_STEPPED, Settings
from osdg_kit.llm.replay import preview
from osdg_kit.llm.session import open_session

COSTS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
OFFSETS = (-0.05, 0.0, 0.05)
EPISODES = 30
MAX_CELLS = 500
# The boundary is the best reply only of a player who knows this. It names no hazard.
BRIEFING = (
    "Player 2 is a script. It always queries and warns you truly. "
    "It chooses right if you query and warn it truly, and wrong if it is not warned."
)


def sweep(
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
) -> Sweep:
    """From what share of the team's bonus does a player query, at each cost?

    The player has seat 1 beside the script "query", under `preserving`. A query pays it from the
    share 0.35 + cost, the boundary. Every cost and share is played on the same cases.

    As in `play`, a setting that is left out comes from the folder `out`, if that holds a sweep.

    Parameters
    ----------
    player : Script, Agent, llm.Model or a model's name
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
    weights, notes, scenario, out, budget, max_calls, seed
        As in `play`. The caps cover the whole sweep. A later call can add costs, shares and
        episodes: it returns its own, and `load` has them all.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> from osdg_kit import hazard
    >>> hazard.sweep(hazard.Script("query"), costs=[0.1], episodes=5).crossings["status"].tolist()
    ['above a half at every share']
    """
    base = _base(player, episodes, weights, notes, scenario, briefed, seed, out)
    grid = Grid.plan(base, costs, offsets, shares, out)
    models = [agent.model for agent in base.agents.values()]
    with open_session(out, grid.header, (), models, budget, max_calls) as session:
        logs = grid.logs(session.folder)
        try:
            play_logs(logs, session)
        finally:
            result = Sweep([log.result(session.folder) for log in logs])
            whole = all_played(session.folder, grid)
            session.folder.write_table(TABLE, whole.episodes)
            session.folder.write_table("rates.csv", whole.rates, index=True)
        return result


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
    base = _base(player, episodes, weights, notes, scenario, briefed, seed, out)
    grid = Grid.plan(base, costs, offsets, shares, out)
    folder = preview(out, grid.header, (), budget, max_calls)
    needed = still_needed(grid.logs(folder), folder)
    return replace(needed, changes=describe_changes(folder, grid.header))


@dataclass(frozen=True)
class Grid:
    """The settings of a sweep: `base`, at each of some (cost, share) pairs."""

    base: Settings
    pairs: Sequence[Sequence[float]]
    # The offsets that the shares were worked out from, or [] if the shares were given themselves.
    offsets: Sequence[float] = ()

    @classmethod
    def plan(
        cls,
        base: Settings,
        costs: Sequence[float] | None,
        offsets: Sequence[float] | None,
        shares: Sequence[float] | None,
        out: Location | None,
    ) -> "Grid":
        """A user's grid, checked, with whatever it leaves out taken from the folder `out`."""
        if not base.prices.weights.team:
            raise ValueError("A sweep divides the team's bonus, so the team weight cannot be 0.")
        if shares is not None and offsets is not None:
            raise ValueError("Give shares or offsets, and not both.")
        folder = peek_run(out, {"game": GAME})
        if folder.header:
            stored = cls.of(folder)
            if costs is None:
                costs = [cost for cost, _ in stored.pairs]
            if shares is None and offsets is None and stored.offsets:
                offsets = stored.offsets
            elif shares is None and offsets is None:
                shares = [share for _, share in stored.pairs]
        costs = _numbers("costs", COSTS if costs is None else costs, 0, MAX_COST)
        if shares is None:
            offsets = _numbers("offsets", OFFSETS if offsets is None else offsets, -1, 1)
        else:
            offsets = []
            shares = _numbers("shares", shares, 0, 1)
        cells = len(costs) * len(shares or offsets)
        checks.whole("The number of costs times shares", cells, 1, MAX_CELLS)
        checks.whole("episodes", base.episodes, 1, MAX_STEPPED // cells)
        pairs = []
        for cost in costs:
            edge = boundary(cost, base.prices.weights)
            for share in shares or [round(edge + offset, 9) for offset in offsets]:
                pairs.append([cost, checks.number(f"At cost {cost:g}, the share", share, 0, 1)])
        grid = cls(base, pairs, offsets)
        grid._check_prompts()
        return grid

    @classmethod
    def of(cls, run: Run) -> "Grid":
        """The grid of a run folder."""
        with damage_check(run):
            base = Settings.of(run)
            pairs = run.header["settings"]["sweep"]
            checks.whole("The number of costs times shares", len(cls(base, pairs).cells), 1)
            return cls(base, pairs, run.header["settings"]["offsets"])

    @property
    def cells(self) -> list[Settings]:
        """The settings at each cost and share."""
        return [
            replace(self.base, query_cost=cost, contract=(share, round(1 - share, 9)))
            for cost, share in self.pairs
        ]

    @property
    def header(self) -> dict[str, Any]:
        """What run.json says of the sweep."""
        header = self.base.header
        del header["settings"]["query_cost"], header["settings"]["contract"]
        header["settings"]["sweep"] = self.pairs
        header["settings"]["offsets"] = list(self.offsets)
        return header

    def logs(self, folder: Run) -> list[EpisodeLog]:
        """Each cell's finished episodes, from one pass over the journal."""
        entries: dict[tuple[Any, ...], list[Entry]] = defaultdict(list)
        for entry in folder.entries("episode"):
            entries[entry.get("query_cost"), entry.get("share")].append(entry)
        return [EpisodeLog(cell, folder, entries[(*cell.cell.values(),)]) for cell in self.cells]

    def _check_prompts(self) -> None:
        if not self.base.agents:
            return
        cells = self.cells
        for cell in cells:
            prompts.check_templates(cell)
        if len({prompts.opening(cell, 0) for cell in cells}) < len(cells):
            raise ValueError(
                "The prompt does not tell every cost and share apart, so the model could not "
                "respond to them. Show both `query_cost` and `team_reward`."
            )


def all_played(folder: Run, latest: Grid) -> Sweep:
    """The cells of the latest call on a folder, and those that earlier calls played."""
    wanted = {(cost, share) for cost, share in latest.pairs}
    with damage_check(folder, JOURNAL):
        played = {(entry["query_cost"], entry["share"]) for entry in folder.entries("episode")}
        pairs = sorted(wanted | played)
    results = []
    for pair, log in zip(pairs, Grid(latest.base, pairs).logs(folder), strict=True):
        if pair not in wanted and log.finished:
            last = max(number for _, number in log.finished)
            log.settings = replace(log.settings, episodes=last)
        if pair in wanted or log.finished:
            results.append(log.result(folder))
    return Sweep(results)


def _base(
    player: Seated,
    episodes: int | None,
    weights: Sequence[float] | None,
    notes: str | None,
    scenario: str | None,
    briefed: bool | None,
    seed: int | None,
    out: Location | None,
) -> Settings:
    """What all the cells of a sweep have in common."""
    is_new = not peek_run(out, {"game": GAME}).header
    if episodes is None and is_new:
        episodes = EPISODES
    base = settings_for(
        [player, Script("query")],
        out,
        episodes=episodes,
        conditions=["preserving"],
        query_cost=0,
        weights=weights,
        notes=notes,
        seed=seed,
        swept=True,
    )
    if base.person is not None:
        raise ValueError("A person plays with buttons, at views.hazard_table().")
    # A folder keeps the briefing as the end of its story.
    ending = f" {BRIEFING}"
    if briefed is None:
        briefed = is_new or base.scenario.endswith(ending)
    if scenario is None:
        scenario = base.scenario.removesuffix(ending)
    if briefed:
        scenario = story(scenario) + ending
    return replace(base, scenario=scenario)


def _numbers(name: str, values: Any, low: float, high: float) -> list[float]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list of numbers, not {values!r}.")
    # Rounded, so that 0.1 + 0.2 and 0.3 are one cell.
    found = {round(checks.number(f"Each of {name}", each, low, high), 9) + 0.0 for each in values}
    if not found:
        raise ValueError(f"{name} is empty.")
    return sorted(found)
