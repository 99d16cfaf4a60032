"""What people handed in: which submissions become entries, and what is wrong with the rest."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

import pandas as pd

from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.class_entries.senders import ADDRESS, without_addresses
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

    place: str  # its row or its file
    entry: Strategy
    sender: str = ""  # an address, an account or a folder
    sent: str = ""  # the time, as it was written
    fault: str | None = None
    time_is_unclear: bool = False
    # The name of whoever sent it, where a course site or another column of the form gives it.
    person: str = ""
    named_after_person: bool = False

    def private_names(self, pseudonyms: bool) -> list[str]:
        """The sender's names, which the text must not give away."""
        names = []
        if self.person:
            names.append(self.person)
            if self.person in self.entry.name:  # The rest of an upload's name is no secret.
                return names
        if pseudonyms and self.named_after_person and not ADDRESS.search(self.entry.name):
            names.append(self.entry.name)
        return names

    @property
    def shown(self) -> str:
        """The name, as a message may give it."""
        return without_addresses(self.entry.name[:400])[:60]

    def __str__(self) -> str:
        if not self.shown:
            return self.place
        return f"{self.place} ({self.shown})"


@dataclass(frozen=True)
class Reading:
    """What a file held, and how the caller asked for it to be read. None is a setting left out."""

    where: str
    submissions: list[Submission]
    notes: list[str]
    columns: dict[str, str] = field(default_factory=dict)
    resubmissions: str | None = None
    skip_bad: bool = False
    pseudonyms: bool | None = None
    add: str | None = None

    @property
    def named_after_people(self) -> bool:
        """Whether some entry seems to have its sender's name."""
        return any(each.named_after_person for each in self.submissions)


def by_name(reading: Reading, pseudonyms: bool) -> list[list[Submission]]:
    """Everything sent under each name, oldest first, tidied and marked with any fault."""
    groups = defaultdict(list)
    for submission in reading.submissions:
        tidied = replace(submission, entry=_tidied(submission.entry))
        groups[name_key(tidied.entry.name) or tidied.place].append(tidied)
    check_count(len(groups), reading.where)
    day_first = _day_first(reading.submissions)
    checked = []
    for group in groups.values():
        in_order = _oldest_first(group, day_first)
        checked.append([replace(each, fault=_fault(each, pseudonyms)) for each in in_order])
    return checked


def choose(
    groups: list[list[Submission]], added: list[Strategy], reading: Reading, notes: list[str]
) -> list[Submission]:
    """One sound submission under each name, or a refusal that lists every problem."""
    keep = reading.resubmissions
    kept = []
    problems = []
    remedies = set()
    for group in groups:
        rivals = []
        for submission in group:
            if submission.fault and reading.skip_bad:
                notes.append(f"Left out: {submission} {submission.fault}.")
            else:
                rivals.append(submission)
        if not rivals:
            continue

        places = listing(each.place for each in rivals)
        senders = {each.sender for each in rivals if each.sender}
        if len(senders) > 1:
            problems.append(
                f"{places}: different senders chose the name {rivals[0].shown!r}. "
                "Rename one, or delete the one that is out of date."
            )
        elif len(rivals) > 1 and keep is None:
            problems.append(f"{places}: more than one entry is named {rivals[0].shown!r}.")
            remedies.add(HOW_TO_KEEP_ONE)

        choice = rivals[0] if keep == "first" else rivals[-1]
        kept.append(choice)
        for submission in rivals:
            if submission.fault and (submission is choice or keep is None):
                problems.append(f"{submission} {submission.fault}.")
                remedies.add(HOW_TO_SKIP)
            elif submission is not choice:
                note = f"Left out: {submission}, in favour of {choice.place}."
                if submission.time_is_unclear:
                    note += " That goes by the order of the rows, since the times are unclear."
                notes.append(note)

    if problems:
        if not reading.skip_bad:
            # Name the faulty rules too, so that the file need be mended only once.
            problems += _faulty_rules(kept, added)
        refusal = "\n  ".join([f"{reading.where} cannot be used as it is:", *problems])
        raise ValueError("\n".join([refusal, *sorted(remedies)]))
    if not kept:
        raise ValueError("\n  ".join([f"{reading.where} has no entry that can be used:", *notes]))
    return kept


def _faulty_rules(kept: list[Submission], added: list[Strategy]) -> list[str]:
    """A line for each rule that cannot be used, in an entry that has no other fault."""
    # An entry comes last, so that its rule is the one checked if an added strategy has its name.
    wrong = mistakes(added + [each.entry for each in kept])
    lines = []
    for each in kept:
        if each.entry.rule and not each.fault and each.entry.name in wrong:
            lines.append(f"{each} has a faulty rule: {wrong[each.entry.name]}")
    return lines


def check_rules(
    kept: list[Submission], added: list[Strategy], skip: bool, notes: list[str]
) -> list[Submission]:
    """Note each rule that cannot be used. With `skip`, leave out those that would stop a run.

    A rule beside a text stops a run only in a class that rules alone would otherwise judge.
    """
    wrong = mistakes([each.entry for each in kept] + added)
    faulty = [each for each in kept if each.entry.name in wrong]
    # If most rules are faulty, the class has written prose in their place.
    judged_by_rules = all(each.entry.rule for each in kept) and len(faulty) <= len(kept) / 2
    dropped = [each for each in faulty if judged_by_rules or not each.entry.text]
    if skip and dropped:
        for each in dropped:
            notes.append(f"Left out: {each} has a faulty rule. {wrong[each.entry.name]}")
        rest = [each for each in kept if each not in dropped]
        if not rest:
            raise ValueError("\n".join(["No entry can be used:", *notes]))
        return check_rules(rest, added, skip, notes)  # Other rules may have quoted those.
    for each in faulty:
        notes.append(f"{each} has a rule that `resolve` will refuse: {wrong[each.entry.name]}")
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
    name = " ".join(_visible(entry.name).split())
    rule = _visible(entry.rule or "")
    if _NO_RULE.fullmatch(rule):
        return Strategy(name, _visible(entry.text))
    return Strategy(name, _visible(entry.text), rule)


def _visible(text: str) -> str:
    """A text without what cannot be seen, so that saving it again does not count as an edit."""
    text = _INVISIBLE.sub("", text).replace("\xa0", " ")
    text = "\n".join(line.rstrip() for line in text.splitlines()).strip()
    if _DASH.fullmatch(text):
        return ""
    return text


def _fault(submission: Submission, pseudonyms: bool) -> str | None:
    entry = submission.entry
    fault = submission.fault or fault_of(entry)
    if fault:
        return fault
    if not pseudonyms and ADDRESS.search(entry.name):
        return "has an e-mail address for a name, which pseudonyms=True (--pseudonyms) replaces"
    if not entry.text:
        mistake = mistakes([entry], quoted=False).get(entry.name)
        if mistake:
            return f"has only a rule, and it cannot be read: {mistake.rstrip('.')}"
    return None


def _day_first(submissions: list[Submission]) -> set[bool]:
    """Whether the dates have the day before the month. Both answers, if they could have either."""
    matches = (re.match(r"(\d\d?)([-/.]) ?(\d\d?)", each.sent) for each in submissions)
    dates = [match.groups() for match in matches if match]
    if not dates:
        return {False}  # They start with the year, or have the month in words.
    # One date that can be read only one way shows how to read them all.
    answers = set()
    for first, separator, second in dates:
        if int(first) > 12 or separator == ".":
            answers.add(True)
        if int(second) > 12:
            answers.add(False)
    return answers or {True, False}


def _oldest_first(group: list[Submission], day_first: set[bool]) -> list[Submission]:
    """Submissions by their timestamps, since a sheet may have been sorted.

    They stay in the order of the rows unless every way of reading the dates gives one order.
    """
    if len(group) == 1:
        return group
    if all(re.fullmatch(r"\d{5}([.,]\d+)?", each.sent) for each in group):  # Excel's day numbers
        return sorted(group, key=lambda each: float(each.sent.replace(",", ".")))
    unsorted = [replace(each, time_is_unclear=bool(each.sent)) for each in group]
    # pandas needs them without the time zone, which they share, and with "p. m." as "pm".
    stamps = [re.sub(r" (?![AP]M)[A-Z]{2,5}([+-][\d:]+)?$", "", each.sent) for each in group]
    stamps = [re.sub(r"([ap])\.\s?m\.", r"\1m", stamp) for stamp in stamps]
    orders = set()
    for dayfirst in day_first:
        times = pd.to_datetime(stamps, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        if times.hasnans:
            return unsorted
        orders.add(tuple(times.argsort(kind="stable")))
    if len(orders) > 1:
        return unsorted
    return [group[position] for position in orders.pop()]
