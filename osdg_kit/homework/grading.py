"""Grade a whole class, and save each result as it is finished."""

import hashlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from osdg_kit import __version__
from osdg_kit._core.files import write_file
from osdg_kit.homework.checks import Check, Result, loaded_checks, run_checks
from osdg_kit.homework.downloads import HandedIn
from osdg_kit.homework.problem_sets import ProblemSet
from osdg_kit.homework.student_process import Limits
from osdg_kit.homework.submissions import Submission

# Each may use up to `sandbox.MAX_MEMORY`.
_MAX_AT_ONCE = 4
_SECONDS_FOR_SOLUTION = 300


@dataclass(frozen=True)
class Graded:
    """The notebook that counts for a student, and its result."""

    file: HandedIn
    result: Result

    def marks(self) -> dict[str, float]:
        """The marks that were earned in each question."""
        marks: dict[str, float] = {}
        for outcome in self.result["outcomes"]:
            marks[outcome["question"]] = marks.get(outcome["question"], 0) + outcome["earned"]
        return marks

    def total(self) -> float:
        return sum(self.marks().values())


def grade_class(
    problem_set: ProblemSet,
    checks: list[Check],
    submissions: list[Submission],
    *,
    seconds: float,
    sandboxed: bool,
) -> dict[str, Graded]:
    """By identifier, the best of each student's notebooks. Only new ones are run."""
    conditions = [problem_set.fingerprint(), seconds, sandboxed, __version__]

    def saved_at(submission: Submission, file: HandedIn) -> Path:
        code = [cell.source for cell in file.cells if cell.is_code]
        name = digest([conditions, submission.numbers_of, code])
        return problem_set.folder / "results" / f"{name}.json"

    new = {}
    for submission in submissions:
        for file in submission.notebooks:
            if not saved_at(submission, file).exists():
                new[saved_at(submission, file)] = (file.cells, submission.numbers_of)

    limits = Limits(seconds, sandboxed, cancelled=threading.Event())
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_AT_ONCE))
    try:
        jobs = {}
        for path, (cells, identifier) in new.items():
            job = pool.submit(run_checks, checks, cells, problem_set.student, identifier, limits)
            jobs[job] = path
        for job in tqdm(as_completed(jobs), total=len(jobs), unit="notebook", disable=None):
            write_file(jobs[job], json.dumps(job.result()).encode())
    finally:
        # After Ctrl-C, this stops the notebooks that are running, and begins no others.
        limits.cancelled.set()
        pool.shutdown(cancel_futures=True)

    best = {}
    for submission in submissions:
        attempts = []
        for file in submission.notebooks:
            attempts.append(Graded(file, json.loads(saved_at(submission, file).read_bytes())))
        if attempts:
            best[submission.student.identifier] = max(attempts, key=Graded.total)
    return best


def check_solution(problem_set: ProblemSet) -> None:
    """Refuse a set whose own solution would lose marks. The teacher's code needs no sandbox."""
    limits = Limits(_SECONDS_FOR_SOLUTION, sandboxed=False, cancelled=threading.Event())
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
