"""The settings of a run, and the run.json that they make with a pool."""

import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from osdg_kit._core import checks, older_folders
from osdg_kit._core.journal import Entry, digest
from osdg_kit._core.runs import Run, damage_check
from osdg_kit._core.text import clean_name, listing, say
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.collecting.handover import keep_paid_replies, new_names
from osdg_kit.dictator.collecting.known import (
    Known,
    document_of,
    from_folder,
    from_tournament,
    mixed_prompts,
)
from osdg_kit.dictator.game.strategy import Strategy, fault_of
from osdg_kit.dictator.game.tournament import GAME, Tournament, renamed
from osdg_kit.dictator.rules.oracle import RULES, as_preference
from osdg_kit.dictator.rules.rulebook import parse_all
from osdg_kit.llm import Model
from osdg_kit.llm.model import as_model, identity, with_stored_options
from osdg_kit.llm.templates import Prompt, kept_template

MAX_VERDICTS = 1_000_000


@dataclass(frozen=True)
class Settings:
    """The arguments of `collect` and `resolve`. One that is None comes from the run folder."""

    samples: int | None = None
    known: Tournament | Literal[False] | None = None
    prompt: Prompt | None = None
    retry: bool = True
    prefer: str | None = None

    def __post_init__(self) -> None:
        if self.samples is not None:
            checks.whole("samples", self.samples, 1)
        if not (self.known is None or self.known is False or isinstance(self.known, Tournament)):
            raise ValueError("known must be a tournament, such as dictator.load().")


def rules_header(run: Run, pool: Pool, settings: Settings) -> dict[str, Any]:
    """The run.json for a pool that its rules judge."""
    prefer = settings.prefer
    if prefer is None:
        prefer = run.header.get("settings", {}).get("prefer", "SHARE")
    entries = []
    for strategy in pool:
        name = clean_name(strategy.name)
        entries.append(asdict(strategy) | {"name": name, "id": digest(strategy.rule)})
    stored = {"oracle": RULES, "prefer": as_preference(prefer)}
    return {"game": GAME, "settings": stored, "strategies": entries}


def model_for(run: Run, model: Model | str) -> Model:
    """The model, with the options that it leaves out as the folder has them."""
    model = as_model(model)
    stored = run.header.get("settings", {}).get("oracle")
    if not isinstance(stored, dict):
        return model
    with damage_check(run):
        return with_stored_options(model, stored)


def model_header(
    run: Run, pool: Pool, model: Model, settings: Settings, template: str | None
) -> dict[str, Any]:
    """The run.json for a pool that a model judges. `template` is the prompt, once checked."""
    template = kept_template(run, run.header.get("prompt"), template, GAME)
    samples = settings.samples
    if samples is None:
        samples = run.header.get("settings", {}).get("samples", 1)
    samples = checks.whole("samples", samples, 1)
    cells = len(pool) ** 2
    if samples * cells > MAX_VERDICTS:
        raise ValueError(
            f"{len(pool):,} entries with {samples:,} samples make {samples * cells:,} verdicts, "
            f"past the limit of {MAX_VERDICTS:,}."
        )
    entries = _entries(run, pool)
    kept = _known(run, pool, entries, settings.known)
    mixed = mixed_prompts(kept, template, cells)
    if settings.known and mixed:
        remedy = "To match it, pass prompt=known.prompt, in a new folder."
        if not settings.known.prompt:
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
    pool = _as_worded_in(run, given)
    older = [entry.name for entry in pool if entry not in given]
    if older:
        say(
            f"{run.path} keeps the wording of {listing(older)} that it was begun with. A mended "
            "paraphrase, closer to the paper's, exists: a new folder would use it."
        )
    # Only a rule that stands in for a text is read.
    rules = {entry.name: entry.rule or "" for entry in pool if not entry.text.strip()}
    parse_all(rules, [entry.name for entry in pool])
    stored = {old.get("document"): old for old in run.header.get("strategies", [])}
    entries = []
    for strategy in pool:
        document = document_of(strategy, pool)
        if strategy.name in rules:
            fault = fault_of(Strategy(strategy.name, document))
            if fault:
                raise ValueError(
                    f"Put into words, the rule of {strategy.name!r} {fault}. Give it a text."
                )
        name = clean_name(strategy.name)
        entry = asdict(strategy) | {"name": name, "document": document, "id": digest(document)}
        keep_paid_replies(entry, given.wordings_of(strategy), stored)
        entries.append(entry)
    return entries


def _as_worded_in(run: Run, pool: Iterable[Strategy]) -> list[Strategy]:
    """The pool, with each shipped paraphrase in the wording that the run has paid for."""
    with damage_check(run):
        wordings = older_folders.earlier_wordings(run.header)
    return [replace(entry, text=wordings.get(entry.text, entry.text)) for entry in pool]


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
    known = replace(known, strategies=tuple(_as_worded_in(run, known.strategies)))
    kept = from_tournament(_as_shown(known, pool), entries)
    # If the verdicts are the same, a difference in what is noted of them is no change of result.
    if stored and (stored["oracle"], stored["verdicts"]) == (kept["oracle"], kept["verdicts"]):
        return stored
    return kept


def _as_shown(known: Tournament, pool: Pool) -> Tournament:
    """`known` with the pool's entries as they now play, if it has them under other names."""
    now = {wording: entry for entry in pool for wording in pool.wordings_of(entry)}
    same = {old.name: now[old] for old in known.strategies if old in now}
    others = set(known.names) - same.keys()
    if any(entry.name in others for entry in same.values()):
        return known
    strategies = tuple(same.get(old.name, old) for old in known.strategies)
    known = renamed(known, {name: entry.name for name, entry in same.items()})
    return replace(known, strategies=strategies)
