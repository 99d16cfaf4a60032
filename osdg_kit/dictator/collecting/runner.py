"""Ask a model for the verdicts that a run folder lacks."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any, Literal

from osdg_kit._core import checks
from osdg_kit._core.journal import Entry, digest
from osdg_kit._core.runs import Location, Run, damage_check, peek_run
from osdg_kit._core.text import clean_name, listing
from osdg_kit._core.versions import describe_changes
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.collecting import prompts
from osdg_kit.dictator.collecting.folder import Draw, Judged, derive, saved
from osdg_kit.dictator.collecting.handover import (
    carried_rulings,
    keep_paid_replies,
    new_names,
    pool_for,
    take_over,
)
from osdg_kit.dictator.collecting.known import (
    Known,
    document_of,
    from_folder,
    from_tournament,
    mixed_prompts,
)
from osdg_kit.dictator.game.paper import as_worded_in
from osdg_kit.dictator.game.strategy import Strategy, fault_of
from osdg_kit.dictator.game.tournament import GAME, Tournament, renamed
from osdg_kit.dictator.game.verdicts import Cell
from osdg_kit.dictator.rules.rulebook import parse_all
from osdg_kit.llm import Estimate, Model
from osdg_kit.llm.costs import estimate_calls, size
from osdg_kit.llm.model import as_model, identity, with_stored_options
from osdg_kit.llm.progress import watch
from osdg_kit.llm.questions import Answer, Question
from osdg_kit.llm.replay import Replay, preview, warn_of_misreadings
from osdg_kit.llm.session import open_session, say
from osdg_kit.llm.templates import Prompt, kept_template

MAX_VERDICTS = 1_000_000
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
    before = peek_run(out, {"game": GAME})
    model = _model_for(before, model)
    pool = pool_for(before, pool)
    header = _header(before, pool, model, samples, known, prompts.checked(prompt))
    with open_session(out, header, ["oracle"], [model], budget, max_calls) as session:
        folder, question = session.folder, _questions(model, header)
        warn_of_misreadings(folder, prompts.read_verdict)
        take_over(folder, before, pool)
        needed = _needed(folder, folder.header, model, retry)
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
            tournament = saved(folder, derive(folder))
    return tournament


def estimate(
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
) -> Estimate:
    """What `collect` still needs to finish, whatever its caps. It sends and writes nothing.

    Parameters
    ----------
    pool, model, out, samples, known, prompt, retry, budget, max_calls
        As for `collect`.

    Returns
    -------
    llm.Estimate
    """
    before = peek_run(out, {"game": GAME})
    model = _model_for(before, model)
    pool = pool_for(before, pool)
    header = _header(before, pool, model, samples, known, prompts.checked(prompt))
    run = preview(out, header, ["oracle"], budget, max_calls)
    changes = describe_changes(run, header)
    ruled = carried_rulings(run, pool, header["strategies"])
    needed = _needed(run, header, model, retry, ruled)
    if not needed:
        return Estimate(changes=changes)
    template = header["prompt"]
    empty = size(prompts.messages("-", "-", template))
    # A template may lay the two documents out differently.
    texts = {entry["id"]: entry["document"] for entry in header["strategies"]}
    first = {id_: size(prompts.messages(text, "-", template)) for id_, text in texts.items()}
    second = {id_: size(prompts.messages("-", text, template)) for id_, text in texts.items()}
    prompt_bytes = fmean(first[one] + second[other] - empty for one, other, _ in needed)
    example = _questions(model, header)(needed[-1]).messages
    cost = estimate_calls(
        model, len(needed), example, prompt_bytes=prompt_bytes, reply_tokens=REPLY_TOKENS
    )
    return replace(cost, changes=changes)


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
    run: Run, header: dict[str, Any], model: Model, retry: bool, ruled: Iterable[Cell] = ()
) -> list[Draw]:
    """What is still to ask. `ruled` has the cells whose rulings are yet to be carried over."""
    judged = Judged.of(run, header)
    needed = replace(judged, rulings=judged.rulings | {cell: {} for cell in ruled}).needed()
    if retry:
        return needed
    journal, question = Replay(run), _questions(model, header)
    return [draw for draw in needed if not journal.recall(question(draw)).invalid]


def _model_for(run: Run, model: Model | str) -> Model:
    """The model, with the options that it leaves out as the folder has them."""
    model = as_model(model)
    stored = run.header.get("settings", {}).get("oracle")
    if not isinstance(stored, dict):
        return model
    with damage_check(run):
        return with_stored_options(model, stored)


def _header(
    run: Run,
    pool: Pool,
    model: Model,
    samples: int | None,
    known: Tournament | Literal[False] | None,
    wanted_prompt: str | None,
) -> dict[str, Any]:
    """The header for this pool, with each setting that is None as the folder has it."""
    template = kept_template(run, run.header.get("prompt"), wanted_prompt, GAME)
    if samples is None:
        samples = run.header.get("settings", {}).get("samples", 1)
    samples = checks.whole("samples", samples, 1)
    if (verdicts := samples * len(pool) ** 2) > MAX_VERDICTS:
        raise ValueError(
            f"{len(pool):,} entries with {samples:,} samples make {verdicts:,} verdicts, past the "
            f"limit of {MAX_VERDICTS:,}."
        )
    entries = _entries(run, pool)
    kept = _known(run, pool, entries, known)
    if known and (mixed := mixed_prompts(kept, template, len(entries) ** 2)):
        remedy = "To match it, pass prompt=known.prompt, in a new folder."
        if not known.prompt:
            remedy = "To match it, load the run that gave them and pass its prompt."
        warnings.warn(f"{mixed} {remedy}", stacklevel=3)
    return {
        "game": GAME,
        "settings": {"oracle": identity(model), "samples": samples},
        "prompt": template,
        "strategies": entries,
        "known": kept,
    }


def _entries(run: Run, given: Pool) -> list[Entry]:
    """The field `strategies` of run.json."""
    pool = as_worded_in(run, given)
    if older := [entry.name for entry in pool if entry not in given]:
        say(
            f"{run.path} keeps the wording of {listing(older)} that it was begun with. A mended "
            "paraphrase, closer to the paper's, exists: a new folder would use it."
        )
    # Only a rule that stands in for a text is read.
    parse_all({e.name: e.rule or "" for e in pool if not e.text.strip()}, [e.name for e in pool])
    stored = {old.get("document"): old for old in run.header.get("strategies", [])}
    entries = []
    for strategy in pool:
        document = document_of(strategy, pool)
        if not strategy.text.strip() and (fault := fault_of(Strategy(strategy.name, document))):
            raise ValueError(
                f"Put into words, the rule of {strategy.name!r} {fault}. Give it a text."
            )
        name = clean_name(strategy.name)
        entry = asdict(strategy) | {"name": name, "document": document, "id": digest(document)}
        keep_paid_replies(entry, given.forms_of(strategy), stored)
        entries.append(entry)
    return entries


def _known(
    run: Run, pool: Pool, entries: list[Entry], known: Tournament | Literal[False] | None
) -> Known | None:
    """The field `known` of run.json."""
    if known is False:
        return None
    with damage_check(run):
        stored = from_folder(run.header.get("known"), new_names(run, pool, entries))
    if known is None:
        return stored
    if not isinstance(known, Tournament):
        raise ValueError("known must be a tournament, such as dictator.load().")
    known = replace(known, strategies=tuple(as_worded_in(run, known.strategies)))
    kept = from_tournament(_as_shown(known, pool), entries)
    # If the verdicts are the same, a difference in what is noted of them is no change of result.
    if stored and (stored["oracle"], stored["verdicts"]) == (kept["oracle"], kept["verdicts"]):
        return stored
    return kept


def _as_shown(known: Tournament, pool: Pool) -> Tournament:
    """`known` with the pool's entries as they now play, if it has them under other names."""
    now = {form: entry for entry in pool for form in pool.forms_of(entry)}
    same = {old.name: now[old] for old in known.strategies if old in now}
    others = set(known.names) - same.keys()
    if any(entry.name in others for entry in same.values()):
        return known
    strategies = tuple(same.get(old.name, old) for old in known.strategies)
    known = renamed(known, {name: entry.name for name, entry in same.items()})
    return replace(known, strategies=strategies)
