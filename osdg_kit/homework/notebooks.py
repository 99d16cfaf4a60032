"""Read what a notebook says. Only its cells' sources matter, and nothing is run here."""

import ast
import contextlib
import json
import re
from typing import NamedTuple

from osdg_kit._core.tables import Source, read_text

MAX_NOTEBOOK = 300_000_000
_MAX_SOURCE = 2_000_000
_IDENTIFIER = re.compile(r"^ *IDENTIFIER *= *(.{1,200})$", re.MULTILINE)
_HEADING = re.compile(r"^#{1,2} +(.+)$", re.MULTILINE)
_CHECK = re.compile(r'grader\.check\("(\w+)"\)')
# otter opens each written question with this comment, and ends each question with its points.
_WRITTEN = "<!-- BEGIN QUESTION -->"
_POINTS = re.compile(r"^_Points:_ ([\d.]+)$", re.MULTILINE)


class Cell(NamedTuple):
    is_code: bool
    source: str


def read_cells(file: Source) -> list[Cell]:
    """The cells of a notebook, whatever its metadata and its saved outputs are like."""
    text = read_text(file, max_bytes=MAX_NOTEBOOK)
    cells = []
    try:
        for cell in json.loads(text)["cells"]:
            # Half of an emoji is valid JSON, but it cannot be compiled or written to a file.
            source = "".join(cell.get("source") or "").encode("utf-8", "replace").decode()
            cells.append(Cell(cell["cell_type"] == "code", source.replace("\r\n", "\n")))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is damaged, or is not a notebook") from None
    if sum(len(cell.source) for cell in cells) > _MAX_SOURCE:
        raise ValueError(f"its cells hold more than {_MAX_SOURCE:,} characters")
    return cells


def code_of(cells: list[Cell]) -> list[str]:
    return [cell.source for cell in cells if cell.is_code]


def typed_identifier(cells: list[Cell]) -> str:
    """The last identifier that the student typed, or "" if there is none."""
    typed = ""
    for literal in _IDENTIFIER.findall("\n".join(code_of(cells))):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            value = ast.literal_eval(literal)
            if isinstance(value, str | int) and str(value).isprintable():
                typed = str(value).strip() or typed
    return typed


def shares_a_heading(cells: list[Cell], handout: list[Cell]) -> bool:
    """Whether a notebook looks like a copy of the handout, and not of another set's."""
    headings = {_heading(cell) for cell in handout} - {""}
    return any(_heading(cell) in headings for cell in cells)


def question_titles(handout: list[Cell]) -> dict[str, str]:
    """By the name of each checked question, the heading that it stands under."""
    titles: dict[str, str] = {}
    heading = ""
    for cell in handout:
        if cell.is_code:
            titles |= dict.fromkeys(_CHECK.findall(cell.source), heading)
        else:
            heading = _heading(cell) or heading
    return titles


def written_points(handout: list[Cell]) -> float:
    """What the written questions are worth in all."""
    total = 0.0
    for cell in handout:
        if _WRITTEN in cell.source:
            points = _POINTS.search(cell.source)
            if not points:
                raise ValueError(
                    "A written question does not show its points. Give it a single Markdown cell, "
                    "and set `show_question_points: true` in the set's first cell."
                )
            total += float(points[1])
    return total


def written_answer(cells: list[Cell], handout: list[Cell]) -> str:
    """All that the student added under the written questions, in cells of any kind."""
    is_written = {_heading(cell): _WRITTEN in cell.source for cell in handout if _heading(cell)}

    def under_written_questions(notebook: list[Cell]) -> list[Cell]:
        inside = False
        found = []
        for cell in notebook:
            inside = _WRITTEN in cell.source or is_written.get(_heading(cell), inside)
            if inside:
                found.append(cell)
        return found

    answer = under_written_questions(cells)
    questions = under_written_questions(handout)
    if not answer:
        # The student deleted the question, so any text of theirs may be the answer.
        answer = [cell for cell in cells if not cell.is_code]
        questions = handout

    # A line from elsewhere in the handout, such as a table's "| --- |", may be the student's too.
    given_lines = {line.strip() for cell in questions for line in cell.source.splitlines()} - {""}
    lines = "\n\n".join(cell.source for cell in answer if cell not in handout).splitlines()
    added = "\n".join(line for line in lines if line.strip() not in given_lines)
    return re.sub(r"\n{3,}", "\n\n", added).strip()


def _heading(cell: Cell) -> str:
    found = _HEADING.search(cell.source)
    if found and not cell.is_code:
        return found[1].strip()
    return ""
