"""A teacher who follows the manual in a clone does not commit their students' files."""

import shutil
import subprocess
from pathlib import Path

import pytest

IGNORE_FILE = Path(__file__).parents[1] / ".gitignore"
PRIVATE = [
    "entries.xlsx",
    "entries.csv",
    "entries.zip",
    "entries/Pat Doe.md",
    "roster.csv",
    "class.html",
    "class_files/row-1-0123456789ab.js",
    "class.xlsx",
    "tables.tex",
    "charts/leaderboard.svg",
    "marks.xlsx",
    "marks.csv",
    "marks-feedback/ada.html",
    "sets/1_dominance/autograder.zip",
    "submissions/ada.ipynb",
    "runs/class/run.json",
    ".env",
]
PUBLIC = [
    "data/made_up_class.csv",
    "notebooks/12_class_tournament.ipynb",
    "osdg_kit/views/classroom/page.html",
    "tests/cases/form.xlsx",
    "tests/fixtures/format-1/dictator/verdicts.csv",
]


@pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")
def test_private_files_are_ignored_and_the_projects_own_are_not(tmp_path):
    shutil.copy(IGNORE_FILE, tmp_path)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    # JupyterLab works in notebooks/, and a terminal at the top.
    private = PRIVATE + [f"notebooks/{path}" for path in PRIVATE]
    command = ["git", "check-ignore", *private, *PUBLIC]
    ignored = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ignored.stdout.splitlines() == private
