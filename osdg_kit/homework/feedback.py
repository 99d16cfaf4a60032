"""A page for each student, which says which checks failed and why."""

import re
from pathlib import Path

import jinja2

from osdg_kit._core.files import write_file
from osdg_kit.homework import notebooks
from osdg_kit.homework.downloads import HandedIn
from osdg_kit.homework.grading import Graded
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.rosters import Student
from osdg_kit.homework.submissions import Submission

_TEMPLATE = Path(__file__).with_suffix(".html")
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*%]')


def page_name(student: Student, file: HandedIn) -> str:
    """A course site returns a page to its student if its name begins as their own file's did."""
    start = student.identifier
    given = file.site_name()
    if given:
        start = given.prefix
    safe = _NOT_IN_FILE_NAMES.sub(lambda found: f"%{ord(found[0]):02X}", start)
    return f"{safe}_feedback.html"


def write_page(
    folder: Path, problem_set: ProblemSet, submission: Submission, graded: Graded, written: str
) -> None:
    """Write one student's page."""
    template = jinja2.Template(_TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
    page = template.render(
        problem_set=problem_set,
        submission=submission,
        graded=graded,
        titles=notebooks.question_titles(problem_set.handout),
        written=written,
    )
    write_file(folder / page_name(submission.student, graded.file), page.encode("utf-8", "replace"))
