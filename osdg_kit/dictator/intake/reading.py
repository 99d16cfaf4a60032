"""From what a class handed in to a pool."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from osdg_kit._core import tables
from osdg_kit._core.checks import listing, one_of

from ..strategy import Strategy
from . import documents, privacy
from .forms import oldest_first, read_form
from .limits import check_count, check_pool, fault_of, name_key
from .submission import MAX_BYTES, Submission

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_RESUBMISSIONS = (
    "To keep one submission under each name, pass resubmissions='last' or 'first' "
    "(on the command line, --resubmissions last)."
)
_SKIP = (
    "Mend the faulty entries in the file, or leave them out with skip_bad=True "
    "(on the command line, --skip-bad)."
)


class Pool(list[Strategy]):
    """A list of strategies, with what only the teacher should see.

    `notes` says what was left out or changed, and `real_names` maps each pseudonym back.
    """

    def __init__(self, entries: Iterable[Strategy] = ()) -> None:
        super().__init__(entries)
        self.notes: list[str] = []
        self.real_names: dict[str, str] = {}


def read_strategies(
    source: tables.Source,
    *,
    name: str | None = None,
    text: str | None = None,
    rule: str | None = None,
    resubmissions: str | None = None,
    skip_bad: bool = False,
    pseudonyms: bool = False,
    encoding: str | None = None,
) -> Pool:
    """The entries in a form's export (CSV, TSV, xlsx), or a folder or zip of documents.

    `name`, `text` and `rule` are column headings, needed only where they cannot be told; "" says
    that there is no such column. Everything wrong is listed in one refusal. `resubmissions`
    ("first" or "last") and `skip_bad` go on past it. No other column is kept, and e-mail
    addresses are taken out of the documents.
    """
    one_of("choice of resubmissions", resubmissions, (None, "first", "last"))
    notes: list[str] = []
    where, submissions = _submissions(
        source, {"name": name, "text": text, "rule": rule}, encoding, notes
    )
    groups: dict[str, list[Submission]] = defaultdict(list)
    for submission in submissions:
        submission = _examined(submission, pseudonyms)
        groups[name_key(submission.entry.name) or submission.place].append(submission)
    check_count(len(groups), where)
    groups = {key: oldest_first(group) for key, group in groups.items()}
    kept = _chosen(groups.values(), resubmissions, skip_bad, where, notes)
    entries = [submission.entry for submission in kept]

    real_names = {}
    if pseudonyms and entries:
        chosen = privacy.choose_pseudonyms(g[0].entry for g in groups.values() if g[0].entry.name)
        entries = privacy.disguised(entries, chosen)
        for submission, entry in zip(kept, entries, strict=True):
            real_names[entry.name] = submission.entry.name
            if privacy.still_named(entry, submission.entry.name):
                notes.append(f"{_label(submission)} may still give its author's name in its text.")
    for position, (submission, entry) in enumerate(zip(kept, entries, strict=True)):
        text, rule = map(privacy.without_addresses, (entry.text, entry.rule or ""))
        entries[position] = replace(entry, text=text, rule=rule or None)
        if entries[position] != entry:
            notes.append(f"{_label(submission)} held an e-mail address, which was removed.")
    if pseudonyms:
        entries.sort(key=lambda entry: entry.name)

    pool = Pool(check_pool(entries))
    pool.notes, pool.real_names = notes, dict(sorted(real_names.items()))
    if notes:
        warnings.warn("\n".join(notes), IntakeNote, stacklevel=2)
    return pool


class IntakeNote(UserWarning):
    """Something was left out or changed while entries were read."""


def _submissions(
    source: tables.Source, columns: Mapping[str, str | None], encoding: str | None, notes: list[str]
) -> tuple[str, list[Submission]]:
    """What to call the source, and everything in it."""
    if not isinstance(source, tables.File) and Path(source).expanduser().is_dir():
        where, members = str(source), documents.folder_members(Path(source).expanduser())
    else:
        file = tables.read_file(source, max_bytes=MAX_BYTES)
        where, members = file.name, [documents.Member(PurePosixPath(file.name), lambda: file)]
        if members[0].suffix == ".zip":
            members = documents.zip_members(file)
        elif members[0].suffix == ".txt":
            # Excel's "Unicode Text" is a TSV under this name.
            if len(re.findall(r"\S\t", tables.read_text(file, encoding=encoding))) > 1:
                return where, read_form(file, columns, encoding, notes)
        elif not documents.is_entry(members[0]):
            return where, read_form(file, columns, encoding, notes)
    entries = [member for member in members if documents.is_entry(member)]
    forms = [member for member in members if member.suffix in documents.FORMS]
    if not entries and len(forms) == 1:  # Google Forms hands its CSV over in a zip.
        return forms[0].path.name, read_form(forms[0].read(), columns, encoding, notes)
    if not entries:
        raise ValueError(f"{where} has no .md, .txt or .docx documents, so the pool is empty.")
    if others := [member.path for member in members if not documents.is_entry(member)]:
        notes.append(f"Not read as entries: {listing(others)}.")
    return where, documents.read_documents(entries, encoding)


def _examined(submission: Submission, pseudonyms: bool) -> Submission:
    """The submission tidied, with its fault if it has one."""
    entry = submission.entry
    name, text, rule = map(_tidy, (entry.name, entry.text, entry.rule or ""))
    entry = Strategy(" ".join(name.split()), text, rule or None)
    fault = submission.fault or fault_of(entry)
    if not fault and not pseudonyms and privacy.ADDRESS.search(entry.name):
        fault = "has an e-mail address for a name; pseudonyms=True (--pseudonyms) replaces it"
    return replace(submission, entry=entry, fault=fault)


def _tidy(text: str) -> str:
    """Without what cannot be seen, so that saving a file again does not buy its verdicts again."""
    visible = _INVISIBLE.sub("", text).replace("\xa0", " ")
    return "\n".join(line.rstrip() for line in visible.splitlines()).strip()


def _chosen(
    groups: Iterable[list[Submission]], keep: str | None, skip: bool, where: str, notes: list[str]
) -> list[Submission]:
    """One sound submission under each name, or a refusal that lists every problem."""
    kept, problems, remedies = [], [], set()
    for group in groups:
        sound = [submission for submission in group if not submission.fault]
        rivals = sound if skip else group
        choice = rivals[0 if keep == "first" else -1] if rivals else None
        places = listing(submission.place for submission in rivals)
        if len({submission.sender for submission in rivals} - {""}) > 1:
            problems.append(
                f"{places}: different senders chose the name {rivals[0].entry.name!r:.60}. "
                "Rename one, or delete the row that is out of date."
            )
        elif len(rivals) > 1 and keep is None:
            problems.append(f"{places}: more than one entry is named {rivals[0].entry.name!r:.60}.")
            remedies.add(_RESUBMISSIONS)
        for submission in group:
            if submission.fault and skip:
                notes.append(f"Left out: {_label(submission)} {submission.fault}.")
            elif submission.fault and (submission is choice or keep is None):
                problems.append(f"{_label(submission)} {submission.fault}.")
                remedies.add(_SKIP)
            elif choice and submission is not choice:
                notes.append(f"Left out: {_label(submission)}, in favour of {choice.place}.")
        if choice:
            kept.append(choice)
    if problems or not kept:
        lines = [f"  {line}" for line in problems or notes]
        trouble = "cannot be used as it is" if problems else "has no entry that can be used"
        raise ValueError("\n".join([f"{where} {trouble}:", *lines, *sorted(remedies)]))
    return kept


def _label(submission: Submission) -> str:
    name = privacy.without_addresses(submission.entry.name)
    return f"{submission.place} ({name:.60})" if name else submission.place
