"""What people handed in: which submissions become entries, and what is wrong with the rest."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.class_entries.privacy import ADDRESS, without_addresses
from osdg_kit.dictator.game.strategy import MAX_ENTRIES, Strategy, check_count, fault_of
from osdg_kit.dictator.rules.rulebook import mistakes

# For a form, a zip, or the documents of a folder together.
MAX_BYTES = 20_000_000
# Rows or files: room for every entry to be sent several times.
MAX_SUBMISSIONS = 5 * MAX_ENTRIES

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
# How a site shows a question that was not answered, with or without a spreadsheet's apostrophe.
_DASH = re.compile(r"'?[-–—]+")
# What people type into an optional question that they are not answering.
_NO_RULE = re.compile(r"(n/?a|none|no|no rule|nil)?[\s.\-–—/]*", re.IGNORECASE)
HOW_TO_KEEP_ONE = (
    "To keep one submission under each name, pass resubmissions='last' or 'first' "
    "(on the command line, --resubmissions last)."
)
HOW_TO_SKIP = (
    "Mend the faulty entries in the file, or leave them out with skip_bad=True "
    "(on the command line, --skip-bad)."
)


@dataclass(frozen=True)
class Submission:
    """An entry and where it came from. Only the entry goes any further than the reading."""

    place: str
    entry: Strategy
    sender: str = ""
    sent: str = ""
    fault: str | None = None
    undated: bool = False
    # The name of whoever sent it, where a course site or another column of the form gives it.
    person: str = ""
    named_after_person: bool = False

    def private_names(self, pseudonyms: bool) -> list[str]:
        """The sender's names, which the text must not give away."""
        names = []
        if self.person:
            names.append(self.person)
        if pseudonyms and self.named_after_person and not ADDRESS.search(self.entry.name):
            names.append(self.entry.name)
        return names

    @property
    def shown(self) -> str:
        """The name, as a message may give it."""
        return without_addresses(self.entry.name[:400])[:60]

    def __str__(self) -> str:
        return f"{self.place} ({self.shown})" if self.shown else self.place


def by_name(submissions: list[Submission], where: str, pseudonyms: bool) -> list[list[Submission]]:
    """Everything sent under each name, oldest first, tidied and marked with any fault."""
    groups = defaultdict(list)
    for submission in submissions:
        entry = _tidied(submission.entry)
        groups[name_key(entry.name) or submission.place].append(replace(submission, entry=entry))
    check_count(len(groups), where)
    # One date that can be read only one way shows how to read them all.
    dates = [d for each in submissions if (d := re.match(r"(\d\d?)([-/.]) ?(\d\d?)", each.sent))]
    dayfirst = {True for d in dates if int(d[1]) > 12 or d[2] == "."}
    dayfirst |= {False for d in dates if int(d[3]) > 12}
    readings = dayfirst or {False, bool(dates)}
    return [
        [replace(each, fault=_fault(each, pseudonyms)) for each in _oldest_first(group, readings)]
        for group in groups.values()
    ]


def choose(
    groups: Iterable[list[Submission]], keep: str | None, skip: bool, where: str, notes: list[str]
) -> list[Submission]:
    """One sound submission under each name, or a refusal that lists every problem."""
    kept, problems, remedies = [], [], set()
    for group in groups:
        rivals = [each for each in group if not (skip and each.fault)]
        choice = rivals[0 if keep == "first" else -1] if rivals else None
        places = listing(each.place for each in rivals)
        if len({each.sender for each in rivals} - {""}) > 1:
            problems.append(
                f"{places}: different senders chose the name {rivals[0].shown!r}. "
                "Rename one, or delete the one that is out of date."
            )
        elif len(rivals) > 1 and keep is None:
            problems.append(f"{places}: more than one entry is named {rivals[0].shown!r}.")
            remedies.add(HOW_TO_KEEP_ONE)
        for submission in group:
            if submission.fault and skip:
                notes.append(f"Left out: {submission} {submission.fault}.")
            elif submission.fault and (submission is choice or keep is None):
                problems.append(f"{submission} {submission.fault}.")
                remedies.add(HOW_TO_SKIP)
            elif choice and submission is not choice:
                why = " By row order: the times are unclear." if submission.undated else ""
                notes.append(f"Left out: {submission}, in favour of {choice.place}.{why}")
        if choice:
            kept.append(choice)
    if problems or not kept:
        lines = [f"  {line}" for line in problems or notes]
        trouble = "cannot be used as it is" if problems else "has no entry that can be used"
        raise ValueError("\n".join([f"{where} {trouble}:", *lines, *sorted(remedies)]))
    return kept


def check_rules(
    kept: list[Submission], added: list[Strategy], skip: bool, notes: list[str]
) -> list[Submission]:
    """Note each rule that cannot be used. With `skip`, leave out those that would stop a run.

    A rule beside a text stops a run only in a class that rules alone would otherwise judge.
    """
    wrong = mistakes([each.entry for each in kept] + added)
    faulty = [each for each in kept if each.entry.name in wrong]
    by_rules = all(each.entry.rule for each in kept) and 2 * len(faulty) <= len(kept)
    if dropped := [each for each in faulty if skip and (by_rules or not each.entry.text)]:
        notes += [f"Left out: {s} has a faulty rule. {wrong[s.entry.name]}" for s in dropped]
        if len(dropped) == len(kept):
            raise ValueError("\n".join(["No entry can be used:", *notes]))
        # Other rules may have quoted these.
        return check_rules([each for each in kept if each not in dropped], added, skip, notes)
    notes += [f"{s} has a rule that `resolve` will refuse: {wrong[s.entry.name]}" for s in faulty]
    return kept


def shared_senders(kept: list[Submission]) -> list[str]:
    """A note for each sender of several entries."""
    senders = defaultdict(list)
    for submission in kept:
        senders[submission.sender].append(submission)
    return [
        f"One sender made several entries, and all were kept: {listing(several)}."
        for sender, several in senders.items()
        if sender and len(several) > 1
    ]


def _tidied(entry: Strategy) -> Strategy:
    """Without what cannot be seen, so that saving a file again does not buy its verdicts again."""

    def tidy(text: str) -> str:
        visible = _INVISIBLE.sub("", text).replace("\xa0", " ")
        text = "\n".join(line.rstrip() for line in visible.splitlines()).strip()
        return "" if _DASH.fullmatch(text) else text

    name, text, rule = map(tidy, (entry.name, entry.text, entry.rule or ""))
    return Strategy(" ".join(name.split()), text, None if _NO_RULE.fullmatch(rule) else rule)


def _fault(submission: Submission, pseudonyms: bool) -> str | None:
    entry = submission.entry
    if fault := submission.fault or fault_of(entry):
        return fault
    if not pseudonyms and ADDRESS.search(entry.name):
        return "has an e-mail address for a name, which pseudonyms=True (--pseudonyms) replaces"
    if not entry.text and (wrong := mistakes([entry], quoted=False)):
        return f"has only a rule, and it cannot be read: {wrong[entry.name].rstrip('.')}"
    return None


def _oldest_first(group: list[Submission], readings: set[bool]) -> list[Submission]:
    """Submissions by their timestamps, since a sheet may have been sorted.

    They stay in the order of the rows unless all the `readings`, day first or not, agree.
    """
    if len(group) == 1:
        return group
    if all(re.fullmatch(r"\d{5}([.,]\d+)?", each.sent) for each in group):  # Excel's day numbers
        return sorted(group, key=lambda each: float(each.sent.replace(",", ".")))
    # Without the zone, which they share, and with "p. m." as a parser expects it.
    stamps = [re.sub(r" (?![AP]M)[A-Z]{2,5}([+-][\d:]+)?$", "", each.sent) for each in group]
    stamps = [re.sub(r"([ap])\.\s?m\.", r"\1m", stamp) for stamp in stamps]
    orders = set()
    for dayfirst in readings:
        times = pd.to_datetime(stamps, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        orders.add(() if times.hasnans else tuple(times.argsort(kind="stable")))
    if (order := orders.pop()) and not orders:
        return [group[position] for position in order]
    return [replace(each, undated=bool(each.sent)) for each in group]
