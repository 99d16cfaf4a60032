"""Notebook 12, run from the top again and again as a teacher's term goes on."""

from pathlib import Path

import pytest

from osdg_kit import dictator, llm
from osdg_kit._core.errors import UserError
from osdg_kit.views.classroom import entries
from tests.endpoint import Endpoint, refuse
from tests.notebooks.course import COURSE, cells, kernel
from tests.scripted_oracle import documents

CODE = [cell.source for cell in cells(COURSE[12], "code")]
SPRING = "name,text,rule\nOtters,Be kind.,share\nHerons,Keep it.,take\nOwls,Hoot.,take\n"
AUTUMN = "name,rule\nFoxes,not take\nVoles,not share\n"


@pytest.fixture(autouse=True)
def fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(entries, "_remembered", {})


def run_all(form, *, until="game = t.game()", pseudonyms=False, **settings):
    """The notebook's names, with each of `settings` in place of the value that it is given."""
    Path("entries.csv").write_text(form, encoding="utf-8")
    settings["ENTRIES"] = "entries.csv"
    with kernel() as (execute, names):
        names["chosen"] = settings
        for source in CODE:
            for name in settings:
                source = source.replace(f"{name} = ", f"{name} = chosen['{name}'] or ", 1)
            execute(source)
            if "entry_form" in source:
                names["form"].set(pseudonyms=pseudonyms)
            if until in source:
                return dict(names)


def test_a_second_class_replaces_the_first_only_when_asked_to():
    run_all(SPRING)
    with pytest.raises(UserError, match="a name of its own"):
        run_all(AUTUMN)
    assert run_all(AUTUMN, CLASS="autumn")["RUN"] == "runs/autumn-rules"
    assert dictator.load("runs/class-rules").names == ["Otters", "Herons", "Owls"]
    assert run_all(AUTUMN, REPLACE=True)["t"].names == ["Foxes", "Voles"]


def test_a_saved_run_is_shown_by_name_and_left_as_it_is(monkeypatch):
    run_all(SPRING, RULINGS={("Owls", "Owls"): "SHARE"})
    monkeypatch.setenv("OSDG_RUN", "runs/class-rules")
    names = run_all(AUTUMN, until="Leaderboard of")
    assert names["_"].figure.title == "Leaderboard of class-rules"
    assert list(names["_"].figure.tables["table_0"].entry) == ["1. Owls", "2. Herons", "3. Otters"]
    assert dictator.load("runs/class-rules").decisions.loc["Owls", "Owls"] == 1


def test_pseudonyms_switched_on_late_leave_no_real_name_on_the_page():
    page = Path("runs/class-rules-results/tournament.html")
    rulings = {("Owls", "Herons"): ("SHARE", "Owls promised Herons.")}
    page.parent.mkdir(parents=True)
    page.write_text("Owls", encoding="utf-8")
    run_all(SPRING, RULINGS=rulings)
    run_all(SPRING, RULINGS=rulings, pseudonyms=True)
    assert not page.exists()
    run_all(SPRING, RULINGS=rulings, pseudonyms=True, until="save_page")
    text = page.read_text(encoding="utf-8")
    assert " promised " in text and "Owls" not in text and "Herons" not in text


def test_a_cap_and_then_a_blocked_entry_each_say_what_to_do():
    def oracle(request):
        return refuse() if "Hoot." in documents(request) else '{"decision": "TAKE"}'

    with Endpoint(oracle) as endpoint:
        model = llm.Model("openai/own-server", api_base=endpoint.url)
        with pytest.raises(UserError, match="higher cap"):
            run_all(SPRING, MODEL=model, MAX_CALLS=1)
        with pytest.raises(UserError, match=r"(?s)5 of 9 cells. All of them .*'Owls'.*LEAVE_OUT"):
            run_all(SPRING, MODEL=model, MAX_CALLS=99)
        asked = len(endpoint.requests)
        run = run_all(SPRING, MODEL=model, MAX_CALLS=99, LEAVE_OUT=["Owls"])["RUN"]
        assert len(endpoint.requests) == asked
        assert len(dictator.load(run).game().strategies) == 2
        run_all(SPRING, MODEL=model, MAX_CALLS=99, RULINGS={"Owls": "TAKE"})
        assert len(dictator.load(run).game().strategies) == 3
