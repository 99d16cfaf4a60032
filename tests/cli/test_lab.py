import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from shutil import copy, copytree
from types import SimpleNamespace

import pytest

from osdg_kit.cli import lab, main
from osdg_kit.cli.course import DEFAULT_FOLDER

ROOT = Path(__file__).parents[2]
COURSE = sorted(path.name for path in (ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def test_a_run_is_checked_first_and_made_absolute(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lab", "course", "--run", "nowhere"]) == 2
    assert "no file or folder 'nowhere'" in capsys.readouterr().err
    Path("v.csv").write_text(",a,b\na,1,0\nb,0,1\n", encoding="utf-8")
    assert lab._run_variable("v.csv")["OSDG_RUN"] == str(tmp_path.resolve() / "v.csv")
    assert lab._run_variable("gpt-5.6-sol")["OSDG_RUN"] == "gpt-5.6-sol"


@pytest.mark.parametrize(
    ("system", "flags", "passed"),
    [
        ("nt", r"--dir=C:\Users\me --port=9", [r"--dir=C:\Users\me", "--port=9"]),
        ("nt", r'--a="\\server\My #1" --b', [r"--a=\\server\My #1", "--b"]),
        ("posix", r"--a=my\ course", ["--a=my course"]),
    ],
)
def test_flags_for_jupyter_keep_a_windows_path(tmp_path, monkeypatch, system, flags, passed):
    served = []
    monkeypatch.setattr(lab, "os", SimpleNamespace(name=system))
    monkeypatch.setattr(lab, "_serve", lambda _, arguments, *__: served.extend(arguments))
    main(["lab", str(tmp_path), f"--jupyter={flags}"])
    assert served[1:-1] == passed


@pytest.fixture
def wheel(tmp_path):
    """Built by way of the sdist, from a tree that holds a key and a run, and has no .gitignore."""
    tree = tmp_path / "tree"
    for folder in ("osdg_kit", "data", "docs", "homework", "notebooks", "slides"):
        copytree(ROOT / folder, tree / folder)
    for file in ("pyproject.toml", "README.md", "CHANGELOG.md", "CITATION.cff", "CONTRIBUTING.md"):
        copy(ROOT / file, tree)
    (tree / "notebooks" / "runs" / "class").mkdir(parents=True, exist_ok=True)
    for decoy in (".env", "notebooks/.env", "data/.env", "notebooks/runs/class/verdicts.csv"):
        (tree / decoy).write_text("DECOY", encoding="utf-8")
    command = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path / "dist", tree]
    subprocess.run(command, check=True, capture_output=True)
    return next((tmp_path / "dist").glob("*.whl"))


@pytest.mark.kernel
def test_the_wheel_carries_the_course_and_nothing_private(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as built, tarfile.open(next(wheel.parent.glob("*.gz"))) as source:
        assert not [n for n in built.namelist() + source.getnames() if ".env" in n or "/runs/" in n]
        solutions = (path.name for path in (ROOT / "homework").glob("*.*"))
        shipped = {name.rpartition("/")[2] for name in built.namelist() + source.getnames()}
        assert "homework.md" in shipped and shipped.isdisjoint(solutions)
        assert "osdg_kit/slides/lesson-1.md" in built.namelist()
        built.extractall(tmp_path / "site")
    script = """
from osdg_kit import classroom, cli, dictator, ipd, views
from osdg_kit.site import games
assert "site" in dictator.__file__
print(views.verdict_explorer(dictator.load()), len(ipd.load().leaderboard()))
cli.main(["analyze", "--html", "page.html"])
assert games.pages()
assert classroom.read_form().votes
cli.main(["lab", "--copy-only"])
"""
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert "Mirror → Universalizability: SHARE" in result.stdout, result.stderr
    assert (tmp_path / "page.html").exists(), result.stderr
    assert sorted(path.name for path in (tmp_path / DEFAULT_FOLDER).glob("*.ipynb")) == COURSE
    assert (tmp_path / DEFAULT_FOLDER / "glossary.md").exists()
