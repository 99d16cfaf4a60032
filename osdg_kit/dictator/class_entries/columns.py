"""Which column of a form holds which part of an entry: by its heading, checked by its values."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import pandas as pd

from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.class_entries.privacy import ADDRESS

# The headings that the teacher's page recommends, which win over every other.
_RECOMMENDED = {"name": "strategy name", "rule": "rule optional", "text": "your strategy"}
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
        rf"{_YOUR}({_THING} )?(text|document)",
        rf"{_YOUR}strategy( description)?|(enter|write|paste|type|describe) your strategy .*",
        rf".*\bstrategy\b.*|{_YOUR}(text|document) .*",
        rf"{_YOUR}(description|answer|response|submission|policy|prompt)",
    ),
}
# Headings that ask for a name made up for the game, and headings that ask for a person's.
_CHOSEN = re.compile(r"\b(strategy|entry|team|group|nickname|alias|pseudonym|display name)\b")
_PERSON = re.compile(
    rf"{_YOUR}((full|real|first|given|middle|last|family|student|student s) name|surname|forename"
    r"|student|author|e ?mail( address)?)|(what is |what s |enter )?your name"
)
_PLAIN_NAME = re.compile(r"name ?\d?")
# What a form or a teacher adds about an entry, which is never the entry.
_ABOUT = re.compile(
    r"^(points|feedback|score|grade|marks?|comments?|why|how (confident|sure))\b"
    r"|\b(feedback|score|link|url|id)$|\bconsent\b|^(may|can) we\b|^(i|do you) agree\b"
)
# "3. ", "Q3 - ", or a quiz's "503: ".
_NUMBER = re.compile(r"^\s*(q(uestion)?\s*)?\d+[a-z]?\b[\s.:)\-–]*(?=\w)", re.IGNORECASE)
TIME = re.compile(r"(?=.{6,60}$)(\d{1,4}([-/.] ?)\d\d?\2\d\d?.*|(?=.*\b20\d\d).*\d:\d\d.*)")
# Answers that are no document: a number, a tick, a link, a file's name, an address, a time.
_NOT_PROSE = re.compile(
    rf"{TIME.pattern}|{ADDRESS.pattern}|[\d.,%/ ]+|yes|no|true|false|(i )?(agree|consent)\.?"
    r"|https?://\S+|\S+\.(docx?|pdf|txt|md)",
    re.IGNORECASE,
)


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


def is_header(cells: Sequence[str], given: Mapping[str, str | None]) -> bool:
    """Whether a row has a heading for the names, and another for the texts or the rules."""
    short = [cell for cell in cells if len(cell) < 300]
    name, text, rule = (_matches(p, short, given[p])[0] for p in ("name", "text", "rule"))
    return bool(name) and len({*name, *text, *rule}) > 1 and bool(text or rule)


def is_heading(part: str, cell: str) -> bool:
    """Whether a cell reads like one of the surest headings for `part`."""
    return _matches(part, [cell], None)[1] < 2


def whose_names(heading: str) -> Literal["chosen", "people", "unclear"]:
    """What the heading above the entries' names asks for. "Name" alone does not say."""
    if _CHOSEN.search(_plain(heading)):
        return "chosen"
    if _PERSON.fullmatch(_plain(heading)):
        return "people"
    return "unclear"


def holds_a_persons_name(heading: str) -> bool:
    """Whether a column that is no part of the entry has its sender's name, or a part of it."""
    plain = _plain(heading)
    if "mail" in plain:
        return False
    return bool(_PERSON.fullmatch(plain) or _PLAIN_NAME.fullmatch(plain))


def mostly(column: pd.Series, pattern: re.Pattern[str]) -> bool:
    """Whether most of a column's answers are of one kind."""
    answers = [cell for cell in column if cell]
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in answers) > len(answers)


def find_columns(
    table: pd.DataFrame, given: Mapping[str, str | None], where: str
) -> dict[str, int]:
    """The position of each part's column. `given` holds the headings that the user named."""
    headings = list(table.columns)
    values = [table.iloc[:, i] for i in range(len(headings))]
    empty = [i for i, column in enumerate(values) if not column.any()]
    not_prose = [i for i, column in enumerate(values) if mostly(column, _NOT_PROSE)]

    def ask(trouble: str) -> ColumnsUnclear:
        return ColumnsUnclear(f"{where} {trouble}.", headings)

    columns: dict[str, int] = {}
    for part in sorted(_HEADINGS, key=lambda part: given[part] is None):
        taken = list(columns.values())
        found, rank = _matches(part, headings, given[part], taken)
        if rank >= 0 or len(found) > 1:
            taken += not_prose if part == "text" and not given[part] else []
            found, rank = _matches(part, headings, given[part], taken + empty)
            if not found and (given[part] or part != "name"):
                found = _matches(part, headings, given[part], taken)[0][:1]
        if part == "text" and rank >= 2 and len(found) == 1:
            # A heading that only hints at the text is in doubt if other answers are longer.
            rest = (i for i, h in enumerate(headings) if not _ABOUT.search(_plain(h)))
            words = {i: values[i].str.count(r"\S+").sum() for i in rest if i not in taken}
            found += [i for i in words if words[i] > words[found[0]]]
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
        and _plain(headings[columns["name"]]) == "strategy"
        and values[columns["name"]].str.contains(r"[.!]$|.{60}").mean() > 0.5
    ):
        raise ask("has no column that is plainly each entry's name")
    if len(columns) == 1:
        raise ask("has no column that is plainly each entry's text or rule")
    return columns


def _matches(
    part: str, headings: Sequence[str], given: str | None, taken: Sequence[int] = ()
) -> tuple[list[int], int]:
    """The positions of the headings that are surest to mean `part`, and their pattern's rank.

    A heading that the user named, or a recommended one, has the rank −1.
    """
    free = {i: heading for i, heading in enumerate(headings) if i not in taken}
    wanted = _RECOMMENDED[part] if given is None else given
    for spelt in (str, _unnumbered) if given else (_unnumbered,):
        if found := [i for i in free if wanted and spelt(free[i]) == spelt(wanted)]:
            return found, -1
    plain = {i: key for i in free if not _ABOUT.search(key := _plain(free[i]))}
    for rank, pattern in enumerate(_HEADINGS[part] if given is None else ()):
        if found := [i for i in plain if re.fullmatch(pattern, plain[i])]:
            return found, rank
    return [], len(_HEADINGS[part])


def _unnumbered(heading: str) -> str:
    return name_key(_NUMBER.sub("", heading), loose=True)


def _plain(heading: str) -> str:
    """A heading without its number, and without the help text that follows a bracket."""
    return _unnumbered(heading.partition("(")[0])
