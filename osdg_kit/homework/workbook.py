"""The teacher's table of marks. What they type in it is kept when the class is graded again."""

import re
import time
from pathlib import Path
from typing import Any

import pandas as pd

from osdg_kit._core import checks
from osdg_kit._core.files import write_file, write_tables
from osdg_kit._core.tables import read_table
from osdg_kit._core.text import name_key
from osdg_kit.homework.downloads import HandedIn
from osdg_kit.homework.grading import Graded, digest
from osdg_kit.homework.notebooks import shares_a_heading, written_answer
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.rosters import Marks, Student
from osdg_kit.homework.submissions import Submission

Row = dict[str, Any]

# The teacher fills in these two.
WRITTEN_MARK = "written mark"
ADJUSTMENT = "adjustment"
# These let a later run tell whose table it is, whose numbers are taken, and what has changed.
_TYPED = "typed identifier"
_SET = "set"
_VERSION = "answer version"
_AS_GRADED = "marks as graded"
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*%]')


class Workbook:
    """The rows of the table, by identifier. They begin as the rows that the file already has."""

    def __init__(self, file: Path, problem_set: ProblemSet, questions: list[str]) -> None:
        self.rows: dict[str, Row] = {}
        self._file = file
        self._problem_set = problem_set
        self._label = f"{problem_set.name}, {problem_set.phrase}"
        self._mark_columns = [*questions, "total"]
        self._strays: list[Row] = []
        if file.exists():
            self._read()

    def update(self, submissions: list[Submission], graded: dict[str, Graded]) -> None:
        """Bring the rows up to date with what was handed in."""
        for submission in submissions:
            student = submission.student
            fresh = {"identifier": student.identifier, "name": student.name, _SET: self._label}
            fresh["note"] = " ".join(submission.notes) or "No file was handed in."
            if not student.identifier:
                self._strays.append(fresh)
                continue
            row = self.rows.setdefault(name_key(student.identifier), {})
            if student.identifier in graded:
                row |= fresh | self._graded_row(submission, graded[student.identifier], row)
            elif not row.get(_VERSION):
                row |= fresh
            elif submission.notes:
                row["note"] = f"{fresh['note']} The marks are those of an earlier notebook."
            # Otherwise the row stays as it is: this download may hold only the late submissions.

    def typed(self) -> dict[str, str]:
        """For each student in the table, the identifier that is typed in their notebook."""
        return {student: row.get(_TYPED, "") for student, row in self.rows.items()}

    def pages(self) -> set[str]:
        """The file names of the students' feedback pages."""
        return {row.get("feedback", "") for row in self.rows.values()}

    def marks(self) -> dict[str, Marks]:
        """Each student's marks, with any adjustment added to the total."""
        marks = {}
        for student, row in self.rows.items():
            checked = row.get("total")
            if row.get(ADJUSTMENT) is not None:
                checked = (checked or 0) + row[ADJUSTMENT]
            marks[student] = Marks(checked, row.get(WRITTEN_MARK))
        return marks

    def table(self) -> pd.DataFrame:
        """All the rows, with any columns that the teacher added at the end."""
        ours = ["identifier", "name", *self._mark_columns, WRITTEN_MARK, ADJUSTMENT, "note"]
        ours += ["written", "file", "feedback", _TYPED, _SET, _VERSION, _AS_GRADED]
        table = pd.DataFrame([*self.rows.values(), *self._strays])
        return table.reindex(columns=[*ours, *table.columns.difference(ours, sort=False)])

    def save(self) -> None:
        """Write the table. Colours and extra sheets are not kept, so a copy is made first."""
        if self._file.exists():
            copy = f"{self._file.stem} before {time.strftime('%Y-%m-%d %H.%M.%S')}.xlsx"
            write_file(self._problem_set.results / copy, self._file.read_bytes())
        write_tables({"marks": self.table()}, self._file)

    def _graded_row(self, submission: Submission, graded: Graded, earlier: Row) -> Row:
        row: Row = graded.marks() | {"total": graded.total()}
        row[_AS_GRADED] = self._marks_in_words(row)
        row["file"] = str(graded.file.path)
        row["feedback"] = _page_name(submission.student, graded.file)
        row[_TYPED] = submission.typed
        row["written"] = self._written_answers(submission)
        row[_VERSION] = "v" + digest(row["written"])

        notes = submission.notes + _notes_on(graded)
        if not shares_a_heading(graded.file.cells, self._problem_set.handout):
            notes.insert(0, "It has none of this set's headings, so it may be the wrong notebook.")
        if len(submission.notebooks) > 1:
            notes.append(f"The best of {len(submission.notebooks)} notebooks counts.")
        if row["total"] < (earlier.get("total") or 0):
            notes.append(f"Its total was {earlier['total']:g} before.")
        if earlier.get("written") and not row["written"]:
            row["written"] = earlier["written"]
            row[_VERSION] = earlier[_VERSION]
            notes.append("The written answer is that of an earlier notebook.")
        if self._problem_set.written_points and not row["written"]:
            notes.append("It has no written answer.")
        answer_changed = earlier.get(_VERSION) not in (None, "", row[_VERSION])
        if answer_changed and earlier.get(WRITTEN_MARK) is not None:
            notes.append(f"The written answer is new. The old one had {earlier[WRITTEN_MARK]:g}.")
            row[WRITTEN_MARK] = None
        row["note"] = " ".join(notes)
        return row

    def _written_answers(self, submission: Submission) -> str:
        """What is written in any of a student's notebooks. Answers that differ are all given."""
        paths = {}
        for file in submission.notebooks:
            paths[written_answer(file.cells, self._problem_set.handout)] = file.path
        paths.pop("", None)
        if len(paths) == 1:
            return next(iter(paths))
        return "\n\n".join(f"In {path}:\n{answer}" for answer, path in paths.items())

    def _read(self) -> None:
        table = read_table(self._file, expect=["identifier", _SET])
        needed = {"identifier", _SET, _VERSION, _AS_GRADED}
        if not needed <= set(table.columns) or set(table[_SET]) - {self._label, ""}:
            raise ValueError(
                f"{self._file} is not the table of marks for this set, and would be lost. "
                "Give a new name as --out."
            )
        for row_number, row in table[table["identifier"] != ""].to_dict("index").items():
            place = f"Row {row_number} of {self._file.name}"
            for column in (*self._mark_columns, WRITTEN_MARK, ADJUSTMENT):
                row[column] = _number(row.get(column, ""), f"{place}, under {column!r},")
            self._check_marks(row, place)
            if name_key(row["identifier"]) in self.rows:
                raise ValueError(f"{place} has the identifier of an earlier row. Remove one.")
            self.rows[name_key(row["identifier"])] = row

    def _check_marks(self, row: Row, place: str) -> None:
        now = set(self._marks_in_words(row).split(", "))
        before = set(row[_AS_GRADED].split(", "))
        # A question may have been removed from the set since, which is no edit.
        if now - before - {""}:
            raise ValueError(
                f"{place} has a mark that was changed by hand, and grading would undo that. Put "
                f"it back as it is under {_AS_GRADED!r}, and type the change under {ADJUSTMENT!r}."
            )
        most = self._problem_set.written_points
        if not 0 <= (row[WRITTEN_MARK] or 0) <= most:
            raise ValueError(f"{place} has a written mark that is not between 0 and {most:g}.")

    def _marks_in_words(self, row: Row) -> str:
        filled = [column for column in self._mark_columns if row[column] is not None]
        return ", ".join(f"{column} {row[column]:g}" for column in filled)


def _page_name(student: Student, file: HandedIn) -> str:
    """A course site returns a page to its student if its name begins as their own file's did."""
    start = student.identifier
    given = file.site_name()
    if given:
        start = given.prefix
    safe = _NOT_IN_FILE_NAMES.sub(lambda found: f"%{ord(found[0]):02X}", start)
    return f"{safe}_feedback.html"


def _notes_on(graded: Graded) -> list[str]:
    """What a teacher should know about a run: its first error, and any check that broke."""
    notes = []
    for error in graded.errors[:1]:
        notes.append(f"Its first error is at `{error['line']}`: {error['message'].rstrip('.')}.")
    for outcome in graded.outcomes:
        if outcome["broke"]:
            notes.append(f"A check of {outcome['question']} could not use the answer.")
    return list(dict.fromkeys(notes))


def _number(text: str, place: str) -> float | None:
    if not text:
        return None
    try:
        return checks.number(place, float(text.replace(",", ".")))  # "nan" is no mark.
    except ValueError:
        raise ValueError(f"{place} has {text!r}, which is not a number.") from None
