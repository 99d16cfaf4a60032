"""Grade a class of sixty with `osdg homework grade`, beside the release."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.release import ROOT, run
from benchmarks.report import report

RELEASE = "03b9666"
# Of the five sets, these two take longest to grade.
SETS = ("1_dominance", "2_mixtures")
STUDENTS = 60
TARGET = 90
# The release grades one notebook after another, so a few of them give its time for sixty.
STUDENTS_IN_RELEASE = 4


def osdg(*arguments):
    """Run the command of the package in the working folder. Return its time by the wall clock."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "osdg_kit", "homework", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def grade_class(name, students, commit):
    """The seconds to grade so many model solutions, and then to grade one late submission."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = ROOT / "homework"
        if commit:
            files = subprocess.check_output(["git", "archive", commit, "homework"], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
            source = folder / "homework"
        osdg("make", source / f"{name}.ipynb", "--phrase", "benchmark", "--out", folder)
        solution = (folder / name / "autograder" / f"{name}.ipynb").read_text(encoding="utf-8")
        (folder / "in").mkdir()

        def hand_in(identifier):
            typed = solution.replace('IDENTIFIER = \\"', f'IDENTIFIER = \\"{identifier}')
            (folder / "in" / f"{identifier}.ipynb").write_text(typed, encoding="utf-8")

        for number in range(students):
            hand_in(f"s{number}")
        whole = osdg("grade", folder / name, folder / "in", "--out", folder / "marks.xlsx")
        assert pd.read_excel(folder / "marks.xlsx")["total"].tolist() == [18] * students
        hand_in("late")
        late = osdg("grade", folder / name, folder / "in", "--out", folder / "late.xlsx")
    return whole, late


def measure(name, students, commit):
    imports = "import json; from benchmarks.homework import grade_class"
    return run(f"{imports}; print(json.dumps(grade_class{name, students, commit}))", commit)


def main():
    rows = []
    for name in SETS:
        whole, late = measure(name, STUDENTS, None)
        old_whole, old_late = measure(name, STUDENTS_IN_RELEASE, RELEASE)
        old_whole *= STUDENTS / STUDENTS_IN_RELEASE
        old_late *= (STUDENTS + 1) / (STUDENTS_IN_RELEASE + 1)
        label = f"{STUDENTS} submissions of `{name}`"
        rows.append((label, f"{whole:.0f} s", f"{old_whole:.0f} s", f"{TARGET} s", whole < TARGET))
        rows.append(("and then a late one", f"{late:.1f} s", f"{old_late:.0f} s", "", None))
    report(f"Grading homework on {os.cpu_count()} cores", rows)


if __name__ == "__main__":
    main()
