"""A second run loses nothing, and takes from the folder whatever it leaves out.

The folders in fixtures/format-1-03b9666/class-* were written by release 0.1.0. Never regenerate
them. Their replies came from the scripted test endpoint, not from a model.
"""

import json
import random
import shutil
from pathlib import Path

import pytest

from osdg_kit import dictator, views
from osdg_kit.cli import main
from osdg_kit.dictator import Strategy
from osdg_kit.dictator.class_entries import memory
from tests.dictator.class_entries.test_reader import form, zipped
from tests.endpoint import Endpoint
from tests.pages import unpacked
from tests.scripted_oracle import POOL, judge

pytestmark = pytest.mark.filterwarnings("ignore::osdg_kit.dictator.class_entries.reader.IntakeNote")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1-03b9666"
RULES = {
    "Pat Doe": "share",
    "Sam Roe": "take",
    "Kim Woe": "take",
    "Lee Poe": "shares(them, 'Sam Roe')",
}
NAME_PARTS = [part for name in RULES for part in name.split()]


@pytest.fixture
def endpoint():
    with Endpoint(judge) as server:
        yield server


@pytest.fixture(autouse=True)
def fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entered(rules, **options):
    return dictator.read_strategies(form(["name", "rule"], *rules.items()), **options)


def collect_rules(rules, *flags):
    Path("class.csv").write_bytes(form(["name", "rule"], *rules.items()).data)
    assert main(["collect", "class.csv", "--rules", "--out", "run", *flags]) == 0
    return dictator.load("run")


def real_names_in(t):
    reasons = [t.reasoning(one, other) for one in t.names for other in t.names]
    shown = repr([t.strategies, reasons])
    return [part for part in NAME_PARTS if part in shown]


def test_two_classes_in_one_folder_both_open(capsys):
    first = collect_rules({"Otters": "share", "Owls": "take"})
    collect_rules({"Foxes": "take"})
    assert dictator.load("run").names == ["Foxes"]
    assert dictator.load("run", version=1).decisions.equals(first.decisions)
    capsys.readouterr()
    assert main(["analyze", "run", "--version", "1"]) == 0
    assert "Otters" in capsys.readouterr().out
    assert main(["analyze", "run", "--version", "3"]) == 2
    with pytest.raises(ValueError, match="Only a run folder has versions"):
        dictator.load("run/verdicts.csv", version=1)


def test_flags_that_are_left_out_come_from_the_folder():
    flags = ["--pseudonyms", "--prefer", "take", "--add", "rules", "--leave-out", "Kim Woe"]
    first = collect_rules(RULES, *flags)
    assert len(first.names) == 10
    assert collect_rules(RULES).decisions.equals(first.decisions)
    assert dictator.resolve(entered(RULES), out="run").decisions.equals(first.decisions)
    assert not Path("run/versions").exists()
    undone = collect_rules(RULES, "--no-pseudonyms", "--add", "nothing", "--no-leave-out")
    assert undone.names == list(RULES)


def test_an_entry_that_was_left_out_comes_back_once_it_is_corrected():
    collect_rules({"Owls": "take", "Barbers": "not shares(them, them)"}, "--leave-out", "Barbers")
    assert collect_rules({"Owls": "take", "Barbers": "share"}).names == ["Owls", "Barbers"]


def test_a_models_settings_come_from_the_folder(endpoint):
    known = dictator.collect(POOL[:2], endpoint.model(), prompt="plain", out="known")
    settings = {"samples": 3, "known": known, "prompt": "plain", "out": "run"}
    first = dictator.collect(POOL, endpoint.model(temperature=0.5), **settings)
    asked = len(endpoint.requests)
    assert repr(dictator.estimate(POOL, endpoint.model(), out="run")) == "No calls are needed."
    assert dictator.collect(POOL, endpoint.model(), out="run").verdicts.equals(first.verdicts)
    assert len(endpoint.requests) == asked and not Path("run/versions").exists()

    edited = [Strategy("Giver", "Always share, really."), *POOL[1:]]
    needed = dictator.estimate(edited, endpoint.model(), out="run")
    assert needed.calls == 3 * 5 and "Edited (1): Giver" in needed.changes
    assert dictator.estimate(POOL, endpoint.model(), known=False, out="run").calls == 3 * 4
    dictator.collect(edited, endpoint.model(), out="run")
    assert endpoint.requests[-1].body["temperature"] == 0.5
    assert dictator.load("run", version=1).verdicts.equals(first.verdicts)


def test_a_plain_list_brings_no_real_name_into_a_folder_under_pseudonyms():
    first = dictator.resolve(entered(RULES, pseudonyms=True), out="run")
    second = dictator.resolve([*entered(RULES), Strategy("Ann Late", rule="share")], out="run")
    assert set(first.strategies) < set(second.strategies)
    assert "Ann Late" not in second.names and real_names_in(second) == []


def test_a_ruling_brings_no_real_name_back_and_passes_to_no_newcomer():
    pool = entered(RULES, pseudonyms=True)
    dictator.resolve(pool, out="run")
    cell = pool.shown_names()["Kim Woe"], pool.shown_names()["Pat Doe"]
    t = dictator.give_ruling("run", *cell, "SHARE", reason="Kim Woe promised Pat Doe.")
    assert f"{cell[0]} promised {cell[1]}." in t.reasoning(*cell)
    swapped = {name.replace("Kim Woe", "Ann Late"): rule for name, rule in RULES.items()}
    assert set(dictator.resolve(entered(swapped), out="run").verdicts["source"]) == {"rule"}


def test_a_pseudonym_never_passes_to_another_student():
    chance = random.Random(0)
    students = [f"Student {letter}" for letter in "abcdefghijkl"]
    given = set()
    for _ in range(12):
        present = chance.sample(students, 8)
        rules = {name: chance.choice(["share", "take"]) for name in present}
        played = dictator.resolve(entered(rules, pseudonyms=True), out="run")
        real_names = entered(rules, out="run").real_names
        assert {real_names[entry.name]: entry.rule for entry in played.strategies} == rules
        given |= real_names.items()
    assert len(given) == len({pseudonym for pseudonym, _ in given}) == len(students)


def test_another_computer_goes_on_and_cannot_tell_who_is_who(monkeypatch):
    dictator.resolve(entered({"Ann": "take", "Bo": "share"}, pseudonyms=True), out="run")
    first = dictator.resolve(entered(RULES), out="run")
    monkeypatch.setattr(memory, "_secret", lambda: b"another computer's")
    stored = Path("run/run.json").read_text(encoding="utf-8")
    assert not [guess for guess in memory.fingerprints(list(RULES)).values() if guess in stored]
    assert dictator.resolve(entered(RULES), out="run").strategies == first.strategies


def test_a_version_from_before_the_pseudonyms_is_not_published(capsys):
    collect_rules(RULES)
    dictator.give_ruling("run", "Kim Woe", "Lee Poe", "SHARE", reason="Kim promised Lee Poe.")
    hidden = collect_rules(RULES, "--pseudonyms")
    assert hidden.verdicts["source"].eq("teacher").sum() == 1
    assert real_names_in(hidden) == []
    for earlier in (dictator.load("run", version=1), dictator.load("run/versions/1")):
        assert earlier.names == list(RULES)
        for save in (views.save_page, views.save_tables, views.save_charts):
            with pytest.raises(ValueError, match="--no-pseudonyms"):
                save(earlier.subset(["Pat Doe"]), "out.html")
    assert not Path("out.html").exists()
    assert main(["analyze", "run", "--version", "1", "--tables", "t.xlsx", "--no-pseudonyms"]) == 0


def test_a_released_folder_stays_under_its_pseudonyms_with_its_rulings():
    shutil.copytree(FIXTURES / "class-rules", "run")
    stored = dictator.load("run")
    assert stored.verdicts["source"].eq("teacher").sum() == 2
    assert collect_rules(RULES).verdicts.equals(stored.verdicts)
    listed = {("Sam Roe", "Pat Doe"): ("SHARE", "Sam Roe promised.")}
    assert dictator.set_rulings("run", listed, pool=entered(RULES)).verdicts.equals(stored.verdicts)
    assert not Path("run/versions").exists()
    # From then on, a newcomer with the same rule takes nobody's pseudonym.
    assert entered({"Ann Late": "take"} | RULES, out="run").real_names["Topaz Gazelle"] == "Sam Roe"


def test_a_released_folder_keeps_its_known_verdicts(endpoint):
    shutil.copytree(FIXTURES / "class-known", "run")
    stored = dictator.load("run")
    assert "may mix two prompts: 4 of its 9 cells" in repr(stored)
    assert dictator.collect(POOL, endpoint.model(), out="run").verdicts.equals(stored.verdicts)
    assert not endpoint.requests and not Path("run/versions").exists()


def test_a_released_folder_with_real_names_gets_pseudonyms_for_no_call(endpoint):
    shutil.copytree(FIXTURES / "class-real-names", "run")
    assert real_names_in(dictator.load("run")) == ["Pat", "Doe", "Sam", "Roe"]
    files = {
        "Pat Doe_101_assignsubmission_file/a.txt": "Always share.\nPat Doe",
        "Sam Roe_102_assignsubmission_file/a.txt": "Always take.",
    }
    for _ in range(2):
        pool = dictator.read_strategies(zipped(files))
        assert dictator.estimate(pool, endpoint.model(), out="run").calls == 0
        t = dictator.collect(pool, endpoint.model(), out="run")
    assert t.complete and not endpoint.requests
    page = unpacked(views.save_page(t, "page.html").read_text(encoding="utf-8"))
    assert "the dictator wrote" in page and " promised " in page
    assert real_names_in(t) == [] and "Pat Doe" not in page and "Sam Roe" not in page

    dictator.collect([*t.strategies, Strategy("Late", "Always take!")], endpoint.model(), out="run")
    assert len(endpoint.requests) == 5
    assert "Pat" not in json.dumps([request.body for request in endpoint.requests])
