"""Notebook 12, run from the top as a teacher's term goes on.

What its cells hand to `ClassRun` is checked here, and that class's own rules in test_class_runs.py.
"""

import os
from pathlib import Path

import pytest

from osdg_kit import dictator
from osdg_kit._core.errors import UserError
from osdg_kit.dictator.class_runs import PRESENTING
from osdg_kit.views.toolkit import panel as panels
from tests.dictator.test_class_runs import AUTUMN, SPRING, on_disk
from tests.notebooks.course import COURSE, cells, kernel
from tests.pages import unpacked

pytestmark = pytest.mark.kernel


def presented(kind):
    """The cells that `osdg present` shows to a class."""
    every = cells(COURSE[12], kind)
    return [cell.source for cell in every if "preparation" not in cell.metadata.get("tags", [])]


CODE = [cell.source for cell in cells(COURSE[12], "code")]
STAGED = presented("code")
PAGE = Path("runs/class-rules-results/tournament.html")


def run_all(form, *, until="save_page", pseudonyms="", **settings):
    """The notebook's names, with each of `settings` in place of the value that it is given."""
    Path("entries.csv").write_text(form, encoding="utf-8")
    settings["ENTRIES"] = "entries.csv"
    panels._remembered.clear()
    with kernel() as (execute, names):
        names["chosen"] = settings
        for source in STAGED if PRESENTING in os.environ else CODE:
            for name in settings:
                source = source.replace(f"{name} = ", f"{name} = chosen['{name}'] or ", 1)
            shown = execute(source)
            if "entry_form" in source:
                names["form"].set(pseudonyms=pseudonyms)
            if "views.Panel(draw," in source:
                names["leaderboard"] = shown.figure
            if until in source:
                return dict(names)


def test_one_class_is_run_and_presented_and_then_comes_the_next(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(panels, "_remembered", {})
    settings = {
        "RULINGS": {"class": {("Owls", "Herons"): ("SHARE", "Owls promised Herons.")}},
        "LEAVE_OUT": {"class": ["Moles"]},
    }
    spring = SPRING + 'Moles,,"shares(them, ""Nobody"")"\n'
    t = run_all(spring, pseudonyms=True, **settings)["t"]
    assert "9 calls" in capsys.readouterr().out and len(t.names) == 3
    text = unpacked(PAGE.read_text(encoding="utf-8"))
    assert " promised " in text and "Owls" not in text and "Herons" not in text
    # After a restart the form has forgotten the pseudonyms, and the folder has not.
    assert run_all(spring, until="run.rule(")["t"].verdicts.equals(t.verdicts)
    assert "1 ruling is in force" in capsys.readouterr().out and PAGE.exists()
    kept = on_disk()

    with monkeypatch.context() as presenting:
        presenting.setenv("OSDG_RUN", "runs/class-rules")
        presenting.setenv(PRESENTING, "1")
        shown = run_all(AUTUMN)
    board = shown["leaderboard"]
    assert repr(shown["run"]).startswith("Showing class-rules.")
    assert board.title == "Leaderboard of class-rules"
    assert list(board.tables["table_0"].strategy) == list(t.game().leaderboard().index)
    assert on_disk() == kept

    strangers = AUTUMN.replace("Otters", "Eels")
    with pytest.raises(UserError, match="a name of its own"):
        run_all(strangers, **settings | {"LEAVE_OUT": {}})
    assert on_disk() == kept
    autumn = run_all(AUTUMN, until="run.rule(", CLASS="autumn", **settings)
    assert autumn["run"].folder == "runs/autumn-rules"
    assert on_disk().items() > kept.items()

    second = run_all(strangers, until="run.judge(", REPLACE=True)["t"]
    assert dictator.load("runs/class-rules").names == second.names
    assert dictator.load("runs/class-rules", version=1).verdicts.equals(t.verdicts)
    assert not PAGE.exists()


def test_a_class_is_shown_no_text_about_the_made_up_one_before_the_exercises():
    lesson, _ = " ".join(presented("markdown")).split("## Exercises")
    assert "Who won" in lesson and "made-up" not in lesson
