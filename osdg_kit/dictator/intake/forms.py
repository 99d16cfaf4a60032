"""Submissions from a form's export: a row each."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from osdg_kit._core import tables
from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.intake.privacy import ADDRESS
from osdg_kit.dictator.intake.submissions import MAX_BYTES, Submission
from osdg_kit.dictator.pool import MAX_ENTRIES
from osdg_kit.dictator.strategy import Strategy

# Room for every entry to be sent several times.
_MAX_ROWS = 5 * MAX_ENTRIES

_THING = "(strategy|entry|team|group|player)"
_YOUR = "((what is|what s|enter|write|paste|type|describe) )?((your|the|a) )?"
# For each part of an entry, the headings that can mean it, surest first. A strategy's own name
# comes before "Name", which Microsoft Forms fills with the name of whoever signed in.
_HEADINGS = {
    "name": (
        rf".*\b({_THING} (s )?(name|title|called)|name (of |for )?((your|the|this) )?{_THING})\b.*",
        rf"{_YOUR}(nickname|alias|pseudonym|display name|team|name ?\d)",
        r"(what is |what s |enter )?your (full )?name",
        r"((full|student|student s) )?name",
        r"student|player|author|entry|strategy",
    ),
    "rule": (rf"{_YOUR}(optional )?({_THING} )?(as a )?rule( .*)?",),
    "text": (
        rf"{_YOUR}({_THING} )?(text|document)( .*)?",
        rf"{_YOUR}strategy( description)?",
        r".*\bstrategy\b.*",
        rf"{_YOUR}(description|answer|response|submission|policy|prompt)",
    ),
}
# What a form or a teacher adds about an entry, which is never the entry.
_ABOUT = re.compile(
    r"^(points|feedback|score|grade|marks?|comments?|why|how (confident|sure))\b"
    r"|\b(feedback|score)$"
)
_SENT = ("timestamp", "completion time", "submitted", "submitted at", "date")


class ColumnsUnclear(ValueError):
    """A form whose columns have to be named; `columns` lists them."""

    def __init__(self, trouble: str, columns: Sequence[str]) -> None:
        super().__init__(trouble, columns)
        self.trouble, self.columns = trouble, list(columns)

    def __str__(self) -> str:
        return (
            f"{self.trouble} Its columns are {listing(map(repr, self.columns), 40)}. Say which is "
            "which with name=, text= and rule= (on the command line, --name-column, "
            "--text-column and --rule-column)."
        )


def read_form(
    file: tables.File, given: Mapping[str, str | None], encoding: str | None, notes: list[str]
) -> list[Submission]:
    """The rows of a form. `given` holds the headings that the user named, by part."""

    def is_header(cells: list[str]) -> bool:
        short = [cell for cell in cells if len(cell) < 300]
        name, text, rule = (_candidates(p, short, given[p]) for p in ("name", "text", "rule"))
        return bool(name) and len({*name, *text, *rule}) > 1 and bool(text or rule)

    table = tables.read_table(
        file, expect=is_header, encoding=encoding, max_rows=_MAX_ROWS, max_bytes=MAX_BYTES
    )
    if table.empty:
        raise ValueError(f"{file.name} has a header but no entries.")
    guess = "" if encoding or tables.is_workbook(file) else tables.encoding_of(file)
    if guess and not guess.startswith(("ascii", "utf")):
        notes.append(
            f"{file.name} does not state its encoding, and was read as {guess}. If any letters "
            "look wrong, name it with encoding= (--encoding), or save the file as UTF-8."
        )
    columns = _columns(table, given, file.name)
    senders = [i for i, head in enumerate(table.columns) if "mail" in _folded(head)]
    times = [i for i, head in enumerate(table.columns) if _folded(head) in _SENT]
    submissions = []
    for number, cells in zip(table.index, table.to_numpy().tolist(), strict=True):
        part = {key: cells[position] for key, position in columns.items()}
        entry = Strategy(part["name"], part.get("text", ""), part.get("rule") or None)
        sender = next((cells[i].casefold() for i in senders if ADDRESS.fullmatch(cells[i])), "")
        sent = cells[times[0]] if times else ""
        submissions.append(Submission(f"row {number}", entry, sender, sent))
    return submissions


def _candidates(
    part: str, headings: Sequence[str], given: str | None, taken: Sequence[int] = ()
) -> list[int]:
    """The positions of the headings that are surest to mean `part`."""
    plain = {i: _folded(head) for i, head in enumerate(headings) if i not in taken}
    if given is not None:
        exact = [i for i in plain if given and headings[i] == given]
        return exact or [i for i in plain if given and plain[i] == _folded(given)]
    plain = {i: _folded(re.sub(r"\(.*", "", headings[i], flags=re.DOTALL)) for i in plain}
    for pattern in _HEADINGS[part]:
        if found := [
            i for i, h in plain.items() if re.fullmatch(pattern, h) and not _ABOUT.search(h)
        ]:
            return found
    return []


def _columns(table: pd.DataFrame, given: Mapping[str, str | None], where: str) -> dict[str, int]:
    """The position of each part's column."""
    headings = list(table.columns)

    def ask(trouble: str) -> ColumnsUnclear:
        return ColumnsUnclear(f"{where} {trouble}.", headings)

    unused = [i for i in range(len(headings)) if not table.iloc[:, i].any()]
    columns: dict[str, int] = {}
    for part in sorted(_HEADINGS, key=lambda part: given[part] is None):
        taken = list(columns.values())
        found = _candidates(part, headings, given[part], taken + unused)
        if not found and (given[part] or part != "name"):
            found = _candidates(part, headings, given[part], taken)[:1]
        if len(found) > 1:
            rivals = " or ".join(repr(headings[i]) for i in found)
            raise ask(f"could have each entry's {part} in {rivals}")
        if found:
            columns[part] = found[0]
        elif given[part]:
            raise ask(f"has no column {given[part]!r}")
    # "Strategy" can head the names or the documents, and sentences are not names.
    if "name" not in columns or (
        given["name"] is None
        and _folded(headings[columns["name"]]) == "strategy"
        and table.iloc[:, columns["name"]].str.contains(r"[.!]$|.{60}").mean() > 0.5
    ):
        raise ask("has no column that is plainly each entry's name")
    if len(columns) == 1:
        raise ask("has no column that is plainly each entry's text or rule")
    return columns


def _folded(heading: str) -> str:
    return name_key(heading, loose=True)
