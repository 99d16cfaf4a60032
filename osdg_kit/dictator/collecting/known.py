"""Verdicts that a run keeps from another tournament, and so does not ask for."""

from collections.abc import Iterable, Mapping
from typing import Any

from osdg_kit._core.journal import Entry
from osdg_kit.dictator.collecting import prompts
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import Tournament, spelled_like
from osdg_kit.dictator.rules.explanations import in_words

# The field `known` of run.json.
Known = dict[str, Any]


def document_of(strategy: Strategy, pool: Iterable[Strategy]) -> str:
    """What the oracle reads of an entry."""
    return prompts.as_document(strategy.text.strip() or in_words(strategy, pool))


def from_tournament(known: Tournament, entries: list[Entry]) -> Known:
    """The verdicts of `known` between entries that have kept their name and their document."""
    documents = {entry["name"]: entry["document"] for entry in entries}
    known = spelled_like(known, documents)
    edited = {
        old.name
        for old in known.strategies
        if old.name in documents and document_of(old, known.strategies) != documents[old.name]
    }
    kept = (documents.keys() & known.names) - edited
    if not kept:
        raise ValueError(
            "No entry of the pool is in the known tournament with the same name and text. "
            "To enter it, pass its strategies too: [*known.strategies, yours]."
        )
    verdicts = known.subset(name for name in known.names if name in kept).verdicts
    rows = verdicts[verdicts["decision"].notna()].to_dict("records")
    for row in rows:
        # Unless its oracle is named, the verdict would pass for one of the new run's.
        if row["source"] == "model":
            row["served_by"] = row["served_by"] or known.oracle
    return {
        "oracle": known.oracle,
        "verdicts": rows,
        "prompt": known.prompt,
        "caveat": known.caveat,
    }


def from_folder(stored: Known | None, new_names: Mapping[str, str]) -> Known | None:
    """The verdicts that a folder has kept so far, between the entries that go on unedited."""
    if not stored:
        return None
    rows = []
    for row in stored["verdicts"]:
        dictator, recipient = row["dictator"], row["recipient"]
        if dictator in new_names and recipient in new_names:
            rows.append(row | {"dictator": new_names[dictator], "recipient": new_names[recipient]})
    if not rows:
        return None
    return stored | {"verdicts": rows}


def mixed_prompts(known: Known | None, template: str, cells: int) -> str:
    """A sentence that says so, if the kept verdicts answered another prompt than the others."""
    if not known:
        return ""
    count = len({(row["dictator"], row["recipient"]) for row in known["verdicts"]})
    sources = {row["source"] for row in known["verdicts"]}
    inherited = known.get("caveat", "")
    if count == cells:
        return inherited
    verb = "mixes"
    # The paper's prompt is not kept here, but a template without its tag is certainly another.
    if "published" in sources and "<recipient_strategy>" not in template:
        theirs = "the paper's own prompt"
    elif "model" not in sources:
        return inherited
    elif not known.get("prompt"):
        verb = "may mix"
        theirs = "a prompt that was not recorded"
    elif prompts.messages("a", "b", known["prompt"]) != prompts.messages("a", "b", template):
        theirs = "another prompt"
    elif inherited:
        theirs = "more than one prompt"
    else:
        return ""
    return (
        f"This run {verb} two prompts: {count:,} of its {cells:,} cells are kept from "
        f"{known['oracle']}, which answered {theirs}. A difference between those and the others "
        "may come from the wording."
    )
