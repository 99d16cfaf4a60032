"""Made-up notebooks and rosters, and a problem set so small that it is graded in a moment."""

import json

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (501),Current Score,Final Score
,,,,,Manual Posting,,
    Points Possible,,,,,10.00,(read only),(read only)
"Voss, Ida",101,S0001,ivoss,Games 1,9.00,90.00,90.00
"Reyk, Tom",102,S0002,treyk,Games 1,-1.00,0.00,0.00
"Pell, Una",103,S0003,upell,Games 1,EX,,
"Student, Test",104,,,Games 1,,,
"""
MOODLE = """\
Identifier,"Full name","Email address",Status,Grade,"Maximum grade","Last modified (grade)"
"Participant 4411","Ida Voss",iv@u.example,Submitted,,100.00,-
"Participant 4412","=Tom Reyk",tr@u.example,"No submission",,100.00,-
"""

OWN = """
import os

def number(identifier):
    return len(os.environ.get("OSDG_STUDENT") or identifier)

def agree(answer, right):
    assert answer == right, f"Your answer was {answer!r}."
"""
TESTS = {
    "q1": "def test(double):\n    '''`double`'''\n    import own\n    own.agree(double(21), 42)",
    "q2": "def test(IDENTIFIER, length):\n    import own\n    own.agree(length, len(IDENTIFIER))",
}
QUESTION = "<!-- BEGIN QUESTION -->\n\n## 3. Why?\n\nSay why.\n\n_Points:_ 6"
PROMPT = "_Type your answer here, replacing this text._"
SOLVED = ["import own", "def double(x):\n    return 2 * x", "length = own.number('')"]


def notebook(*code, text=()):
    """A notebook with nothing but its cells' kinds and sources."""
    cells = [{"cell_type": "code", "source": source} for source in code]
    cells += [{"cell_type": "markdown", "source": source} for source in text]
    return json.dumps({"cells": cells}).encode()


def small_set(folder):
    """Two checked questions of 2 marks each, and a written one of 6, laid out as `make` does."""
    for part in ("student", "autograder"):
        (folder / part / "tests").mkdir(parents=True)
        (folder / part / "own.py").write_text(OWN, encoding="utf-8")
        (folder / part / "phrase.txt").write_text("spring", encoding="utf-8")
        (folder / part / "small.ipynb").write_bytes(notebook(text=[QUESTION, PROMPT]))
    for name, test in TESTS.items():
        opening = f"from otter.test_files import test_case\nname = {name!r}\npoints = 2\n"
        file = folder / "autograder" / "tests" / f"{name}.py"
        file.write_text(f"{opening}@test_case(hidden=True)\n{test}", encoding="utf-8")
    return folder
