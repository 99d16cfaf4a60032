"""Submissions from a form's export: which column holds which part, and an entry from each row."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import pandas as pd

from osdg_kit._core import tables
from osdg_kit._core.text import listing, name_key
from osdg_kit.dictator.class_entries.senders import ADDRESS, MIN_LETTERS_IN_A_NAME, WORD
from osdg_kit.dictator.class_entries.submissions import (
    MAX_BYTES,
    MAX_SUBMISSIONS,
    Reading,
    Submission,
)
from osdg_kit.dictator.game.strategy import Strategy

_SENT = ("timestamp", "completion time", "submitted", "submitted at", "enddate", "end date")
# Qualtrics and SurveyMonkey write these in the last row of their headers.
_SURVEY_CODE = re.compile(r'\{"ImportId".*|Open-Ended Response')
_RULE = re.compile(r"(not )?\(?shares\(", re.IGNORECASE)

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
        rf"{_YOUR}({_THING} )?(text|document)|{_YOUR}strategy( description)?"
        r"|(enter|write|paste|type|describe) your strategy .*",
        rf".*\bstrategy\b.*|{_YOUR}(text|document) .*"
        rf"|{_YOUR}(description|answer|response|submission|policy|prompt)",
    ),
}
# A heading's rank is its place in those lists. One that was named or recommended comes first.
_CERTAIN = -1
# The second kind of heading for the text, such as "Answer", could be about anything.
_VAGUE = 1
# What a form or a teacher asks or adds about an entry, which is never the entry.
_ABOUT = re.compile(
    r"^(points|feedback|score|grade|marks?|comments?|why|how(?! will| would))\b"
    r"|\b(feedback|score|link|url|id)$|\bconsent\b|^(may|can) we\b|^(i|do you) agree\b"
)
# Headings that ask for a name made up for the game, and headings that ask for a person's.
_CHOSEN = re.compile(r"\b(strategy|entry|team|group|nickname|alias|pseudonym|display name)\b")
_WHO = "name|surname|forename|firstname|lastname|student|author|participant|(team)?member|teammate"
_AROUND_WHO = (
    "please|enter|type|write|list|give|what|who|is|are|s|your|the|all|and|or|of|in|here|user|full"
    "|real|legal|preferred|first|given|middle|last|family|team|group|other|\\d"
)
# Every word has to be one of those, so that "Course name" and "Student number" are no person.
_PERSON = re.compile(rf"(({_AROUND_WHO}) )*({_WHO})s?( ({_WHO}|{_AROUND_WHO})s?)*")
_MEMBERS = re.compile(r"member|teammate|\bstudents\b|\bnames\b", re.IGNORECASE)
_EMAIL = re.compile(rf"{_YOUR}e ?mail( address)?")
_PLAIN_NAME = re.compile(r"name ?\d?")
# "3. ", "Q3 - ", or a quiz's "503: ".
_NUMBER = re.compile(r"^\s*(q(uestion)?\s*)?\d+[a-z]?\b[\s.:)\-–]*(?=\w)", re.IGNORECASE)
# A date in figures, or anything with a year and a time of day.
_TIME = re.compile(r"(?=.{6,60}$)(\d{1,4}([-/.] ?)\d\d?\2\d\d?.*|(?=.*\b20\d\d).*\d:\d\d.*)")
_SENTENCE = re.compile(r".*[.!]|.{60,}", re.DOTALL)


def read_form(file: tables.File, given: Mapping[str, str | None], encoding: str | None) -> Reading:
    """A submission for each row. `given` has the headings that the user named, by part."""
    expect = partial(_is_header, given=given)
    table = tables.read_table(
        file, expect=expect, encoding=encoding, max_rows=MAX_SUBMISSIONS, max_bytes=MAX_BYTES
    )
    skipped = _further_header_rows(table)
    notes = [f"Row {row} was read as part of the header." for row in table.index[:skipped]]
    table = table.iloc[skipped:]
    if table.empty:
        raise ValueError(f"{file.name} has a header but no entries.")
    if not encoding and not tables.is_workbook(file):
        guess = tables.encoding_of(file)
        if not guess.startswith(("ascii", "utf")):
            notes.append(
                f"{file.name} does not state its encoding, and was read as {guess}. If any letters "
                "look wrong, name it with encoding= (--encoding), or save the file as UTF-8."
            )

    columns = _find_columns(table, given, file.name)
    parts = {part: table.iloc[:, columns[part]] for part in given if part in columns}
    others = [table.iloc[:, i] for i in range(table.shape[1]) if i not in columns.values()]
    if "rule" not in parts and given["rule"] is None:
        for column in others:
            if any(map(_RULE.match, column)):
                notes.append(
                    f"The column {column.name!r} seems to hold rules, and was not read. Name it "
                    "with rule= (--rule-column)."
                )
    headings = {part: str(column.name) for part, column in parts.items()}
    return Reading(file.name, _submissions(parts, others), notes, headings)


def _submissions(parts: Mapping[str, pd.Series], others: list[pd.Series]) -> list[Submission]:
    """The entries in `parts`, each with what the `others` columns say of who sent it and when."""
    names = parts["name"]
    blank = pd.Series("", names.index)
    texts = parts.get("text", blank)
    rules = parts.get("rule", blank)

    with_addresses = [column for column in others if any(map(ADDRESS.fullmatch, column))]
    # A column that has the teacher's address in every row tells nobody apart.
    varied = [column for column in with_addresses if column.nunique() > 1]
    senders = next(iter(varied + with_addresses), blank)
    times = _times_sent(others, default=blank)
    about_people = [column for column in others if _holds_a_persons_name(str(column.name))]
    people = {row: _person([column[row] for column in about_people]) for row in names.index}
    # A list of members may leave the sender out, so it cannot show that a name is not theirs.
    about_sender = [column for column in about_people if not _MEMBERS.search(str(column.name))]
    own_names = {row: _person([column[row] for column in about_sender]) for row in names.index}
    named_after_people = _named_after_people(names, own_names, has_other_columns=bool(others))

    submissions = []
    for row in names.index:
        sender = ""
        if ADDRESS.fullmatch(senders[row]):
            sender = senders[row].casefold()
        submission = Submission(
            place=f"row {row}",
            entry=Strategy(names[row], texts[row], rules[row] or None),
            sender=sender,
            sent=times[row],
            person=people[row] or _name_in_address(sender) or _name_in_address(names[row]),
            named_after_person=named_after_people,
        )
        submissions.append(submission)
    return submissions


def _times_sent(columns: list[pd.Series], default: pd.Series) -> pd.Series:
    """The column that says when each row was sent: by its heading, or else by its values."""
    headed = [column for column in columns if name_key(column.name) in _SENT]
    candidates = headed or [column for column in columns if _mostly(column, _TIME)]
    # One with the time of day is better than one of dates alone.
    return max(candidates, key=lambda column: column.str.contains(":").any(), default=default)


def _named_after_people(names: pd.Series, people: dict[int, str], has_other_columns: bool) -> bool:
    """Whether the entries' names have to be taken for people's. `people` has each row's sender."""
    asked_for = _whose_names(str(names.name))
    if asked_for != "unclear":
        return asked_for == "people"
    # A form's export always has more columns. A table of nothing but entries was typed by hand.
    if not has_other_columns:
        return any(map(ADDRESS.fullmatch, names))
    if not any(people.values()):
        return True
    # The form has the senders' names elsewhere, so these are others, unless they repeat them.
    for row, person in people.items():
        words = set(name_key(names[row], loose=True).split())
        if words and words <= set(name_key(person, loose=True).split()):
            return True
    return False


def _person(cells: list[str]) -> str:
    """One name from the columns that hold it, such as "First name" and "Last name"."""
    words = [word for cell in cells for word in cell.split() if not ADDRESS.fullmatch(word)]
    return " ".join(dict.fromkeys(words))


def _name_in_address(cell: str) -> str:
    """The words before the @, as in pat.doe@example.org. Nothing if the cell is no address."""
    if not ADDRESS.fullmatch(cell):
        return ""
    words = WORD.findall(re.split("[@+]", cell.casefold())[0])
    if len("".join(words)) < MIN_LETTERS_IN_A_NAME:
        return ""
    return " ".join(words)


def _further_header_rows(table: pd.DataFrame) -> int:
    """How many more rows of header a survey tool wrote: the questions, and then their codes."""
    if table.empty:
        return 0
    if len(table) > 1 and any(map(_SURVEY_CODE.fullmatch, table.iloc[1])):
        return 2
    cells = list(table.iloc[0])
    has_codes = any(map(_SURVEY_CODE.fullmatch, cells))
    has_headings = _is_header(cells, given=dict.fromkeys(_HEADINGS))
    # In any language, a header has words such as "Start Date" above the columns of times.
    above_times = [cell for i, cell in enumerate(cells) if _mostly(table.iloc[1:, i], _TIME)]
    has_labels = bool(above_times) and all(map(_is_label, above_times))
    if has_codes or has_headings or has_labels:
        return 1
    return 0


def _is_label(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not any(map(str.isdigit, cell))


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


def _is_header(cells: Sequence[str], given: Mapping[str, str | None]) -> bool:
    """Whether a row has a heading for the names, and another for the texts or the rules."""
    short = [cell for cell in cells if len(cell) < 300]
    fitting = {}
    for part in _HEADINGS:
        fitting[part] = {cell for cell in short if _rank(part, cell, given[part]) is not None}
    names = fitting["name"]
    contents = fitting["text"] | fitting["rule"]
    # "Strategy" fits both, and one cell cannot be both.
    return bool(names and contents) and len(names | contents) > 1


def _whose_names(heading: str) -> Literal["chosen", "people", "unclear"]:
    """What the heading above the entries' names asks for. "Name" alone does not say."""
    plain = _plain(heading)
    # "Your name or team name" gets some people's names.
    choices = re.split(r"\b(?:or|and)\b|/", heading.casefold())
    if len(choices) > 1 and any(map(_holds_a_persons_name, choices)):
        return "people"
    if _PLAIN_NAME.fullmatch(plain):
        return "unclear"
    if _holds_a_persons_name(heading) or _EMAIL.fullmatch(plain):
        return "people"
    if _CHOSEN.search(plain):
        return "chosen"
    return "unclear"


def _holds_a_persons_name(heading: str) -> bool:
    """Whether a heading asks for a person's name, a part of it, or the names of a team's people."""
    plain = _plain(heading)
    # "Team members" asks for people, but "Team name" and "Team names" do not.
    if _CHOSEN.search(plain) and not _MEMBERS.search(plain.replace("names", "name")):
        return False
    return bool(_PERSON.fullmatch(plain) or _PLAIN_NAME.fullmatch(plain))


def _mostly(column: pd.Series, pattern: re.Pattern[str]) -> bool:
    """Whether most of a column's answers are of one kind."""
    answers = [cell for cell in column if cell]
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in answers) > len(answers)


def _find_columns(
    table: pd.DataFrame, given: Mapping[str, str | None], where: str
) -> dict[str, int]:
    """The position of each part's column. `given` holds the headings that the user named."""
    headings = list(table.columns)
    columns: dict[str, int] = {}
    # The columns that the user named are taken first.
    for part in sorted(_HEADINGS, key=lambda part: given[part] is None):
        free = {i: table.iloc[:, i] for i in range(len(headings)) if i not in columns.values()}
        found = _likeliest(part, free, given[part])
        if len(found) > 1:
            rivals = " or ".join(repr(headings[i]) for i in found)
            raise ColumnsUnclear(f"{where} could have each entry's {part} in {rivals}.", headings)
        if found:
            columns[part] = found[0]
        elif given[part]:
            raise ColumnsUnclear(f"{where} has no column {given[part]!r}.", headings)
    if "name" not in columns:
        raise ColumnsUnclear(f"{where} has no column that is plainly each entry's name.", headings)
    if len(columns) == 1:
        trouble = f"{where} has no column that is plainly each entry's text or rule."
        raise ColumnsUnclear(trouble, headings)
    return columns


def _likeliest(part: str, columns: Mapping[int, pd.Series], given: str | None) -> list[int]:
    """The positions of the columns whose headings fit `part` best. Several mean a doubt."""
    exact = [position for position, column in columns.items() if given and column.name == given]
    if len(exact) == 1:
        return exact
    by_rank = defaultdict(list)
    for position, column in columns.items():
        rank = _rank(part, str(column.name), given)
        if rank == _CERTAIN or (rank is not None and column.any()):
            by_rank[rank].append(position)
    if not by_rank:
        return []
    best = min(by_rank)
    found = by_rank[best]

    if part == "text":
        return _likeliest_text(found, columns, is_vague=best == _VAGUE)
    # "Strategy" can head the names or the documents, and sentences are not names.
    column = columns[found[0]]
    is_called_strategy = _plain(str(column.name)) == "strategy"
    if part == "name" and not given and is_called_strategy and _mostly(column, _SENTENCE):
        return []
    return found


def _likeliest_text(
    fitting: list[int], columns: Mapping[int, pd.Series], is_vague: bool
) -> list[int]:
    """Which columns could be the text, to judge by their answers. All `fitting` fit equally."""
    words = {position: _count_words(column) for position, column in columns.items()}
    # A number, a tick or a link is a single word, so such a column is no rival to one of prose.
    prose = [position for position in fitting if words[position] > len(columns[position])]
    found = prose or fitting
    if is_vague:
        most = max(words[position] for position in found)
        for position, column in columns.items():
            if words[position] > most and not _is_about(column.name):
                found.append(position)
    return found


def _rank(part: str, heading: str, given: str | None) -> int | None:
    """How well a heading fits `part`: the lower the better, and None if it does not fit."""
    if given is not None:
        if given and _unnumbered(heading) == _unnumbered(given):
            return _CERTAIN
        return None
    if _unnumbered(heading) == _RECOMMENDED[part]:
        return _CERTAIN
    if _is_about(heading):
        return None
    for rank, pattern in enumerate(_HEADINGS[part]):
        if re.fullmatch(pattern, _plain(heading)):
            return rank
    return None


def _is_about(heading: object) -> bool:
    return bool(_ABOUT.search(_plain(str(heading))))


def _count_words(column: pd.Series) -> int:
    """How many words a column has. A number is no word, and an address or a link is one."""
    words = " ".join(column).split()
    return sum(1 for word in words if WORD.search(word))


def _unnumbered(heading: str) -> str:
    return name_key(_NUMBER.sub("", heading), loose=True)


def _plain(heading: str) -> str:
    """A heading without its number, and without the help text that follows a bracket."""
    return _unnumbered(heading.partition("(")[0])
