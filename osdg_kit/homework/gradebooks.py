"""The marks as a course site imports them: its own roster, with the marks filled in."""

import re
from pathlib import Path

import pandas as pd

from osdg_kit._core.files import write_file
from osdg_kit._core.text import name_key
from osdg_kit.homework.grading import digest
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.rosters import Roster, Student
from osdg_kit.homework.workbook import ADJUSTMENT, WRITTEN_MARK, Row

# A spreadsheet runs a cell that starts like this. A site's own "-" and "-2.5" must not change.
_FORMULA = re.compile(r"[=+@]|-(?![\d.,]*$)")


def gradebook(
    roster: Roster | None, rows: dict[str, Row], problem_set: ProblemSet, checked_points: float
) -> pd.DataFrame:
    """The roster, with a column for the checked questions and one for the written question."""
    roster = roster or _roster_of(rows)
    table = roster.table.copy()
    checked_column = _column(table, problem_set.name)
    written_column = _column(table, f"{problem_set.name} written")
    points = checked_points + problem_set.written_points

    if roster.site == "Canvas":
        points_row = table.iloc[:, 0] == "Points Possible"
        table.loc[points_row, checked_column] = _shown(checked_points)
        table.loc[points_row, written_column] = _shown(problem_set.written_points)
    for row_number, student in roster.students.items():
        row = rows[name_key(student.identifier)]
        checked = _sum(row.get("total"), row.get(ADJUSTMENT))
        written = row.get(WRITTEN_MARK)
        # Where there is no mark, the site's own cell stays. It may say that a student is excused.
        if checked is not None:
            table.loc[row_number, checked_column] = _shown(checked)
        if written is not None:
            table.loc[row_number, written_column] = _shown(written)
        grade = _sum(checked, written)
        if roster.site == "Moodle" and grade is not None:
            # Moodle reads only its own column, which is out of the assignment's maximum.
            maximum = _moodle_maximum(table.loc[row_number]) or points
            # It refuses a grade outside that range, which an adjustment could give.
            grade = min(max(grade, 0), points)
            table.loc[row_number, "Grade"] = _shown(grade * maximum / points)
    return table.fillna("")


def check_replaceable(file: Path, problem_set: ProblemSet) -> None:
    """Refuse to go on if `file` holds anything but what grading this set wrote there."""
    if file.exists() and not _receipt(file.read_bytes(), problem_set).exists():
        raise ValueError(
            f"{file} was edited, or was not written for this set, and grading would replace it. "
            f"Rename it. Marks that you type are kept only in {file.with_suffix('.xlsx').name}."
        )


def save_gradebook(table: pd.DataFrame, file: Path, problem_set: ProblemSet) -> None:
    """Write the CSV, and a receipt by which a later run knows that nobody has edited it."""
    safe = table.map(_as_text).rename(columns=_as_text)
    # Excel takes a CSV for UTF-8 only if it starts with a byte-order mark. Both sites allow one.
    content = safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig", "replace")
    write_file(_receipt(content, problem_set), content)
    write_file(file, content)


def _receipt(content: bytes, problem_set: ProblemSet) -> Path:
    return problem_set.folder / "results" / f"{digest(content.hex())}.csv"


def _roster_of(rows: dict[str, Row]) -> Roster:
    identifiers = [row["identifier"] for row in rows.values()]
    students = dict(enumerate(map(Student, identifiers)))
    return Roster("plain", pd.DataFrame({"identifier": identifiers}, dtype=object), students)


def _column(table: pd.DataFrame, title: str) -> str:
    """The heading of the column for `title`, which is added if the roster has none."""
    for heading in table.columns:
        # After a first import, Canvas exports the column with a number: "1_dominance (5021)".
        if re.fullmatch(rf"{re.escape(title)}( \(\d+\))?", heading):
            return heading
    # Canvas has its assignments before the totals that it works out itself.
    read_only = list((table == "(read only)").any())
    position = [*read_only, True].index(True)
    table.insert(position, title, pd.Series("", index=table.index, dtype=object))
    return title


def _moodle_maximum(row: pd.Series) -> float | None:
    for heading, cell in row.items():
        if name_key(heading) == "maximum grade" and cell:
            return float(cell.replace(",", "."))
    return None


def _sum(*marks: float | None) -> float | None:
    """The sum of the marks that there are, or None if there are none."""
    given = [mark for mark in marks if mark is not None]
    if not given:
        return None
    return sum(given)


def _shown(mark: float) -> str:
    return f"{round(mark, 2):g}"


def _as_text(cell: str) -> str:
    if _FORMULA.match(cell):
        return f"'{cell}"
    return cell
