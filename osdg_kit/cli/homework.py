"""`osdg homework`: make problem sets, and grade them."""

import argparse
import importlib.util
import math
import tempfile
from pathlib import Path


def define(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    make = steps.add_parser("make", help="write the students' notebooks and the hidden tests")
    make.add_argument("source", type=_path, help="a folder of problem sets, or one of them")
    make.add_argument("--phrase", required=True, help="any words; they change everyone's numbers")
    make.add_argument("--out", type=_path, required=True, metavar="FOLDER")
    make.set_defaults(handler=_make)

    grade = steps.add_parser("grade", help="run the students' code, and write marks and feedback")
    grade.add_argument("problem_set", type=_path, help="one set's folder, as `make` wrote it")
    grade.add_argument("submissions", type=_path, help="a folder or a zip of students' notebooks")
    grade.add_argument(
        "--out",
        type=_path,
        required=True,
        metavar="FILE",
        help="such as marks.xlsx; marks.csv and the folder marks-feedback are written beside it",
    )
    grade.add_argument(
        "--roster",
        type=_path,
        metavar="FILE",
        help="Canvas's gradebook, Moodle's grading worksheet, or a table with a column "
        "`identifier`; without it, the last roster of this --out is used, or else each file's "
        "name is the identifier",
    )
    grade.add_argument(
        "--seconds",
        type=float,
        help="the time for one statement, or one call of a student's function "
        "(default: as when this set was last graded, or else 30)",
    )
    grade.add_argument(
        "--no-sandbox",
        action="store_true",
        help="run the students' code with all your rights; only for a virtual machine",
    )
    grade.set_defaults(handler=_grade)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _require_otter() -> None:
    if not importlib.util.find_spec("otter"):
        raise ValueError("Homework needs otter-grader: python -m pip install 'otter-grader>=7,<8'")


def _make(args: argparse.Namespace) -> None:
    _require_otter()
    from osdg_kit.homework import grading, problem_sets

    phrase = args.phrase.strip()
    if not phrase:
        raise ValueError("The phrase is empty. Any words will do, such as the course and the year.")
    for master in problem_sets.find_sets(args.source):
        # Apart from --out, so that a set that fails leaves the earlier one as it was.
        with tempfile.TemporaryDirectory() as scratch:
            draft = problem_sets.assign(master, Path(scratch), phrase, args.out)
            grading.check_solution(draft)
            print(f"Hand out {problem_sets.install(draft, args.out / master.stem)}")
    print("Keep the folders beside them, which hold the solutions and the hidden tests.")


def _grade(args: argparse.Namespace) -> None:
    _require_otter()
    from osdg_kit.homework.marking import mark_class

    if args.out.suffix.lower() not in (".xlsx", ".csv"):
        raise ValueError(f"--out must be an .xlsx or .csv file, such as marks.xlsx: {args.out}")
    if args.seconds is not None and not 0 < args.seconds < math.inf:
        raise ValueError(f"--seconds must be a number above 0, not {args.seconds:g}.")
    mark_class(
        args.problem_set,
        args.submissions,
        args.out,
        roster_file=args.roster,
        seconds=args.seconds,
        sandboxed=not args.no_sandbox,
    )
