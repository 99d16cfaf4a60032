"""Read a class's roster, and write it out again with the marks, for its course site to import.

A roster is Canvas's gradebook, Moodle's grading worksheet, or a plain table.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from osdg_kit._core.tables import has_columns, pick_columns, read_table
from osdg_kit._core.text import listing, name_key

_PARTICIPANT = re.compile(r"Participant (\d+)")
_NAME_COLUMNS = ["Student", "Full name", "name"]
# A student may have been told to type any of these as their identifier.
_OWN_COLUMNS = ["identifier", "ID", "SIS Login ID", "SIS User ID", "ID number", "Email address"]
_OWN_COLUMNS += ["Username", *_NAME_COLUMNS]
# A spreadsheet runs a cell that starts like this. A site's own "-" and "-2.5" must not change.
_FORMULA = re.compile(r"^(?=[=+@]|-(?![\d.,]*$))")


class Student(NamedTuple):
    identifier: str
    name: str = ""
    number: str = ""  # what a course site calls them in a download
    # As `name_key` spells them: another name for their file, and all the roster's names for them.
    file: str = ""
    known_as: frozenset[str] = frozenset()


class Roster(NamedTuple):
    """The table as it came, and its students by their row numbers."""

    site: str  # "Canvas", "Moodle" or "plain"
    table: pd.DataFrame
    students: dict[int, Student]


class Marks(NamedTuple):
    """For the questions that were checked, and for the written one. None is no mark."""

    checked: float | None
    written: float | None

    def total(self) -> float:
        return (self.checked or 0) + (self.written or 0)


def read_roster(file: Path) -> Roster:
    """Read a roster, and tell from its headings which site wrote it."""
    table = read_table(file, expect=_is_header)
    columns = pick_columns(table, [], ["file", *_OWN_COLUMNS], where=file.name)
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
    return Student(identifier, name, number, name_key(row.get("file", "")), known_as)


def plain_roster(identifiers: list[str]) -> Roster:
    """The roster of a class that was graded without one."""
    table = pd.DataFrame({"identifier": identifiers}, dtype=object)
    return Roster("plain", table, dict(enumerate(map(Student, identifiers))))


def gradebook(roster: Roster, set_name: str, marks: dict[str, Marks], most: Marks) -> bytes:
    """The roster as a CSV, with two columns for `marks`, which are by each student's `name_key`."""
    table = roster.table.copy()
    columns = [_column(table, set_name), _column(table, f"{set_name} written")]

    def fill(row_number: int, given: Marks) -> None:
        for column, mark in zip(columns, given, strict=True):
            # Where there is no mark, the site's own cell stays. It may say that they are excused.
            if mark is not None:
                table.loc[row_number, column] = _shown(mark)

    for row_number in table.index[table.iloc[:, 0] == "Points Possible"]:  # Canvas has this row.
        fill(row_number, most)
    for row_number, student in roster.students.items():
        theirs = marks[name_key(student.identifier)]
        fill(row_number, theirs)
        if roster.site == "Moodle" and theirs != (None, None):
            # Moodle reads only its own column, which is out of the assignment's maximum.
            maximum = _moodle_maximum(table.loc[row_number]) or most.total()
            # It refuses a grade outside that range, which an adjustment could give.
            total = min(max(theirs.total(), 0), most.total())
            table.loc[row_number, "Grade"] = _shown(total * maximum / most.total())
    safe = table.fillna("").map(_as_text).rename(columns=_as_text)
    # Excel takes a CSV for UTF-8 only if it starts with a byte-order mark. Both sites allow one.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig", "replace")


def _column(table: pd.DataFrame, title: str) -> str:
    """The heading of the column for `title`, which is added if the roster has none."""
    for heading in table.columns:
        # After a first import, Canvas exports the column with a number: "1_dominance (5021)".
        if re.fullmatch(rf"{re.escape(title)}( \(\d+\))?", heading):
            return heading
    # Canvas has its assignments before the totals that it works out itself.
    read_only = list((table == "(read only)").any())
    position = len(read_only)
    if True in read_only:
        position = read_only.index(True)
    table.insert(position, title, pd.Series("", index=table.index, dtype=object))
    return title


def _moodle_maximum(row: pd.Series) -> float | None:
    for heading, cell in row.items():
        if name_key(heading) == "maximum grade" and cell:
            return float(cell.replace(",", "."))
    return None


def _shown(mark: float) -> str:
    return f"{round(mark, 2):g}"


def _as_text(cell: str) -> str:
    return _FORMULA.sub("'", cell)
