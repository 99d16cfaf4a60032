"""Run a set's tests on a whole class, in the grader's own process, and save each result."""

import contextlib
import hashlib
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from otter.test_files import ExceptionTestFile
from tqdm import tqdm

from osdg_kit import __version__
from osdg_kit._core.files import write_file
from osdg_kit.homework.downloads import HandedIn
from osdg_kit.homework.notebooks import Cell, code_of
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.student_process import Limits, StudentError, StudentProcess
from osdg_kit.homework.submissions import Submission

_MAX_ERRORS = 10
_MAX_REASON = 600
# Each may use up to `sandbox.MAX_MEMORY`.
_MAX_AT_ONCE = 4
_SECONDS_FOR_SOLUTION = 300


class Check(NamedTuple):
    """One test function, and the question that it belongs to."""

    question: str
    title: str
    points: float
    test: Callable[..., None]


class Outcome(TypedDict):
    """How a student did in one check. `reason` is empty if they passed."""

    question: str
    title: str
    points: float
    earned: float
    reason: str
    # True if the test itself raised an error. The teacher should look, as it may be at fault.
    broke: bool


class Graded(NamedTuple):
    """A notebook, how it did in each check, and the lines of it that did not run."""

    file: HandedIn
    outcomes: list[Outcome]
    errors: list[dict[str, str]]

    def marks(self) -> dict[str, float]:
        """The marks that were earned in each question."""
        marks: dict[str, float] = {}
        for outcome in self.outcomes:
            marks[outcome["question"]] = marks.get(outcome["question"], 0) + outcome["earned"]
        return marks

    def total(self) -> float:
        return sum(self.marks().values())


@contextlib.contextmanager
def loaded_checks(problem_set: ProblemSet) -> Iterator[list[Check]]:
    """A set's checks. Inside the block, `import own` gives the teacher's copy of that file."""
    checks = []
    for file in problem_set.test_files:
        question = ExceptionTestFile.from_string(file.read_text(encoding="utf-8"), str(file))
        for case in question.test_cases:
            test = case.body.test_func
            title = inspect.getdoc(test) or test.__name__
            checks.append(Check(question.name, title, case.points, test))
    # This variable would give every student the same numbers in the tests.
    os.environ.pop("OSDG_STUDENT", None)
    sys.path.insert(0, str(problem_set.autograder))
    try:
        yield checks
    finally:
        sys.path.remove(str(problem_set.autograder))
        for helper in problem_set.autograder.glob("*.py"):
            sys.modules.pop(helper.stem, None)


def run_checks(
    checks: list[Check], cells: list[Cell], handout: Path, identifier: str, limits: Limits
) -> dict[str, Any]:
    """Run one notebook on the numbers of `identifier`, and give its `outcomes` and `errors`."""
    with contextlib.closing(StudentProcess(code_of(cells), handout, identifier, limits)) as student:
        outcomes = [run_check(check, student.get, identifier) for check in checks]
    return {"outcomes": outcomes, "errors": student.errors[:_MAX_ERRORS]}


def run_check(check: Check, get: Callable[[str], Any], identifier: str) -> Outcome:
    """Run one check. `get` gives the student's value of each name that the test asks for."""
    reason = ""
    broke = False
    try:
        arguments = {}
        for name in inspect.signature(check.test).parameters:
            if name == "IDENTIFIER":
                arguments[name] = identifier  # the grader's, whatever the notebook claims
            else:
                arguments[name] = get(name)
        check.test(**arguments)
    except OSError:
        raise  # a fault of this machine must not be saved as the student's result
    except StudentError as error:
        reason = f"Your code did not give a result. {error}"
    except AssertionError as error:
        reason = _safe_message(error)
    except Exception as error:
        reason = f"The check could not use your answer ({type(error).__name__})."
        broke = True

    earned = check.points
    if reason:
        earned = 0
    return Outcome(
        question=check.question,
        title=check.title,
        points=check.points,
        earned=earned,
        reason=reason[:_MAX_REASON],
        broke=broke,
    )


def _safe_message(error: AssertionError) -> str:
    """The messages of own.py hold no answer. Others, such as numpy's, print the expected value."""
    raised_in = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    if raised_in.name == "own.py" and str(error):
        return str(error)
    return "Your answer is not right."


def grade_class(
    problem_set: ProblemSet, checks: list[Check], submissions: list[Submission], limits: Limits
) -> dict[str, Graded]:
    """By identifier, the best of each student's notebooks. Only new ones are run."""
    conditions = [problem_set.fingerprint(), limits.seconds, limits.sandboxed, __version__]

    def grade(submission: Submission) -> Graded:
        identifier = submission.numbers_of
        attempts = []
        for file in submission.notebooks:
            name = digest(
                [conditions, submission.student.identifier, identifier, code_of(file.cells)]
            )
            saved = problem_set.results / f"{name}.json"
            if not saved.exists():
                result = run_checks(checks, file.cells, problem_set.student, identifier, limits)
                write_file(saved, json.dumps(result).encode())
            attempts.append(Graded(file, **json.loads(saved.read_bytes())))
        return max(attempts, key=Graded.total)

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_AT_ONCE))
    try:
        jobs = {}
        for submission in submissions:
            if submission.notebooks:
                jobs[pool.submit(grade, submission)] = submission.student.identifier
        finished = tqdm(as_completed(jobs), total=len(jobs), unit="student", disable=None)
        return {jobs[job]: job.result() for job in finished}
    finally:
        # After Ctrl-C, this stops the notebooks that are running, and begins no others.
        limits.cancelled.set()
        pool.shutdown(cancel_futures=True)


def check_solution(problem_set: ProblemSet) -> None:
    """Refuse a set whose own solution would lose marks. The teacher's code needs no sandbox."""
    limits = Limits(_SECONDS_FOR_SOLUTION, sandboxed=False)
    with loaded_checks(problem_set) as checks:
        solution = problem_set.solution()
        result = run_checks(checks, solution, problem_set.student, "the teacher", limits)
    problems = [f"`{error['line']}`: {error['message']}" for error in result["errors"]]
    for outcome in result["outcomes"]:
        if outcome["reason"]:
            problems.append(f"{outcome['question']}, {outcome['title']}: {outcome['reason']}")
    if problems:
        raise ValueError("\n  ".join([f"The solution of {problem_set.name} fails:", *problems]))


def digest(value: object) -> str:
    """A short text that changes whenever the value does."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
