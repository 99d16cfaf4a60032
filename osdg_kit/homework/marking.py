"""The steps of `osdg homework grade`, from a download to the teacher's three files."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from osdg_kit._core.files import write_file
from osdg_kit._core.text import name_key
from osdg_kit.homework import feedback, gradebooks
from osdg_kit.homework.checks import loaded_checks
from osdg_kit.homework.downloads import read_download
from osdg_kit.homework.grading import grade_class
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.rosters import read_roster
from osdg_kit.homework.sandbox import check_sandbox
from osdg_kit.homework.submissions import find_submissions
from osdg_kit.homework.workbook import Workbook


class Marked(NamedTuple):
    """The table of marks, and where everything was written."""

    table: pd.DataFrame
    workbook: Path
    gradebook: Path
    feedback: Path


def mark_class(
    set_folder: Path,
    download: Path,
    out: Path,
    *,
    roster_file: Path | None,
    seconds: float | None,
    sandboxed: bool,
) -> Marked:
    """Grade what is new in `download`, and write the workbook, the CSV and the feedback pages.

    With no `seconds`, the set's last limit holds. With no `roster_file`, the workbook's last does.
    """
    workbook_file = out.with_suffix(".xlsx")
    gradebook_file = out.with_suffix(".csv")
    feedback_folder = out.with_name(f"{out.stem}-feedback")
    problem_set = ProblemSet(set_folder)
    settings_file = problem_set.folder / "grading.json"
    settings: dict[str, Any] = {"seconds": 30, "rosters": {}}
    if settings_file.exists():
        settings = json.loads(settings_file.read_bytes())
    settings["seconds"] = float(seconds or settings["seconds"])
    # One set may be graded for several classes, each with its own workbook and roster.
    class_key = str(workbook_file.resolve())
    if not roster_file and class_key in settings["rosters"]:
        roster_file = Path(settings["rosters"][class_key])
        if not roster_file.exists():
            raise ValueError(f"{out} was graded with {roster_file}, which is gone. Add --roster.")
    roster = None
    private = [set_folder, download, out]
    if roster_file:
        roster = read_roster(roster_file)
        private.append(roster_file)
        settings["rosters"][class_key] = str(roster_file.resolve())
    files = read_download(download)
    gradebooks.check_replaceable(gradebook_file, problem_set)
    if sandboxed:
        check_sandbox(problem_set.student, private)

    with loaded_checks(problem_set) as all_checks:
        # The examples that were handed out earn nothing, so they need not be run.
        checks = [check for check in all_checks if check.points]
        questions = list(dict.fromkeys(check.question for check in checks))
        # Read now so that a fault in it stops us early, and again later as it may be edited.
        earlier = Workbook(workbook_file, problem_set, questions).typed()
        submissions = find_submissions(files, roster, problem_set.name, earlier)
        write_file(settings_file, json.dumps(settings).encode())
        graded = grade_class(
            problem_set, checks, submissions, seconds=settings["seconds"], sandboxed=sandboxed
        )

    workbook = Workbook(workbook_file, problem_set, questions)
    earlier_pages = workbook.pages()
    workbook.update(submissions, graded)
    workbook.save()

    points = sum(check.points for check in checks)
    gradebook = gradebooks.gradebook(roster, workbook.rows, problem_set, points)
    gradebooks.save_gradebook(gradebook, gradebook_file, problem_set)

    # Canvas gives a second attempt a new name, and the page about the first must not be sent.
    for page in feedback_folder.glob("*.html"):
        if page.name in earlier_pages - workbook.pages():
            page.unlink()
    for submission in submissions:
        if submission.student.identifier in graded:
            result = graded[submission.student.identifier]
            written = workbook.rows[name_key(submission.student.identifier)]["written"]
            feedback.write_page(feedback_folder, problem_set, submission, result, written)
    return Marked(workbook.table(), workbook_file, gradebook_file, feedback_folder)
