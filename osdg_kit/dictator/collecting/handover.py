"""What a folder's next pool takes over from its last: rulings, and replies that were paid for."""

import difflib
from collections.abc import Iterable
from dataclasses import replace

from osdg_kit._core.journal import Entry
from osdg_kit._core.runs import Run
from osdg_kit._core.text import clean_name, say
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.class_entries.assembly import with_folder_settings
from osdg_kit.dictator.class_entries.memory import Memory, own_entries, stored_entries
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.class_entries.senders import WORD
from osdg_kit.dictator.collecting.folder import Ruling, ids_in, record_ruling, standing_rulings
from osdg_kit.dictator.collecting.prompts import as_document
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.verdicts import Cell, cells_in_words


def pool_for(run: Run, given: Iterable[Strategy], leave_out: Iterable[str] | None = None) -> Pool:
    """The pool as it plays in a folder. Says what it has taken from the folder."""
    pool = with_folder_settings(given, run, leave_out)
    said_already = getattr(given, "notes", [])
    for note in pool.notes:
        if note not in said_already:
            say(note)
    drawn = getattr(given, "real_names", {})
    if pool.originals and drawn.items() - pool.real_names.items():
        say(
            "Each student keeps their pseudonym in this folder, so some differ from those that "
            "were just drawn. To see who is who, use `run.pool.real_names` of a ClassRun, or "
            "read_strategies(..., out=folder).real_names."
        )
    return pool


def new_names(run: Run, pool: Pool, entries: list[Entry]) -> dict[str, str]:
    """For each entry of the folder that goes on unedited, its name among the new `entries`."""
    old_ids = ids_in(run.header)
    new_ids = {entry["name"]: entry["id"] for entry in entries}
    names = {name: name for name in old_ids if new_ids.get(name) == old_ids[name]}

    # Pseudonyms may have been switched on or off.
    now_called = {wording: entry.name for entry in pool for wording in pool.wordings_of(entry)}
    for old in stored_entries(run):
        if now_called.get(old, old.name) != old.name:
            names[old.name] = now_called[old]

    # An entry was renamed if it is the only one that left, and just one newcomer is its copy.
    # Of several that leave, a copy may as well be next year's student with the same rule. Under
    # pseudonyms, a new name is always a new student.
    staying = names.keys() | new_ids.keys()
    gone = [old for old in stored_entries(run) if old.name not in staying]
    if len(gone) == 1 and not pool.memory.pseudonyms:
        [old] = gone
        accounted_for = {*old_ids, *names.values()}
        newcomers = [new for new in pool if new.name not in accounted_for]
        copies = [new for new in newcomers if replace(new, name=old.name) == old]
        if len(copies) == 1:
            names[old.name] = clean_name(copies[0].name)
    return names


def carried_cells(run: Run, pool: Pool, entries: list[Entry]) -> dict[Cell, Cell]:
    """For each ruled cell of the folder whose entries go on, its names among the new `entries`."""
    names = new_names(run, pool, entries)
    carried = {}
    for dictator, recipient in standing_rulings(run):
        if dictator in names and recipient in names:
            carried[dictator, recipient] = names[dictator], names[recipient]
    return carried


def take_over(folder: Writer, before: Run, pool: Pool) -> None:
    """Record how the pool was read, and move the rulings to their entries' new names.

    `before` is the folder as it was before `folder` opened it for this pool.
    """
    old_rulings = standing_rulings(before)
    carried = carried_cells(before, pool, folder.header["strategies"])
    memory = pool.memory
    if memory.pseudonyms and not Memory.of(before).pseudonyms:
        # A reason may name a student who has left, and so has no pseudonym.
        memory = memory.with_people(entry.name for entry in own_entries(stored_entries(before)))
    folder.update(reading=memory.as_json())

    names = [entry.name for entry in pool]
    standing = standing_rulings(folder)
    for old_cell, cell in carried.items():
        ruling = old_rulings[old_cell]
        ruling = ruling._replace(reason=memory.without_names(ruling.reason, names))
        if ruling == standing.get(cell):
            continue
        if cell != old_cell:
            # Otherwise it would stand again if the old names came back, even once withdrawn.
            record_ruling(folder, old_cell, Ruling(None), ids_in(before.header))
        record_ruling(folder, cell, ruling)

    lapsed = [cell for cell in old_rulings if cell not in carried]
    if lapsed:
        cells = cells_in_words(lapsed, 6)
        say(f"These rulings no longer apply, since an entry was edited or left: {cells}.")


def keep_paid_replies(entry: Entry, wordings: list[Strategy], stored: dict[str, Entry]) -> None:
    """Give an entry its old id, if it differs from the folder's only in the names in its text.

    Replies are found by that id, so none is bought again. They may quote the names, so the
    entry's field `removed` lists the words that a reason must not show. `stored` has the
    folder's entries by their documents.
    """
    documents = [entry["document"], *(as_document(wording.text) for wording in wordings)]
    for document in documents:
        if document in stored:
            old = stored[document]
            entry["id"] = old["id"]
            removed = {*old.get("removed", []), *_lost_words(document, entry["document"])}
            if removed:
                entry["removed"] = sorted(removed)
            return


def _lost_words(old: str, new: str) -> list[str]:
    """What `old` has in the places where `new` differs from it."""
    if old == new:
        return []
    words = list(WORD.finditer(old))
    old_words = [word[0] for word in words]
    matcher = difflib.SequenceMatcher(None, old_words, WORD.findall(new), autojunk=False)
    lost = []
    for change, start, end, _, _ in matcher.get_opcodes():
        if change in ("replace", "delete"):
            lost += old[words[start].start() : words[end - 1].end()].replace(",", " ").split()
    return lost
