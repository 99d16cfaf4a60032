"""The steps of `osdg homework grade`, from a download to the marks and the feedback."""

import json
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from osdg_kit._core.files import write_file
from osdg_kit._core.text import name_key, plural
from osdg_kit.homework.downloads import read_download
from osdg_kit.homework.grading import digest, grade_class, loaded_checks
from osdg_kit.homework.notebooks import question_titles
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.rosters import Marks, gradebook, plain_roster, read_roster
from osdg_kit.homework.sandbox import check_sandbox
from osdg_kit.homework.student_process import Limits
from osdg_kit.homework.submissions import find_submissions
from osdg_kit.homework.workbook import WRITTEN_MARK, Workbook

_FEEDBACK = Path(__file__).with_name("feedback.html").read_text(encoding="utf-8")


def mark_class(
    set_folder: Path,
    download: Path,
    out: Path,
    *,
    roster_file: Path | None,
    seconds: float | None,
    sandboxed: bool,
) -> None:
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
    if (
        gradebook_file.exists()
        and not _copy_of_last_written(gradebook_file.read_bytes(), problem_set).exists()
    ):
        raise ValueError(
            f"{gradebook_file} was edited, or was not written for this set, and grading would "
            f"replace it. Rename it. Marks that you type are kept only in {workbook_file.name}."
        )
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
        limits = Limits(settings["seconds"], sandboxed)
        graded = grade_class(problem_set, checks, submissions, limits)

    workbook = Workbook(workbook_file, problem_set, questions)
    earlier_pages = workbook.pages()
    workbook.update(submissions, graded)
    workbook.save()

    roster = roster or plain_roster([row["identifier"] for row in workbook.rows.values()])
    most = Marks(sum(check.points for check in checks), problem_set.written_points)
    content = gradebook(roster, problem_set.name, workbook.marks(), most)
    write_file(_copy_of_last_written(content, problem_set), content)
    write_file(gradebook_file, content)

    # Canvas gives a second attempt a new name, and the page about the first must not be sent.
    for page in feedback_folder.glob("*.html"):
        if page.name in earlier_pages - workbook.pages():
            page.unlink()
    template = jinja2.Template(_FEEDBACK, autoescape=True)
    for submission in submissions:
        if submission.notebooks:
            row = workbook.rows[name_key(submission.student.identifier)]
            html = template.render(
                problem_set=problem_set,
                titles=question_titles(problem_set.handout),
                submission=submission,
                graded=graded[submission.student.identifier],
                written=row["written"],
            )
            write_file(feedback_folder / row["feedback"], html.encode("utf-8", "replace"))

    _print_marks(workbook.table(), workbook_file)
    print(f"Import {gradebook_file} into your course site.")
    print(f"{feedback_folder} has a page for each student.")


def _copy_of_last_written(gradebook: bytes, problem_set: ProblemSet) -> Path:
    """Where a copy of the CSV is kept, by which a later run knows that nobody has edited it."""
    return problem_set.results / f"{digest(gradebook.hex())}.csv"


def _print_marks(table: pd.DataFrame, workbook_file: Path) -> None:
    totals = table["total"].map("{:g}".format, na_action="ignore")
    table = table.assign(total=totals).astype(object).fillna("")
    students = (table["identifier"] + "  " + table["name"]).str.strip()
    width = students.str.len().max()
    for student, total, note in zip(students, table["total"], table["note"], strict=True):
        # A note can quote a student's text, which must not be able to control the terminal.
        line = f"{student:<{width}} {total:>4}  {note}"
        print("".join(filter(str.isprintable, line)).rstrip())
    print(f"\n{workbook_file} has {plural(len(table), 'row')}.")
    unmarked = ((table["written"] != "") & (table[WRITTEN_MARK] == "")).sum()
    if unmarked:
        print(
            f"It has {plural(unmarked, 'written answer')} for you to mark. Type each mark under "
            f"{WRITTEN_MARK!r}, and run this command again."
        )
