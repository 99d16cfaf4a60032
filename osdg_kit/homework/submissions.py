"""Decide whose notebook is whose, and on which numbers each is graded."""

from collections import Counter
from dataclasses import dataclass, field

from osdg_kit._core.text import listing, name_key
from osdg_kit.homework.downloads import HandedIn
from osdg_kit.homework.notebooks import typed_identifier
from osdg_kit.homework.rosters import Roster, Student


@dataclass
class Submission:
    """One row of the marks. A file that is nobody's has a student with no identifier."""

    student: Student
    notebooks: list[HandedIn] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The identifier whose numbers the notebooks are graded on.
    numbers_of: str = ""


def find_submissions(
    files: list[HandedIn], roster: Roster | None, set_name: str
) -> list[Submission]:
    """A submission for each student, whether or not they have a file, and for each stray file."""
    by_student: dict[str, Submission] = {}
    if roster:
        for student in roster.students.values():
            by_student[name_key(student.identifier)] = Submission(student)
    strays = []
    for file in files:
        if roster:
            owners = _owners_on_roster(file, roster)
        else:
            owners = _owners_by_name(file, set_name)
        if len(owners) != 1:
            strays.append(Submission(Student(""), notes=[_stray_note(file, owners)]))
            continue
        submission = by_student.setdefault(name_key(owners[0].identifier), Submission(owners[0]))
        if file.skipped:
            submission.notes.append(f"{file.path} was skipped, because {file.skipped}.")
        else:
            submission.notebooks.append(file)

    submissions = list(by_student.values())
    _choose_numbers(submissions)
    return submissions + strays


def _owners_on_roster(file: HandedIn, roster: Roster) -> list[Student]:
    students = list(roster.students.values())
    given = file.site_name()
    if given and given.site == roster.site:
        return [student for student in students if student.number == given.number]
    if given:
        # The rest of the name is the student's choice, and may be a classmate's login by chance.
        signs = {name_key(given.student), given.number}
        named = [
            student for student in students if student.file and name_key(student.file) in signs
        ]
    else:
        top = name_key(file.top_name())
        named = [s for s in students if top in s.known_as or (s.file and top == name_key(s.file))]
    if named:
        return named

    # Otherwise the notebook and its path must agree, as "ada" does with "set1_ada_final.ipynb".
    typed = typed_identifier(file.cells)
    if typed and _words(typed) in _words(file.path):
        return [student for student in students if name_key(typed) in student.known_as]
    return []


def _owners_by_name(file: HandedIn, set_name: str) -> list[Student]:
    given = file.site_name()
    if given:
        raise ValueError(
            f"{file.path} is named as {given.site} names a download, which does not give the "
            "student's identifier. Add --roster, with Canvas's gradebook or Moodle's worksheet."
        )
    identifier = file.top_name()
    if identifier.startswith(set_name):
        # The file still has the name under which it was handed out, so only its cells can tell.
        identifier = typed_identifier(file.cells)
    if not identifier.strip():
        return []
    return [Student(identifier, known_as=frozenset([name_key(identifier)]))]


def _stray_note(file: HandedIn, owners: list[Student]) -> str:
    if owners:
        cause = f"it could belong to any of {listing(owner.identifier for owner in owners)}"
    else:
        cause = "it belongs to no known student"
    return f"{file.path} was skipped, because {cause}. Rename it, or mend the roster."


def _choose_numbers(submissions: list[Submission]) -> None:
    """A student worked on the numbers of the identifier that they typed, even if they mistyped it.

    So those are the numbers to grade on, unless a classmate has that identifier too.
    """
    typed_by = [_typed(submission) for submission in submissions]
    holders: Counter[str] = Counter()
    for submission, typed in zip(submissions, typed_by, strict=True):
        holders.update(submission.student.known_as | typed.keys())

    for submission, typed in zip(submissions, typed_by, strict=True):
        student = submission.student
        submission.numbers_of = student.identifier
        if not submission.notebooks:
            continue
        if not typed:
            submission.notes.append("No identifier is typed in it.")
            continue
        own = [key for key in typed if key in student.known_as]
        if len(typed) > 1 and not own:
            paths = listing((file.path for file in submission.notebooks), most=4)
            submission.notes.append(
                f"{paths} were skipped, because they have different identifiers. Keep only one."
            )
            submission.notebooks = []
            continue
        key = (own or list(typed))[0]
        if own:
            submission.numbers_of = typed[key]
        elif holders[key] == 1:
            submission.numbers_of = typed[key]
            submission.notes.append(
                f"It has the identifier {typed[key]!r}, which is nobody else's, "
                "and was graded on those numbers."
            )
        else:
            submission.notes.append(
                f"It has the identifier {typed[key]!r}, which a classmate has too, "
                f"so it was graded on the numbers of {student.identifier!r}."
            )


def _typed(submission: Submission) -> dict[str, str]:
    """The identifiers that are typed in a student's notebooks, by their `name_key`."""
    typed = [typed_identifier(file.cells) for file in submission.notebooks]
    return {name_key(identifier): identifier for identifier in typed if identifier}


def _words(text: object) -> str:
    """Text with a space round each word, so that `in` finds only whole words."""
    return f" {name_key(text, loose=True)} "
