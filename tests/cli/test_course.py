"""`osdg lab FOLDER` after an upgrade."""

import shutil
from pathlib import Path

import nbformat
import pytest

from osdg_kit._core import resources
from osdg_kit.cli import course, main

NAME = "01_lecture.ipynb"


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Install a version of the course whose one notebook has this code and this stored output."""
    source = tmp_path / "package" / "notebooks"
    source.mkdir(parents=True)
    for module in (course, resources):
        monkeypatch.setattr(module, "shipped", lambda _: source)
    (source / "glossary.md").write_text("first", encoding="utf-8")

    def install(code, output="shipped"):
        printed = nbformat.v4.new_output("stream", text=output)
        cell = nbformat.v4.new_code_cell(code, outputs=[printed])
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), source / NAME)
        return source / NAME

    return install


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "mine" / NAME


@pytest.fixture
def lab(copy, capsys):
    def run():
        assert main(["lab", str(copy.parent), "--copy-only"]) == 0
        return capsys.readouterr().out

    return run


def run_and_save(path, output="my result"):
    """What JupyterLab does to a notebook that is run to its end."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3 (ipykernel)"}
    notebook.cells[0].execution_count = 7
    notebook.cells[0].metadata["scrolled"] = True
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text=output)]
    notebook.cells.append(nbformat.v4.new_code_cell(""))
    nbformat.write(notebook, path)
    return path.read_bytes()


def test_the_glossary_follows_every_upgrade_until_it_is_edited(ship, copy, lab):
    original = ship("first()").with_name("glossary.md")
    mine = copy.with_name("glossary.md")
    lab()
    original.write_text("second", encoding="utf-8")
    assert "Refreshed glossary.md" in lab() and mine.read_text(encoding="utf-8") == "second"
    mine.write_text("my own", encoding="utf-8")
    assert "Kept glossary.md" in lab() and mine.read_text(encoding="utf-8") == "my own"


def test_an_untouched_notebook_follows_every_upgrade(ship, copy, lab):
    ship("first()")
    assert NAME not in lab()
    for code, output in [("second()", "2"), ("second()", "3"), ("third()", "3")]:
        original = ship(code, output)
        assert f"Refreshed {NAME}" in lab()
        assert copy.read_bytes() == original.read_bytes()
    assert not (copy.parent / course.EARLIER).exists()


def test_outputs_stay_in_place_while_the_cells_are_todays(ship, copy, lab):
    ship("first()")
    lab()
    saved = run_and_save(copy)
    ship("first()", "another stored output")
    assert NAME not in lab()
    assert copy.read_bytes() == saved


def test_a_notebook_that_was_only_run_is_refreshed_and_its_outputs_are_kept(ship, copy, lab):
    ship("first()")
    lab()
    saved = []
    for code in ("second()", "third()"):
        saved.append(run_and_save(copy))
        original = ship(code)
        assert course.EARLIER in lab()
        assert copy.read_bytes() == original.read_bytes()
    kept = [file.read_bytes() for file in (copy.parent / course.EARLIER).iterdir()]
    assert sorted(kept) == sorted(saved)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("first()", "first(beta=3)"),
        ('"metadata": {},\n   "outputs"', '"metadata": {"tags": ["preparation"]}, "outputs"'),
        ('"cells": [', '"cells": [{"cell_type": "raw", "metadata": {}, "source": "A note"},'),
        ('"cells"', "no longer JSON"),
    ],
)
def test_an_edited_notebook_is_kept_and_named(ship, copy, lab, old, new):
    ship("first()")
    lab()
    edited = copy.read_text(encoding="utf-8").replace(old, new)
    copy.write_text(edited, encoding="utf-8")
    ship("second()")
    for _ in range(2):
        assert f"Kept {NAME}" in lab()
        assert copy.read_text(encoding="utf-8") == edited


def test_with_a_damaged_record_nothing_is_replaced(ship, copy, lab):
    first = ship("first()").read_bytes()
    lab()
    (copy.parent / course.RECORD).write_bytes(b"\xff\x00")
    ship("second()")
    assert f"Kept {NAME}" in lab()
    assert copy.read_bytes() == first


def test_a_deleted_notebook_comes_back(ship, copy, lab):
    original = ship("first()")
    lab()
    copy.unlink()
    lab()
    assert copy.read_bytes() == original.read_bytes()


def test_a_notebook_that_version_0_1_0_copied_is_known_without_a_record(ship, copy, lab):
    case = Path(__file__).parents[1] / "cases" / "06-as-saved-in-0.1.0.json"
    old = copy.with_name("06_sensitivity.ipynb")
    copy.parent.mkdir()
    shutil.copyfile(case, old)
    original = ship("today()")
    original = original.rename(original.with_name(old.name))
    assert f"Refreshed {old.name}" in lab()
    assert old.read_bytes() == original.read_bytes()
