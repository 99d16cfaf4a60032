import ast
import graphlib
import importlib
import re
import tomllib
from collections import defaultdict
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).parents[1]
LEVELS = {"_core": 0, "population": 1, "llm": 1, "dictator": 2, "ipd": 2, "hazard": 2}
LEVELS |= {"classroom": 3, "views": 4, "site": 5, "homework": 5, "cli": 6}


def imports():
    """(importer, imported) for each import within the package, as paths such as ("llm", "keys")."""
    package = ROOT / "osdg_kit"

    def module(dotted):
        parts = tuple(dotted.split(".")[1:])
        while not package.joinpath(*parts).is_dir():
            if package.joinpath(*parts).with_suffix(".py").exists():
                return parts
            parts = parts[:-1]
        return (*parts, "__init__")

    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + alias.name for alias in node.names):
                    if name.split(".")[0] == "osdg_kit":
                        yield path.relative_to(package).with_suffix("").parts, module(name)


def test_imports_run_one_way():
    parts = {(importer[0], imported[0]) for importer, imported in imports()}
    between = {(a, b) for a, b in parts if a != b and {a, b} <= LEVELS.keys()}
    assert ("views", "dictator") in between
    assert not {(a, b) for a, b in between if LEVELS[b] >= LEVELS[a]}


def test_no_modules_and_no_subpackages_import_each_other_in_a_circle():
    # Each import links the two neighbours, modules or subpackages, at which the paths part.
    needs = defaultdict(set)
    for importer, imported in imports():
        depth = next(k for k in range(1, 9) if importer[:k] != imported[:k])
        needs[importer[:depth]].add(imported[:depth])
    assert ("dictator", "rules") in needs["dictator", "collecting"]
    graphlib.TopologicalSorter(needs).prepare()  # raises CycleError, which names the circle


def test_conda_installs_what_pip_does():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    listed = re.findall(r"- (\S+)", (ROOT / "environment.yml").read_text(encoding="utf-8"))
    assert set(project["dependencies"]) <= set(listed)


def test_the_docs_link_to_files_that_exist():
    for page in [*ROOT.glob("*.md"), ROOT / "data" / "README.md", *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_no_public_property_has_a_colon_in_its_first_line():
    # Sphinx would show whatever stands before the colon as the property's type.
    first_lines = set()
    for part in ("classroom", "dictator", "hazard", "ipd", "llm", "population", "views"):
        package = importlib.import_module(f"osdg_kit.{part}")
        for name in package.__all__:
            for attribute, member in getattr(getattr(package, name), "__dict__", {}).items():
                if isinstance(member, property | cached_property) and attribute[0] != "_":
                    first_lines.add((member.__doc__ or "").partition("\n")[0])
    assert first_lines
    assert not [line for line in first_lines if ":" in line]
