"""Who is in the class: Canvas's gradebook, Moodle's grading worksheet, or a plain table."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from osdg_kit._core.tables import has_columns, pick_columns, read_table
from osdg_kit._core.text import listing, name_key

_PARTICIPANT = re.compile(r"Participant (\d+)")
_NAME_COLUMNS = ["Student", "Full name", "name"]
# A student may have been told to type any of these as their identifier.
_OWN_COLUMNS = ["identifier", "ID", "SIS Login ID", "SIS User ID", "ID number", "Email address"]
_OWN_COLUMNS += ["Username", *_NAME_COLUMNS]


@dataclass(frozen=True)
class Student:
    """`number` is what a course site calls them in a download, and `file` a plain roster's word."""

    identifier: str
    name: str = ""
    number: str = ""
    file: str = ""
    # Every way in which the roster names them, as `name_key` spells it.
    known_as: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Roster:
    """The table as it came, and its students by their row numbers."""

    site: Literal["Canvas", "Moodle", "plain"]
    table: pd.DataFrame
    students: dict[int, Student]


def read_roster(file: Path) -> Roster:
    """Read a roster, and tell from its headings which site wrote it."""
    table = read_table(file, expect=_is_header)
    columns = pick_columns(table, [], ["file", *_OWN_COLUMNS], where=file.name)
    site: Literal["Canvas", "Moodle", "plain"]
    if has_columns(table, ["ID", "Section"]) and "identifier" not in columns:
        site = "Canvas"
        # Rows such as "Points Possible" have no ID, and are not students.
        columns = columns[columns["ID"] != ""]
    elif "identifier" not in columns:
        raise ValueError(
            f"{file.name} has no column 'identifier'. Its columns are "
            f"{listing(map(repr, table.columns))}. Give a table with that column, Canvas's "
            "gradebook, or Moodle's grading worksheet, downloaded with the language set to English."
        )
    elif columns["identifier"].str.fullmatch(_PARTICIPANT).any():
        site = "Moodle"
    else:
        site = "plain"

    students = {}
    seen = {""}
    for row_number, row in columns.to_dict("index").items():
        student = _student(row, site)
        if name_key(student.identifier) in seen:
            raise ValueError(
                f"Row {row_number} of {file.name} has no identifier, or that of an earlier row."
            )
        seen.add(name_key(student.identifier))
        students[row_number] = student
    if not students:
        raise ValueError(f"{file.name} lists no students.")
    return Roster(site, table, students)


def _is_header(cells: list[str]) -> bool:
    headings = {name_key(cell) for cell in cells}
    return "identifier" in headings or {"id", "section"} <= headings


def _student(row: dict[str, str], site: str) -> Student:
    number = ""
    if site == "Canvas":
        number = row["ID"].removesuffix(".0")  # as a spreadsheet may have saved it
        identifier = row.get("SIS Login ID") or number
    else:
        identifier = row["identifier"]
        participant = _PARTICIPANT.fullmatch(identifier)
        if participant:
            number = participant[1]
    name = next((row[column] for column in _NAME_COLUMNS if column in row), "")
    known_as = frozenset(name_key(row[column]) for column in _OWN_COLUMNS if row.get(column))
    return Student(identifier, name, number, row.get("file", ""), known_as)
