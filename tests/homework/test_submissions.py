"""Whose file is whose, and whose numbers it is graded on. No student's code is run here."""

import io
import json
import zipfile
from pathlib import Path

import pytest

from osdg_kit.homework.downloads import read_download
from osdg_kit.homework.rosters import read_roster
from osdg_kit.homework.submissions import find_submissions
from tests.homework.classroom import CANVAS, notebook

CASES = Path(__file__).parent / "cases"


def typed(identifier):
    return notebook(f"IDENTIFIER = {identifier!r}")


def find(folder, files, roster=None, earlier=None):
    for name, content in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_bytes(content)
    if roster:
        (folder / "roster.csv").write_text(roster, encoding="utf-8-sig")
        roster = read_roster(folder / "roster.csv")
    return find_submissions(read_download(folder / "in"), roster, "1_dominance", earlier or {})


def owners(submissions):
    return {str(f.path): each.student.identifier for each in submissions for f in each.notebooks}


def notes(submissions):
    return " ".join(note for each in submissions for note in each.notes)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize("case", ["roster-export-a", "roster-numbers-a"])
def test_each_file_goes_to_the_right_student(case, tmp_path):
    zipfile.ZipFile(CASES / f"{case}.zip").extractall(tmp_path)
    roster = read_roster(tmp_path / "roster.csv")
    found = find_submissions(read_download(tmp_path / "in"), roster, "1_dominance", {})
    assert owners(found) == json.loads((tmp_path / "right.json").read_bytes())


def test_every_file_is_graded_or_named_as_skipped(tmp_path):
    zipfile.ZipFile(CASES / "other-ending-a.zip").extractall(tmp_path)
    files = {
        "cy.zip": zipped({"set/own.py": "", "set/a.ipynb": typed("cy"), "__MACOSX/a.ipynb": ""}),
        "di.py": b"IDENTIFIER = 'di'",
        "ed.zip": b"not a zip",
        "flo.ipynb": b'{"cells": [',
        "gus/.ipynb_checkpoints/old.ipynb": typed("gus"),
        "gus/hw_2027_01_15.IPYNB": typed("gus").decode().encode("utf-16"),
    }
    (tmp_path / "in" / "hal.ipynb").symlink_to("ivoss.ipynb")
    found = find(tmp_path, files)
    assert owners(found) == {
        "ivoss.ipynb": "ivoss",
        "upell.ipynb.json": "upell",
        "cy.zip/set/a.ipynb": "cy",
        "gus/hw_2027_01_15.IPYNB": "gus",
    }
    skipped = {each.student.identifier: each.notes[0] for each in found if each.notes}
    assert skipped.keys() == {"di", "ed", "flo", "hal"}
    assert "not a notebook" in skipped["di"] and "damaged" in skipped["flo"]


def test_canvas_files_are_matched_by_number_whatever_they_are_called(tmp_path):
    files = {
        "vossida_101_9001_1_dominance-1.ipynb": typed("ivoss"),
        "reyktom_LATE_102_9002_ivoss.ipynb": typed("S0002"),
        "gonegil_999_9003_ivoss.ipynb": typed("ivoss"),
        "pelluna_103_text.html": b"I was ill.",
    }
    found = find(tmp_path, files, CANVAS)
    assert list(owners(found).values()) == ["ivoss", "treyk"]
    assert [each.numbers_of for each in found[:2]] == ["ivoss", "S0002"]
    assert not notes(found[:2])
    assert "text.html was skipped" in notes([found[2]])
    assert found[-1].student.identifier == "" and "gonegil" in notes(found[-1:])


def test_a_surname_that_is_a_classmates_login_misleads_nothing(tmp_path):
    roster = "Identifier;File\nlee;\nann7;Ann Lee\nbo;\nkim;\n"
    files = {
        "Ann Lee_4411_assignsubmission_file/lee.ipynb": typed("ann7"),
        "Bo Lee/lee.ipynb": typed("bo"),
        "Cy Lee.ipynb": typed("cy"),
        "set1_kim_final.ipynb": typed("kim"),
    }
    found = find(tmp_path, files, roster)
    assert sorted(owners(found).values()) == ["ann7", "bo", "kim"]
    assert "Cy Lee.ipynb was skipped" in notes(found)


@pytest.mark.parametrize("roster", [None, "identifier\nada\nbob\n1\n"])
def test_a_file_with_the_sets_name_must_also_have_the_identifier_that_is_typed(tmp_path, roster):
    copies = ["1_dominance_bob.ipynb", "1_dominance.ipynb", "Copy of 1_Dominance.ipynb"]
    files = dict.fromkeys(["1_dominance_ada.ipynb", *copies], typed("ada"))
    found = find(tmp_path, files | {"1_dominance_cy.ipynb": typed("1")}, roster)
    assert owners(found) == {"1_dominance_ada.ipynb": "ada"}
    assert all(f"{name} was skipped" in notes(found) for name in copies)


@pytest.mark.parametrize("roster", [None, "identifier\nada\nbob\n"])
@pytest.mark.parametrize(
    ("typing", "right"),
    [
        ({"all/ada.ipynb": "ada", "all/bob/a.ipynb": "bbo"}, ["ada", "bob"]),
        ({"term/late/ada.ipynb": "ada"}, ["ada"]),
        ({"ada/draft.ipynb": "", "ada/final.ipynb": "ada"}, ["ada", "ada"]),
        ({"bob/ada.ipynb": "ada"}, ["bob"]),
    ],
)
def test_a_folder_round_everything_is_a_student_only_if_it_names_one(
    tmp_path, roster, typing, right
):
    files = {name: typed(text) for name, text in typing.items()}
    assert list(owners(find(tmp_path, files, roster, {"bob": ""})).values()) == right


def test_a_mistyped_identifier_keeps_its_numbers_and_a_borrowed_one_does_not(tmp_path):
    typing = {
        "ada": "ada",
        "ben": "Ada",
        "cy": "cyy",
        "di": "x",
        "ed": "x",
        "flo": "",
        "gus": "hal",
    }
    files = {f"{student}.ipynb": typed(text) for student, text in typing.items()}
    found = find(tmp_path, files, "\n".join(["identifier", *typing, "hal"]))
    graded_on = [each.numbers_of for each in found if each.notebooks]
    assert graded_on == ["ada", "ben", "cyy", "di", "ed", "flo", "gus"]
    assert [bool(each.notes) for each in found] == [False] + [True] * 6 + [False]


def test_a_folder_of_several_students_is_not_taken_for_one(tmp_path):
    found = find(
        tmp_path,
        {"all/a.ipynb": typed("ada"), "all/b.ipynb": typed("ben"), "cy.ipynb": typed("cy")},
    )
    assert owners(found) == {"cy.ipynb": "cy"} and "different identifiers" in notes(found)


@pytest.mark.parametrize(
    ("name", "roster", "cause"),
    [
        ("late/a.ipynb", None, "one student's or the whole class's"),
        ("notes.txt", None, "no notebooks"),
        ("vossida_101_9001_a.ipynb", None, "Canvas.*--roster"),
        ("Ida Voss_4411_assignsubmission_file/a.ipynb", None, "Moodle.*--roster"),
        ("a.ipynb", "name\nAda\n", "no column 'identifier'"),
        ("a.ipynb", "ID,Name,Bewertung\nTeilnehmer/in 4411,Ida Voss,\n", "English"),
        ("a.ipynb", "identifier\nada\nAda\n", "Row 3 of roster.csv"),
        ("a.ipynb", "identifier\n", "no students"),
    ],
)
def test_bad_input_is_named(tmp_path, name, roster, cause):
    with pytest.raises(ValueError, match=cause):
        find(tmp_path, {name: typed("ada")}, roster)
