"""Turn a teacher's notebook into a folder with the students' copy and the tests, and open it."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from osdg_kit._core.text import listing
from osdg_kit.homework import notebooks

_PHRASE = "phrase.txt"


class ProblemSet:
    """One set's folder. `student` is what was handed out, and `autograder` has the tests."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.student = self.folder / "student"
        self.autograder = self.folder / "autograder"
        self.results = self.folder / "results"
        self.test_files = sorted(self.autograder.glob("tests/*.py"))
        if not self.test_files:
            inside = [path.parent.name for path in sorted(folder.glob("*/autograder"))]
            remedy = "Run `osdg homework make`"
            if inside:
                remedy = f"Name one of its sets: {listing(inside)}"
            raise ValueError(f"{folder} is not the folder of one problem set. {remedy}.")
        # The teacher may have put other notebooks in either folder.
        names = _notebook_names(self.student) & _notebook_names(self.autograder)
        if not names:
            raise ValueError(f"{folder} has lost its notebook. Run `osdg homework make` again.")
        self.name = min(names)
        self.phrase = (self.autograder / _PHRASE).read_text(encoding="utf-8")
        self.handout = notebooks.read_cells(self.student / f"{self.name}.ipynb")
        self.written_points = notebooks.written_points(self.handout)

    def solution(self) -> list[notebooks.Cell]:
        """The cells of the teacher's own solution."""
        return notebooks.read_cells(self.autograder / f"{self.name}.ipynb")

    def fingerprint(self) -> str:
        """A text that changes whenever a test does, or a file that the tests use."""
        digest = hashlib.sha256()
        for file in sorted(self.autograder.rglob("*.*")):
            if file.is_file() and file.suffix not in (".ipynb", ".pyc"):
                digest.update(file.read_bytes())
        return digest.hexdigest()


def find_sets(source: Path) -> list[Path]:
    """The notebooks of a folder, or the one that is named."""
    found = sorted(source.glob("[!.]*.ipynb"))
    if source.is_file():
        found = [source]
    if not found or not (found[0].parent / _PHRASE).is_file():
        raise ValueError(
            f"{source} has no problem sets with a {_PHRASE} beside them. The course's are in the "
            "folder homework of a clone of its repository, and are not installed with it."
        )
    return found


def assign(master: Path, draft: Path, phrase: str, out: Path) -> ProblemSet:
    """Have otter write a set into the empty folder `draft`. It is meant for the folder `out`."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        left_out = shutil.ignore_patterns(".*", "*.ipynb", out.name)
        shutil.copytree(master.parent, source, ignore=left_out)
        shutil.copy(master, source)
        (source / _PHRASE).write_text(phrase, encoding="utf-8")
        otter = [sys.executable, "-m", "otter", "assign", "--no-pdfs", "--no-run-tests"]
        done = subprocess.run(
            [*otter, str(source / master.name), str(draft)],
            env=os.environ | {"PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode:
        # Leave out the traceback, and keep the error's own words.
        reason = done.stderr.rpartition("\n  File ")[2].split("\n", 2)[-1]
        raise ValueError(f"otter could not make {master.name}:\n{reason.strip()}")
    # otter's own autograder would run the hidden tests where a student can replace them.
    for archive in draft.glob("autograder/*-autograder_*.zip"):
        archive.unlink()
    return ProblemSet(draft)


def install(draft: ProblemSet, made: Path) -> Path:
    """Copy a draft to the folder `made`, and return the zip to hand out.

    Only what an earlier draft put there is replaced. The teacher's own files stay.
    """
    for file in sorted(draft.student.iterdir()):
        earlier = made / "student" / file.name
        if earlier.is_file() and file.suffix != ".ipynb" and _text(earlier) != _text(file):
            raise ValueError(
                f"{made} was made with another {file.name}, so its students have other numbers, "
                "and it may be needed for grading. Give another folder as --out."
            )
    # A question may have been removed since, and its tests must go with it.
    for part in ("student", "autograder"):
        for test_file in (made / part).glob("tests/*.py"):
            test_file.unlink()
    shutil.copytree(draft.folder, made, dirs_exist_ok=True)
    return Path(shutil.make_archive(str(made), "zip", draft.student))


def _text(file: Path) -> list[bytes]:
    """A file's lines, so that Windows's line ends are no difference."""
    return file.read_bytes().splitlines()


def _notebook_names(folder: Path) -> set[str]:
    return {file.stem for file in folder.glob("*.ipynb")}
