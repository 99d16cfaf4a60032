import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LEVELS = {"_core": 0, "population": 1, "llm": 1, "dictator": 2, "ipd": 2, "hazard": 2}
LEVELS |= {"views": 3, "cli": 4}


@pytest.mark.parametrize("part", LEVELS)
def test_imports_run_one_way(part):
    imported = set()
    for path in (ROOT / "osdg_kit" / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                imported |= {name.split(".")[1] for name in names if name.startswith("osdg_kit.")}
    assert not {
        other for other in imported & LEVELS.keys() - {part} if LEVELS[other] >= LEVELS[part]
    }


def test_conda_installs_what_pip_does():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    listed = re.findall(r"- (\S+)", (ROOT / "environment.yml").read_text(encoding="utf-8"))
    assert set(project["dependencies"]) <= set(listed)


def test_the_docs_link_to_files_that_exist():
    for page in [*ROOT.glob("*.md"), ROOT / "data" / "README.md", *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
