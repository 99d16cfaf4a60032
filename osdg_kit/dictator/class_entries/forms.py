"""Submissions from a form's export: a row each."""

import re
from collections.abc import Mapping
from functools import partial

import pandas as pd

from osdg_kit._core import tables
from osdg_kit._core.text import name_key
from osdg_kit.dictator.class_entries.columns import (
    TIME,
    find_columns,
    holds_a_persons_name,
    is_header,
    is_heading,
    mostly,
    whose_names,
)
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.class_entries.privacy import ADDRESS
from osdg_kit.dictator.class_entries.submissions import MAX_BYTES, MAX_SUBMISSIONS, Submission
from osdg_kit.dictator.game.strategy import Strategy

_SENT = ("timestamp", "completion time", "submitted", "submitted at", "enddate", "end date")


def read_form(
    file: tables.File, given: Mapping[str, str | None], encoding: str | None, pool: Pool
) -> list[Submission]:
    """The rows of a form. `pool` gets the columns that were used, and any notes."""
    expect = partial(is_header, given=given)
    table = tables.read_table(
        file, expect=expect, encoding=encoding, max_rows=MAX_SUBMISSIONS, max_bytes=MAX_BYTES
    )
    more = _header_rows(table)
    pool.notes += [f"Row {row} was read as part of the header." for row in table.index[:more]]
    table = table.iloc[more:]
    if table.empty:
        raise ValueError(f"{file.name} has a header but no entries.")
    guess = "" if encoding or tables.is_workbook(file) else tables.encoding_of(file)
    if guess and not guess.startswith(("ascii", "utf")):
        pool.notes.append(
            f"{file.name} does not state its encoding, and was read as {guess}. If any letters "
            "look wrong, name it with encoding= (--encoding), or save the file as UTF-8."
        )
    columns = find_columns(table, given, file.name)
    pool.columns = {part: table.columns[columns[part]] for part in given if part in columns}
    parts = {part: table.iloc[:, position] for part, position in columns.items()}
    others = [table.iloc[:, i] for i in range(table.shape[1]) if i not in columns.values()]
    if "rule" not in parts and given["rule"] is None:
        pool.notes += [
            f"The column {column.name!r} seems to hold rules, and was not read. Name it with "
            "rule= (--rule-column)."
            for column in others
            if column.str.match(r"(?i)(not )?\(?shares\(").any()
        ]
    senders = [column for column in others if any(map(ADDRESS.fullmatch, column))]
    senders.sort(key=lambda column: column.nunique() == 1)  # The teacher's tells no one apart.
    times = [column for column in others if name_key(column.name) in _SENT or mostly(column, TIME)]
    times.sort(key=lambda c: (name_key(c.name) not in _SENT, not c.str.contains(":").any()))
    blank = pd.Series("", table.index)
    name, text, rule = (parts.get(part, blank) for part in ("name", "text", "rule"))
    sender, sent = [*senders, blank][0].str.casefold(), [*times, blank][0]
    about_people = [column for column in others if holds_a_persons_name(str(column.name))]
    people = {row: _person([column[row] for column in about_people]) for row in table.index}
    personal = _named_after_people(name, people, has_other_columns=bool(others))
    return [
        Submission(
            f"row {row}",
            Strategy(name[row], text[row], rule[row] or None),
            sender[row] if ADDRESS.fullmatch(sender[row]) else "",
            sent[row],
            person=people[row],
            named_after_person=personal,
        )
        for row in table.index
    ]


def _named_after_people(names: pd.Series, people: dict[int, str], has_other_columns: bool) -> bool:
    """Whether the entries' names have to be taken for people's. `people` has each row's sender."""
    asked_for = whose_names(str(names.name))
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


def _header_rows(table: pd.DataFrame) -> int:
    """How many more rows of header a survey tool wrote: the questions, their codes, their kinds."""
    for count in (2, 1):
        cells = table.iloc[count - 1 : count].to_numpy().ravel()
        codes = any(c.startswith('{"ImportId"') or c == "Open-Ended Response" for c in cells)
        questions = all(any(is_heading(part, c) for c in cells) for part in ("name", "text"))
        # Words, such as "Start Date", above every column of times.
        above = [c for i, c in enumerate(cells) if mostly(table.iloc[count:, i], TIME)]
        labels = above and all(
            re.search(r"\w", cell) and not re.search(r"\d", cell) for cell in above
        )
        if codes or (count == 1 and (questions or labels)):
            return count
    return 0
