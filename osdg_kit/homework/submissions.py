"""Decide whose notebook is whose, and on which numbers each is graded.

A file belongs to the student whose number their course site put in its name. With no such number,
its outermost folder or its own name must be a student's. Failing that, it belongs to the student
whose identifier is both typed in it and a word of its path.
"""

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
    # The identifier that is typed in the notebooks.
    typed: str = ""


def find_submissions(
    files: list[HandedIn], roster: Roster | None, set_name: str, earlier: dict[str, str]
) -> list[Submission]:
    """A submission for each student, whether or not they have a file, and for each stray file.

    `earlier` has the students who were graded before, each with the identifier that they typed.
    """
    by_student: dict[str, Submission] = {}
    if roster:
        for student in roster.students.values():
            by_student[name_key(student.identifier)] = Submission(student)
        earlier = {student: typed for student, typed in earlier.items() if student in by_student}
    known = set(earlier)
    for submission in by_student.values():
        known |= submission.student.known_as | {submission.student.file}
    strays = []
    for file in _unwrapped(files, known, set_name, has_roster=bool(roster)):
        if roster:
            owners = _owners_on_roster(file, roster, set_name)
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
    counts = _identifier_counts(submissions, earlier)
    for submission in submissions:
        if submission.notebooks:
            _choose_numbers(submission, counts)
    return submissions + strays


def _unwrapped(
    files: list[HandedIn], known: set[str], set_name: str, *, has_roster: bool
) -> list[HandedIn]:
    """Leave out a folder that holds every notebook, unless it is named after a student."""
    notebooks = [file for file in files if not file.skipped]
    folders = {file.path.parts[0] for file in notebooks}
    if len(folders) != 1:
        return files
    folder = folders.pop()
    for file in notebooks:
        if len(file.path.parts) == 1 or file.site_name():
            return files
        if name_key(file.top_name()) in known or _typed_and_named(file, file.top_name(), set_name):
            return files
    named = any(_typed_and_named(file, file.path, set_name) for file in notebooks)
    if not (has_roster or named):
        raise ValueError(
            f"Every notebook is in {folder}, which could be one student's or the whole class's. "
            "Add --roster, or name each notebook after its student and give the folder they are in."
        )
    inner = []
    for file in files:
        if file.path.is_relative_to(folder):
            file = file._replace(path=file.path.relative_to(folder))
        inner.append(file)
    return _unwrapped(inner, known, set_name, has_roster=has_roster)


def _typed_and_named(file: HandedIn, name: object, set_name: str) -> str:
    """The typed identifier if `name` has it too, as "set1_ada_final" has "ada", or else ""."""
    typed = typed_identifier(file.cells)
    # The "1" of "1_dominance" does not name student 1.
    if typed and _words(typed) in _words(name).replace(_words(set_name), " "):
        return typed
    return ""


def _owners_on_roster(file: HandedIn, roster: Roster, set_name: str) -> list[Student]:
    students = list(roster.students.values())
    given = file.site_name()
    if given and given.site == roster.site:
        return [student for student in students if student.number == given.number]
    if given:
        # The rest of the name is the student's choice, and may be a classmate's login by chance.
        site_names = {name_key(given.student), given.number}
        named = [each for each in students if each.file in site_names]
    else:
        key = name_key(file.top_name())
        named = [each for each in students if key in each.known_as or key == each.file]
    typed = name_key(_typed_and_named(file, file.path, set_name))
    return named or [student for student in students if typed in student.known_as]


def _owners_by_name(file: HandedIn, set_name: str) -> list[Student]:
    given = file.site_name()
    if given:
        raise ValueError(
            f"{file.path} is named as {given.site} names a download, which does not give the "
            "student's identifier. Add --roster, with Canvas's gradebook or Moodle's worksheet."
        )
    identifier = file.top_name()
    if _words(set_name) in _words(identifier):
        # The typed identifier is not enough, because a copy of a classmate's notebook has it too.
        identifier = _typed_and_named(file, file.path, set_name)
    if not identifier.strip():
        return []
    return [Student(identifier, known_as=frozenset([name_key(identifier)]))]


def _stray_note(file: HandedIn, owners: list[Student]) -> str:
    if owners:
        cause = f"it could belong to any of {listing(owner.identifier for owner in owners)}"
    else:
        cause = "its name does not show whose it is"
    return (
        f"{file.path} was skipped, because {cause}. Name it after its student, or mend the roster."
    )


def _identifier_counts(submissions: list[Submission], earlier: dict[str, str]) -> Counter[str]:
    """For each identifier, how many students are called by it or have typed it."""
    counts: Counter[str] = Counter()
    for submission in submissions:
        counts.update(submission.student.known_as | _typed(submission).keys())
    # A download of late work lacks the classmates who were on time.
    here = {name_key(each.student.identifier) for each in submissions if each.notebooks}
    for absent in earlier.keys() - here:
        counts.update({absent, name_key(earlier[absent])})
    return counts


def _choose_numbers(submission: Submission, counts: Counter[str]) -> None:
    """A student worked on the numbers of the identifier that they typed, even if they mistyped it.

    So those are the numbers to grade on, unless a classmate has that identifier too.
    """
    submission.numbers_of = submission.student.identifier
    typed = _typed(submission)
    own = [key for key in typed if key in submission.student.known_as]
    if own:
        submission.typed = submission.numbers_of = typed[own[0]]
    elif not typed:
        submission.notes.append("No identifier is typed in it.")
    elif len(typed) > 1:
        paths = listing((file.path for file in submission.notebooks), most=4)
        submission.notes.append(
            f"{paths} were skipped, because they have different identifiers. Keep only one."
        )
        submission.notebooks = []
    else:
        key, submission.typed = typed.popitem()
        if counts[key] == 1:
            submission.numbers_of = submission.typed
            outcome = "is nobody else's, and was graded on those numbers"
        else:
            outcome = "a classmate has too, so it was graded on the student's own numbers"
        submission.notes.append(f"It has the identifier {submission.typed!r}, which {outcome}.")


def _typed(submission: Submission) -> dict[str, str]:
    """The identifiers that are typed in a student's notebooks, by their `name_key`."""
    typed = [typed_identifier(file.cells) for file in submission.notebooks]
    return {name_key(identifier): identifier for identifier in typed if identifier}


def _words(text: object) -> str:
    """Text with a space round each word, so that `in` finds only whole words."""
    return f" {name_key(text, loose=True)} "
