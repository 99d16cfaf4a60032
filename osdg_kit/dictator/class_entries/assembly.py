"""From submissions to a pool, under the caller's settings or else those of a run folder."""

from collections.abc import Iterable
from dataclasses import replace

from osdg_kit._core.journal import digest
from osdg_kit._core.runs import Run
from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.class_entries.memory import (
    ADDED,
    OF_THE_CLASS,
    Memory,
    added_to,
    own_entries,
)
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.class_entries.pseudonyms import (
    NameSearch,
    are_under_pseudonyms,
    choose_pseudonyms,
    is_pseudonym,
    under_pseudonyms,
)
from osdg_kit.dictator.class_entries.senders import (
    Senders,
    fragments_left,
    without_addresses,
    without_addresses_in,
)
from osdg_kit.dictator.class_entries.submissions import (
    Reading,
    Submission,
    by_name,
    check_rules,
    choose,
    shared_senders,
)
from osdg_kit.dictator.game.strategy import Strategy, check_pool
from osdg_kit.dictator.rules.rulebook import mistakes

NAMED_AFTER_PEOPLE = (
    "These entries may be named after people, so they play under pseudonyms. To publish the "
    "names, pass pseudonyms=False (on the command line, --no-pseudonyms)."
)


def with_folder_settings(
    pool: Iterable[Strategy], run: Run, leave_out: Iterable[str] | None = None
) -> Pool:
    """The pool, with every setting that its caller left out taken from a run folder.

    Its `memory` is what the folder should remember once it holds this pool.
    """
    memory = Memory.of(run)
    if not isinstance(pool, Pool):
        pool = Pool(check_pool(pool))
    if pool.made_up:  # The example is for trying things out, so nothing sticks to it.
        memory = Memory()
    was_edited = list(pool) != pool.as_read
    if pool.reading is None or was_edited:
        return _edited_pool_in_folder(pool, memory).without(leave_out or ())
    whole = assemble(pool.reading, memory)
    whole.made_up = pool.made_up
    return leaving_out(whole, memory, leave_out, pool.left_out)


def assemble(reading: Reading, memory: Memory) -> Pool:
    """The pool of everything that was read."""
    notes = list(reading.notes)
    reading = _with_remembered_settings(reading, memory, notes)
    use_pseudonyms = reading.pseudonyms
    if use_pseudonyms is None and reading.named_after_people:
        use_pseudonyms = True
        notes.append(NAMED_AFTER_PEOPLE)
    add = None
    added = []
    if reading.add in ADDED:
        add = reading.add
        added = ADDED[add]()

    groups = by_name(reading, bool(use_pseudonyms))
    kept = choose(groups, added, reading, notes)
    kept = _renamed_to_avoid(added, kept, notes)
    kept = check_rules(kept, added, reading.skip_bad, notes)
    notes += shared_senders(kept)

    pseudonyms = {}
    # When they are being switched off, they still show which entry was which.
    if use_pseudonyms or memory.pseudonyms:
        pseudonyms = _pseudonyms(_first_entries(kept, groups, added), memory)
    pool = _cleaned(kept, reading, pseudonyms, bool(use_pseudonyms), added, notes)
    pool.reading = reading
    pool.notes = notes
    pool.columns = reading.columns
    senders = [each.person for each in reading.submissions if each.person]
    pool.memory = replace(memory, pseudonyms=use_pseudonyms, add=add).with_people(senders)
    if use_pseudonyms:
        pool.memory = pool.memory.with_owners(pseudonyms)
    return pool


def leaving_out(
    whole: Pool,
    memory: Memory,
    names: Iterable[str] | None = None,
    entries: list[Strategy] | None = None,
) -> Pool:
    """The pool without `names`; or else without `entries`; or else as the folder had it."""
    handed_in = {entry.name: whole.handed_in(entry) for entry in whole}
    if names is None and entries is not None:
        unwanted = set(map(_identity, entries))
        names = [name for name, entry in handed_in.items() if _identity(entry) in unwanted]
    elif names is None:
        names = [entry.name for entry in whole if _was_left_out(whole.wordings_of(entry), memory)]
        if not names:  # Nobody has chosen, so another folder's choice may still apply.
            whole.memory = replace(whole.memory, left_out={})
            return whole
        whole.notes.append(
            f"Left out, as in the last run: {listing(names)}. To bring everyone back, give an "
            "empty list of entries to leave out (on the command line, --no-leave-out)."
        )
    pool = whole.without(names)
    playing = {entry.name for entry in pool}
    left_out = {name: _digest_of(entry) for name, entry in handed_in.items() if name not in playing}
    pool.memory = replace(pool.memory, left_out=left_out)
    return pool


def _was_left_out(wordings: list[Strategy], memory: Memory) -> bool:
    """Whether the folder left this entry out. One that has been corrected since comes back."""
    return any(memory.left_out.get(wording.name) == _digest_of(wordings[0]) for wording in wordings)


def _digest_of(entry: Strategy) -> str:
    return digest([entry.text, entry.rule])


def _identity(entry: Strategy) -> Strategy:
    """An entry as it was before `_renamed_to_avoid` could rename it."""
    return replace(entry, name=entry.name.removesuffix(OF_THE_CLASS))


def _with_remembered_settings(reading: Reading, memory: Memory, notes: list[str]) -> Reading:
    if reading.pseudonyms is None and memory.pseudonyms is not None:
        reading = replace(reading, pseudonyms=memory.pseudonyms)
        if memory.pseudonyms:
            notes.append("Pseudonyms are on, as in the last run.")
        elif reading.named_after_people:
            notes.append("Pseudonyms are off, as in the last run, so the real names are shown.")
    if reading.add is None and memory.add is not None:
        reading = replace(reading, add=memory.add)
        notes.append(f"The strategies of add={memory.add!r} are added, as in the last run.")
    return reading


def _renamed_to_avoid(
    added: list[Strategy], kept: list[Submission], notes: list[str]
) -> list[Submission]:
    """The submissions, renamed where an added strategy, which rules may quote, has the name."""
    taken = {name_key(strategy.name) for strategy in added}
    renamed = []
    for submission in kept:
        if name_key(submission.entry.name) in taken:
            name = submission.entry.name + OF_THE_CLASS
            notes.append(f"{submission} has an added strategy's name, and is now {name!r}.")
            submission = replace(submission, entry=replace(submission.entry, name=name))
        renamed.append(submission)
    return renamed


def _first_entries(
    kept: list[Submission], groups: list[list[Submission]], added: list[Strategy]
) -> list[Strategy]:
    """The first thing sent under each name. Faulty entries count, since others may name them."""
    accepted = {submission.place: submission.entry.name for submission in kept}
    public = {"", *(name_key(strategy.name) for strategy in added)}
    firsts = []
    for group in groups:
        first = group[0].entry
        for submission in group:
            if submission.place in accepted:
                first = replace(first, name=accepted[submission.place])
        if name_key(first.name) not in public:
            firsts.append(first)
    return firsts


def _pseudonyms(firsts: list[Strategy], memory: Memory) -> dict[str, str]:
    """A pseudonym for each name: the one that it has in the folder, or else a new one."""
    known = memory.pseudonyms_of([entry.name for entry in firsts])
    newcomers = [entry for entry in firsts if entry.name not in known]
    taken = memory.reserved() | set(known.values())
    return known | choose_pseudonyms(newcomers, taken)


def _cleaned(
    kept: list[Submission],
    reading: Reading,
    pseudonyms: dict[str, str],
    use_pseudonyms: bool,
    added: list[Strategy],
    notes: list[str],
) -> Pool:
    """The entries without addresses and senders' names, and under pseudonyms if `use_pseudonyms`.

    Say that Pat Doe hands in "Share. By Pat". Disguised, that entry is called Jade Beaver.
    Unsigned, under either name, it reads "Share. By [name removed]".
    """
    # A folder may hold an entry after any of these steps, so all are made. See `Pool.wordings`.
    handed_in = [submission.entry for submission in kept]
    named = list(map(without_addresses_in, handed_in))
    disguised = list(map(without_addresses_in, under_pseudonyms(handed_in, pseudonyms)))
    named_unsigned = _unsigned(named, kept, reading, added, use_pseudonyms=False)
    disguised_unsigned = named_unsigned
    if pseudonyms:
        disguised_unsigned = _unsigned(disguised, kept, reading, added, use_pseudonyms=True)

    if use_pseudonyms:
        entries = disguised_unsigned
        notes += _notes_on_cleaning(kept, disguised, entries, use_pseudonyms)
        notes += _names_left(kept, entries, pseudonyms)
        # The order of a class list would give the names away.
        playing = sorted(entries, key=lambda entry: entry.name)
    else:
        entries = playing = named_unsigned
        notes += _notes_on_cleaning(kept, named, entries, use_pseudonyms)

    pool = Pool(check_pool(playing + added))
    steps = zip(handed_in, named, named_unsigned, disguised, disguised_unsigned, strict=True)
    for entry, wordings in zip(entries, steps, strict=True):
        pool.wordings[entry.name] = list(dict.fromkeys(wordings))
        if use_pseudonyms:
            pool.originals[entry.name] = wordings[0]
    return pool


def _notes_on_cleaning(
    kept: list[Submission], signed: list[Strategy], unsigned: list[Strategy], use_pseudonyms: bool
) -> list[str]:
    """What was taken out of the entries, and what may be left of their senders' names."""
    notes = []
    for submission in kept:
        if without_addresses_in(submission.entry) != submission.entry:
            notes.append(f"{submission} held an e-mail address, which was removed.")
    changed = [each for each, old, new in zip(kept, signed, unsigned, strict=True) if old != new]
    if changed:
        notes.append(f"A sender's name was removed from the text of {listing(changed)}.")
    for submission, entry in zip(kept, unsigned, strict=True):
        text = entry.text.replace(entry.name, "")
        left = listing(map(repr, fragments_left(text, submission.private_names(use_pseudonyms))))
        if left:
            notes.append(f"{submission} still has {left}, which may be part of its sender's name.")
    return notes


def _unsigned(
    entries: list[Strategy],
    kept: list[Submission],
    reading: Reading,
    added: list[Strategy],
    use_pseudonyms: bool,
) -> list[Strategy]:
    """The entries without the names of the people who sent them."""
    people = [name for each in reading.submissions for name in each.private_names(use_pseudonyms)]
    public = [entry.name for entry in entries + added]
    senders = Senders(people, spared=public)
    unsigned = []
    for submission, entry in zip(kept, entries, strict=True):
        authors = submission.private_names(use_pseudonyms)
        rule = entry.rule
        # A rule that can be read holds no names but those of entries.
        if rule and people and mistakes([entry], quoted=False):
            rule = senders.removed_from(rule, authors)
        unsigned.append(Strategy(entry.name, senders.removed_from(entry.text, authors), rule))
    return unsigned


def _names_left(
    kept: list[Submission], entries: list[Strategy], pseudonyms: dict[str, str]
) -> list[str]:
    """A note for each disguised entry that may still hold part of another's name."""
    search = NameSearch(pseudonyms, (entry.text for entry in entries))
    notes = []
    for submission, entry in zip(kept, entries, strict=True):
        left = search.left_in(f"{entry.text}\n{entry.rule or ''}", submission.entry.name)
        if left:
            found = listing(map(without_addresses, left), 3)
            notes.append(f"{submission} may still give away a name: {found}.")
    return notes


def _edited_pool_in_folder(given: Pool, memory: Memory) -> Pool:
    """A list that was made or changed in Python. It is the whole pool, so nothing is added."""
    entries = check_pool(given)
    switched_off = given.reading is not None and given.reading.pseudonyms is False
    pool = Pool(entries)
    pool.originals = dict(given.originals)
    pool.wordings |= given.wordings
    pool.notes = list(given.notes)
    pool.made_up = given.made_up
    pool.memory = memory
    if memory.pseudonyms and not switched_off:
        _disguise_newcomers(pool, memory)

    use_pseudonyms = memory.pseudonyms
    if switched_off:
        use_pseudonyms = False
    elif pool.originals or are_under_pseudonyms(own_entries(entries)):
        use_pseudonyms = True
    add = memory.add or given.memory.add
    if add != added_to(entries):
        add = None
    traces = sorted({*pool.memory.traces, *given.memory.traces})
    pool.memory = replace(pool.memory, pseudonyms=use_pseudonyms, add=add, traces=traces)
    return pool


def _disguise_newcomers(pool: Pool, memory: Memory) -> None:
    """Give a pseudonym to each entry of a list that would bring a real name into the folder."""
    known = memory.pseudonyms_of([entry.name for entry in pool])
    own = {entry.name for entry in own_entries(pool)}
    exposed = []
    for entry in pool:
        if entry.name in memory.names:
            continue
        if entry.name in known or (entry.name in own and not is_pseudonym(entry.name)):
            exposed.append(entry)
    if not exposed:
        return
    # An empty owner keeps a name from being drawn, and matches nobody.
    in_use = {entry.name: "" for entry in pool if entry not in exposed}
    pseudonyms = _pseudonyms(exposed, replace(memory, owners=in_use | memory.owners))
    disguised = under_pseudonyms(pool, pseudonyms)
    for old, new in zip(pool, disguised, strict=True):
        pool.wordings[new.name] = [*pool.wordings_of(old), new]
        if old in exposed:
            pool.originals[new.name] = old
            pool.notes.append(f"The folder is under pseudonyms, so {old.name} is {new.name}.")
    pool[:] = disguised
    pool.memory = memory.with_owners(pseudonyms)
