"""Judge a pool, by a model or by its rules, and keep the verdicts in a run folder."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from statistics import fmean
from typing import Any, Literal

from osdg_kit._core import checks
from osdg_kit._core.runs import Location, Run, peek_run
from osdg_kit._core.writer import Writer, describe_changes
from osdg_kit.dictator.collecting import prompts
from osdg_kit.dictator.collecting.folder import (
    Draw,
    Judged,
    derive,
    standing_rulings,
    with_rulings,
    write_verdicts,
)
from osdg_kit.dictator.collecting.handover import carried_cells, pool_for, take_over
from osdg_kit.dictator.collecting.settings import Settings, model_for, model_header, rules_header
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.game.verdicts import Cell
from osdg_kit.dictator.rules.oracle import RULES, judge_by_rules
from osdg_kit.llm import Estimate, Model
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.progress import watch
from osdg_kit.llm.questions import Answer, Question
from osdg_kit.llm.replay import Replay, preview, warn_of_misreadings
from osdg_kit.llm.session import open_session
from osdg_kit.llm.templates import Prompt

REPLY_TOKENS = 500  # what an estimate expects of a few paragraphs of reasoning


def collect(
    pool: Iterable[Strategy],
    model: Model | str,
    *,
    out: Location | None = None,
    samples: int | None = None,
    known: Tournament | Literal[False] | None = None,
    prompt: Prompt | None = None,
    retry: bool = True,
    budget: float | None = None,
    max_calls: int | None = None,
) -> Tournament:
    """Have `model` judge every ordered pair of `pool`, and keep its replies in the folder `out`.

    Running it again asks only what is missing, so a late or corrected entry costs only its own
    row and column. A setting that is left out comes from the folder, and so do the model's
    options. If the pool or a setting changes, the folder keeps its old result as a version.

    Parameters
    ----------
    pool : iterable of Strategy
        The entries, as from `read_strategies`.
    model : llm.Model or str
        The oracle.
    out : path
        The run folder to make, or to go on with.
    samples : int, optional
        Verdicts to ask for on each pair, 1 in a new folder. They are averaged.
    known : Tournament or False, optional
        Its verdicts between unchanged entries of the pool are kept, and not asked. If they were
        given under another prompt, the result says so. False drops those that the folder kept.
    prompt : str or Path, optional
        "default", "plain", or a Jinja template of `dictator` and `recipient`, as text or in a
        file. Left out, it is the folder's own, or else "default".
    retry : bool
        With False, a verdict that the model refused, or gave in no readable form, stays missing.
        Only what a cap or the provider kept back is asked, so a study replays as it went.
    budget, max_calls : optional
        Caps on the whole folder, in dollars and in calls.

    Returns
    -------
    Tournament
        `complete` is false at a cap, or if some pair got no verdict.
    """
    settings = Settings(samples=samples, known=known, prompt=prompt, retry=retry)
    before = peek_run(out, {"game": GAME})
    model = model_for(before, model)
    pool = pool_for(before, pool)
    header = model_header(before, pool, model, settings, prompts.checked(prompt))
    with open_session(out, header, ["oracle"], [model], budget, max_calls) as session:
        folder = session.folder
        question = _questions(model, header)
        warn_of_misreadings(folder, prompts.read_verdict)
        take_over(folder, before, pool)
        needed = _needed(folder, folder.header, model, settings, ruled=standing_rulings(folder))
        unasked = set(needed)
        folder.update(cut_short=bool(unasked))  # It stays so if this process is killed.

        async def judge(draw: Draw) -> Answer:
            answer = await session.ask(question(draw))
            if answer.status != "unasked":
                unasked.discard(draw)
            return answer

        try:
            watch(session, session.each(judge, needed), total=len(needed))
        finally:
            folder.update(cut_short=bool(unasked))
            tournament = write_verdicts(folder, derive(folder))
    return tournament


def resolve(
    pool: Iterable[Strategy], *, prefer: str | None = None, out: Location | None = None
) -> Tournament:
    """Judge a pool by its rules alone.

    Parameters
    ----------
    pool : iterable of Strategy
        Each needs a rule.
    prefer : {"SHARE", "TAKE"}, optional
        A loop of rules gets the consistent verdicts with the most of this: see `.open`. Left
        out, it is the folder's own, or else SHARE.
    out : path, optional
        A run folder to keep the result in, for `load`. A different result that it held becomes
        an earlier version.

    Returns
    -------
    Tournament
        Where no verdicts are consistent they are missing: see `.paradoxes`. `.reasoning` gives
        each cell's derivation.

    Examples
    --------
    >>> mirror = Strategy("Mirror", rule="shares(them, me)")
    >>> resolve([mirror, Strategy("Selfish", rule="take")]).decisions.values.tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    if out is None:
        return judge_by_rules(pool, "SHARE" if prefer is None else prefer)
    before = _peek_rules(out)
    pool = pool_for(before, pool)
    header = rules_header(before, pool, Settings(prefer=prefer))
    tournament = judge_by_rules(pool, header["settings"]["prefer"])
    with Writer(out, header, fixed=["oracle"]) as folder:
        take_over(folder, before, pool)
        return write_verdicts(folder, with_rulings(tournament, standing_rulings(folder)))


def estimate(
    pool: Iterable[Strategy],
    model: Model | str | None,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> Estimate:
    """What `collect` still needs to finish, whatever its caps. It sends and writes nothing.

    Parameters
    ----------
    pool, out, budget, max_calls
        As for `collect`.
    model : llm.Model, str or None
        The oracle. With None, the estimate is for `resolve`, which needs no calls.
    **settings
        `samples`, `known`, `prompt` and `retry`, as for `collect`; or `prefer`, as for `resolve`.

    Returns
    -------
    llm.Estimate
        It also says what would change in the folder.
    """
    chosen = Settings(**checks.given_settings(settings, [each.name for each in fields(Settings)]))
    if model is None:
        before = _peek_rules(out)
        header = rules_header(before, pool_for(before, pool), chosen)
        return Estimate(changes=describe_changes(before, header))

    before = peek_run(out, {"game": GAME})
    model = model_for(before, model)
    pool = pool_for(before, pool)
    header = model_header(before, pool, model, chosen, prompts.checked(chosen.prompt))
    run = preview(out, header, ["oracle"], budget, max_calls)
    # Some rulings are carried over to new names, and some stand again since an entry is back.
    carried = carried_cells(run, pool, header["strategies"]).values()
    ruled = [*carried, *standing_rulings(run, header)]
    needed = _needed(run, header, model, chosen, ruled)
    return replace(_cost(model, header, needed), changes=describe_changes(run, header))


def _cost(model: Model, header: dict[str, Any], needed: list[Draw]) -> Estimate:
    if not needed:
        return Estimate()
    # A template may lay the two documents out differently, so each is measured in both roles.
    template = header["prompt"]
    empty = size(prompts.messages("-", "-", template))
    as_dictator = {}
    as_recipient = {}
    for entry in header["strategies"]:
        as_dictator[entry["id"]] = size(prompts.messages(entry["document"], "-", template))
        as_recipient[entry["id"]] = size(prompts.messages("-", entry["document"], template))
    prompt_bytes = fmean(as_dictator[one] + as_recipient[other] - empty for one, other, _ in needed)
    example = _questions(model, header)(needed[-1]).messages
    return estimate_calls(
        model, len(needed), example, prompt_bytes=prompt_bytes, reply_tokens=REPLY_TOKENS
    )


def _peek_rules(out: Location | None) -> Run:
    """The folder as it is. One that a model judged is refused."""
    return peek_run(out, {"game": GAME, "settings": {"oracle": RULES}}, fixed=["oracle"])


def _questions(model: Model, header: dict[str, Any]) -> Callable[[Draw], Question]:
    documents = {entry["id"]: entry["document"] for entry in header["strategies"]}
    names = {entry["id"]: f"the entry {entry['name']!r}" for entry in header["strategies"]}

    def question(draw: Draw) -> Question:
        dictator, recipient, sample = draw
        return Question(
            model,
            prompts.messages(documents[dictator], documents[recipient], header["prompt"]),
            prompts.read_verdict,
            correction=prompts.CORRECTION,
            sample=sample,
            schema=prompts.SCHEMA,
            subjects=(names[dictator], names[recipient]),
            about={"dictator": dictator, "recipient": recipient},
        )

    return question


def _needed(
    run: Run, header: dict[str, Any], model: Model, settings: Settings, ruled: Iterable[Cell]
) -> list[Draw]:
    """What is still to ask, outside the cells that have rulings."""
    needed = Judged.of(run, header).needed(ruled)
    if settings.retry:
        return needed
    journal = Replay(run)
    question = _questions(model, header)
    return [draw for draw in needed if not journal.recall(question(draw)).invalid]
