"""What people handed in: which submissions become entries, and what is wrong with the rest."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.intake.privacy import ADDRESS, without_addresses
from osdg_kit.dictator.pool import check_count, fault_of
from osdg_kit.dictator.rules.syntax import RuleError, parse
from osdg_kit.dictator.strategy import Strategy

# For a form, a zip, or the documents of a folder together.
MAX_BYTES = 20_000_000

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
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
    return [
        [replace(each, fault=_fault(each, pseudonyms)) for each in _oldest_first(group)]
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
                "Rename one, or delete the row that is out of date."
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
                notes.append(f"Left out: {submission}, in favour of {choice.place}.")
        if choice:
            kept.append(choice)
    if problems or not kept:
        lines = [f"  {line}" for line in problems or notes]
        trouble = "cannot be used as it is" if problems else "has no entry that can be used"
        raise ValueError("\n".join([f"{where} {trouble}:", *lines, *sorted(remedies)]))
    return kept


def doubts(kept: list[Submission], added: list[Strategy]) -> list[str]:
    """What keeps no entry from a model, but which a teacher would want to know."""
    names = {each.entry.name for each in kept} | {strategy.name for strategy in added}
    notes: list[str] = []
    senders = defaultdict(list)
    for submission in kept:
        senders[submission.sender].append(submission)
        # The search for a near name is slow, and a dozen suggestions are enough to go on with.
        if len(notes) < 12 and (mistake := _mistake(submission.entry.rule, names)):
            notes.append(f"{submission} has a rule that `resolve` will refuse: {mistake}.")
    return notes + [
        f"One sender made several entries, and all were kept: {listing(several)}."
        for sender, several in senders.items()
        if sender and len(several) > 1
    ]


def _tidied(entry: Strategy) -> Strategy:
    """Without what cannot be seen, so that saving a file again does not buy its verdicts again."""

    def tidy(text: str) -> str:
        visible = _INVISIBLE.sub("", text).replace("\xa0", " ")
        return "\n".join(line.rstrip() for line in visible.splitlines()).strip()

    name, text, rule = map(tidy, (entry.name, entry.text, entry.rule or ""))
    return Strategy(" ".join(name.split()), text, None if _NO_RULE.fullmatch(rule) else rule)


def _fault(submission: Submission, pseudonyms: bool) -> str | None:
    entry = submission.entry
    if fault := submission.fault or fault_of(entry):
        return fault
    if not pseudonyms and ADDRESS.search(entry.name):
        return "has an e-mail address for a name, which pseudonyms=True (--pseudonyms) replaces"
    if not entry.text and (mistake := _mistake(entry.rule)):
        return f"has only a rule, and it cannot be read: {mistake}"
    return None


def _mistake(rule: str | None, names: set[str] | None = None) -> str | None:
    try:
        if rule:
            parse(rule, names)
    except RuleError as error:
        return str(error).splitlines()[0].rstrip(".")
    return None


def _oldest_first(group: list[Submission]) -> list[Submission]:
    """Submissions by their timestamps, since a sheet may have been sorted.

    They stay in the order of the rows unless day-first and month-first readings agree.
    """
    stamps = [re.sub(r" (?![AP]M)[A-Z]{2,5}([+-][\d:]+)?$", "", each.sent) for each in group]
    if len(group) == 1 or not all(stamps):
        return group
    orders = set()
    for dayfirst in (False, not re.match(r"\d{4}", stamps[0])):
        times = pd.to_datetime(stamps, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        orders.add(() if times.hasnans else tuple(times.argsort(kind="stable")))
    order = orders.pop()
    return [group[position] for position in order] if order and not orders else group
