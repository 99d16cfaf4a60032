"""Run a set's tests in the grader's own process, against one student's values and functions."""

import contextlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from otter.test_files import ExceptionTestFile

from osdg_kit.homework.notebooks import Cell
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.student_process import Limits, StudentError, StudentProcess

_MAX_ERRORS = 10
_MAX_REASON = 600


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


class Result(TypedDict):
    """All that grading one notebook found."""

    outcomes: list[Outcome]
    errors: list[dict[str, str]]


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
) -> Result:
    """Run one notebook, and check it on the numbers of `identifier`."""
    code = [cell.source for cell in cells if cell.is_code]
    with contextlib.closing(StudentProcess(code, handout, identifier, limits)) as student:
        outcomes = [run_check(check, student.get, identifier) for check in checks]
    return Result(outcomes=outcomes, errors=student.errors[:_MAX_ERRORS])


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
