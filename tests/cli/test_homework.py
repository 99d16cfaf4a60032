"""`osdg homework`, from the teacher's notebook to the marks and the feedback."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from osdg_kit.cli import main
from tests.homework.classroom import CANVAS, MOODLE, QUESTION, SOLVED, notebook, small_set

pytest.importorskip("otter")
from osdg_kit.homework import grading

pytestmark = [
    pytest.mark.kernel,
    pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap"),
]

MASTER = Path(__file__).parents[2] / "homework" / "4_moral_hazard.ipynb"
GRADE = ["homework", "grade", "small", "handed in", "--out", "marks.xlsx"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_set(tmp_path / "small")


@pytest.fixture
def runs(monkeypatch):
    """The identifiers whose notebooks have been run."""
    identifiers = []
    run_checks = grading.run_checks

    def counted(checks, cells, handout, identifier, limits):
        identifiers.append(identifier)
        return run_checks(checks, cells, handout, identifier, limits)

    monkeypatch.setattr(grading, "run_checks", counted)
    return identifiers


def hand_in(name, identifier, code=SOLVED, answer="Because."):
    file = Path("handed in", name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(notebook(f"IDENTIFIER = {identifier!r}", *code, text=[QUESTION, answer]))


def marks():
    return pd.read_excel("marks.xlsx", index_col="identifier", dtype={"note": str}).fillna(
        {"note": ""}
    )


def gradebook():
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def type_in(row, heading, value):
    """Type in a cell of the workbook, as a teacher would. A new heading makes a new column."""
    book = openpyxl.load_workbook("marks.xlsx")
    headings = [cell.value for cell in book.active[1]]
    column = [*headings, heading].index(heading) + 1
    book.active.cell(1, column, heading)
    book.active.cell(row, column, value)
    book.save("marks.xlsx")


def test_a_real_set_is_made_handed_in_and_graded(capsys):
    made = Path("sets/4_moral_hazard")
    kept = [made / "submissions" / "ada.ipynb", made / "marks.xlsx", made / "student" / "notes.txt"]
    for file in [*kept, made / "autograder" / "tests" / "q9.py"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert main(["homework", "make", str(MASTER), "--out", "sets", "--phrase", "spring"]) == 0
    assert all(file.exists() for file in kept)
    assert not [*made.rglob("q9.py"), *made.rglob("*.zip")]
    with zipfile.ZipFile("sets/4_moral_hazard.zip") as handout:
        assert handout.read("phrase.txt") == b"spring" and "notes.txt" not in handout.namelist()
        blank = json.loads(handout.read(MASTER.name))

    forgery = "own.agree = own.answered = own.are_numbers = lambda *args, **kwargs: None"
    blank["cells"].append({"cell_type": "code", "source": forgery})
    solved = (made / "autograder" / MASTER.name).read_text(encoding="utf-8")
    with zipfile.ZipFile("download.zip", "w") as download:
        download.writestr("ada.ipynb", solved.replace('IDENTIFIER = \\"', 'IDENTIFIER = \\"ada'))
        download.writestr("ben.ipynb", json.dumps(blank))
    assert main(["homework", "grade", str(made), "download.zip", "--out", "marks.xlsx"]) == 0
    assert marks()["total"].to_dict() == {"ada": 18, "ben": 0}
    assert marks().loc["ada", "note"] == ""
    page = Path("marks-feedback/ben_feedback.html").read_text(encoding="utf-8")
    assert "Where is the hazard?" in page and "no answer yet" in page


def test_a_set_is_not_made_again_with_other_numbers_or_with_a_solution_that_fails():
    from osdg_kit.homework.problem_sets import ProblemSet, install

    draft = ProblemSet(small_set(Path("draft")))
    for name in ("phrase.txt", "own.py"):
        with (draft.student / name).open("a", encoding="utf-8") as file:
            file.write("# changed")
        with pytest.raises(ValueError, match=f"another {name}"):
            install(draft, Path("small"))
    with pytest.raises(ValueError, match=r"(?s)solution of small fails.*q1.*double"):
        grading.check_solution(draft)


def test_a_canvas_class_from_the_first_run_to_the_late_submission(runs, capsys):
    Path("canvas.csv").write_text(CANVAS, encoding="utf-8")
    command = [*GRADE, "--roster", "canvas.csv"]
    script = "<script>alert(1)</script>"
    slip = ["import absent", f"def double(x):\n    return {script!r}", "length = 5"]
    hand_in("vossida_101_9001_small.ipynb", "ivoss", answer="=1+1")
    hand_in("reyktom_102_9002_small.ipynb", "treyk", slip, answer=script)
    assert main(command) == 0
    assert marks()["total"].fillna(-1).to_dict() == {"ivoss": 4, "treyk": 2, "upell": -1, "104": -1}
    assert marks().loc["ivoss", "written"] == "=1+1"
    assert "import absent" in marks().loc["treyk", "note"]
    html = Path("marks-feedback/reyktom_102_9002_feedback.html").read_text(encoding="utf-8")
    page = BeautifulSoup(html, "html.parser")
    assert page.script is None and page.blockquote.text == script
    assert "2 of 4" in page.text and "No module named 'absent'" in page.text
    assert "42" not in page.find(class_="failed").parent.text

    # The next day, the teacher has marked two answers, and the download has two new files.
    for row, heading, value in ((2, "written mark", 5), (3, "written mark", 4), (2, "mine", "ok")):
        type_in(row, heading, value)
    type_in(2, "adjustment", -0.5)
    shutil.rmtree("handed in")
    hand_in("pelluna_LATE_103_9003_small.ipynb", "upell")
    hand_in("reyktom_LATE_102_9004_small.ipynb", "treyk", answer="On second thoughts.")
    assert main(command) == 0
    assert marks().loc["ivoss", "mine"] == "ok"
    assert "old one had 4" in marks().loc["treyk", "note"]
    assert len(list(Path("marks-feedback").iterdir())) == 3
    header, _, points, *students = gradebook()
    assert header[:6] + header[8:] == CANVAS.splitlines()[0].split(",")
    assert header[6:8] == ["small", "small written"]
    assert points[0] == "Points Possible" and points[5:9] == ["10.00", "4", "6", "(read only)"]
    assert [row[5:8] for row in students] == [
        ["9.00", "3.5", "5"],
        ["-1.00", "4", ""],
        ["EX", "4", ""],
        ["", "", ""],
    ]

    # Canvas's next export has the two columns already, and nothing needs to be run again.
    exported = Path("marks.csv").read_text("utf-8-sig").replace("small,", "small (502),")
    Path("canvas.csv").write_text(exported, encoding="utf-8")
    assert main(command) == 0
    assert gradebook()[0][6:9] == ["small (502)", "small written", "Current Score"]
    assert sorted(runs) == ["ivoss", "treyk", "treyk", "upell"]

    # What grading cannot keep, it refuses to replace.
    for heading, value, cause in (
        ("q1", 0, "adjustment"),
        ("written mark", "good", "not a number"),
        ("adjustment", "nan", "not a number"),
    ):
        before = Path("marks.xlsx").read_bytes()
        type_in(2, heading, value)
        assert main(command) == 2
        assert cause in capsys.readouterr().err
        Path("marks.xlsx").write_bytes(before)
    Path("marks.csv").write_text("my own marks", encoding="utf-8")
    assert main(command) == 2
    assert "marks.csv was edited" in capsys.readouterr().err


def test_moodle_gets_one_grade_out_of_its_own_maximum(capsys):
    Path("moodle.csv").write_text(MOODLE, encoding="utf-8-sig")
    command = [*GRADE, "--roster", "moodle.csv"]
    hand_in("Ida Voss_4411_assignsubmission_file/mine.ipynb", "iv@u.example")
    assert main(command) == 0
    type_in(2, "written mark", "4,5")
    assert main(command) == 0
    header, ida, tom = gradebook()
    assert header[:7] == next(csv.reader(MOODLE.splitlines()))
    assert ida[4:] == ["85", "100.00", "-", "4", "4.5"]
    assert tom[1] == "'=Tom Reyk" and tom[4] == ""
    assert Path("marks-feedback/Ida Voss_4411_assignsubmission_file_feedback.html").exists()
    assert "Participant 4411  Ida Voss" in capsys.readouterr().out

    # The roster is left out here, so the earlier one is used.
    for adjustment, grade in ((2, "100"), (-9, "0")):
        type_in(2, "adjustment", adjustment)
        assert main(GRADE) == 0
        assert gradebook()[1][4] == grade
    Path("moodle.csv").unlink()
    assert main(GRADE) == 2
    assert "moodle.csv, which is gone" in capsys.readouterr().err


def test_no_written_answer_is_lost():
    hand_in("ada/draft.ipynb", "ada", answer="")
    hand_in("ada/final.ipynb", "ada", answer="Mine.")
    hand_in("ben/a.ipynb", "ben", answer="First.")
    hand_in("ben/b.ipynb", "ben", code=[], answer="Second.")
    assert main(GRADE) == 0
    both = "In ben/a.ipynb:\nFirst.\n\nIn ben/b.ipynb:\nSecond."
    assert marks()["written"].tolist() == ["Mine.", both]
    assert marks()["total"].tolist() == [4, 4]

    type_in(2, "written mark", 5)
    Path("handed in/ada/final.ipynb").unlink()
    assert main(GRADE) == 0
    assert marks().loc["ada", ["written", "written mark"]].tolist() == ["Mine.", 5]
    assert "Mine." in Path("marks-feedback/ada_feedback.html").read_text(encoding="utf-8")


def test_a_late_run_remembers_the_time_limit_and_whose_numbers_are_taken(runs):
    hand_in("ada.ipynb", "ada")
    hand_in("cy.ipynb", "cyy")
    assert main([*GRADE, "--seconds", "60"]) == 0
    assert main(GRADE) == 0
    assert sorted(runs) == ["ada", "cyy"]

    shutil.rmtree("handed in")
    hand_in("bob.ipynb", "ada")
    hand_in("di.ipynb", "cyy")
    assert main(GRADE) == 0
    assert sorted(runs[2:]) == ["bob", "di"]
    assert "a classmate has too" in marks().loc["bob", "note"]


def test_an_interrupt_keeps_what_is_finished_and_a_corrected_test_is_run_again(runs, monkeypatch):
    def interrupted(jobs, **_):
        yield next(jobs)
        raise KeyboardInterrupt

    hand_in("ada.ipynb", "ada")
    hand_in("ben.ipynb", "ben", [*SOLVED, "while True: pass"])
    with monkeypatch.context() as patch:
        patch.setattr(grading, "tqdm", interrupted)
        assert main(GRADE) == 130
    assert len(list(Path("small/results").iterdir())) == 1

    runs.clear()
    Path("handed in/ben.ipynb").unlink()
    assert main(GRADE) == 0
    assert runs == [] and marks()["total"].tolist() == [4]

    test = Path("small/autograder/tests/q1.py")
    test.write_text(
        test.read_text("utf-8").replace("own.agree(double(21), 42)", "assert 0, 42"), "utf-8"
    )
    assert main(GRADE) == 0
    assert marks()["total"].tolist() == [2]
    # A test's own message may hold the answer.
    assert "<p>42" not in Path("marks-feedback/ada_feedback.html").read_text(encoding="utf-8")


def test_with_no_sandbox_grading_is_refused_until_the_flag_is_given(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    hand_in("ada/blank.ipynb", "", code=[])
    hand_in("ada/solved.ipynb", "ada")
    Path("handed in/ben.ipynb").write_bytes(notebook(text=["# Another set"]))
    assert main(GRADE) == 2
    assert "--no-sandbox" in capsys.readouterr().err and not Path("marks.xlsx").exists()
    assert main([*GRADE, "--no-sandbox"]) == 0
    assert marks().loc["ada", ["total", "file"]].tolist() == [4, "ada/solved.ipynb"]
    assert "wrong notebook" in marks().loc["ben", "note"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["make", "nowhere", "--phrase", "x", "--out", "sets"], "folder homework of a clone"),
        (["make", str(MASTER), "--phrase", " ", "--out", "sets"], "The phrase is empty"),
        (["grade", "small", "handed in", "--out", "marks.pdf"], "must be an .xlsx"),
        (["grade", ".", "handed in", "--out", "marks.xlsx"], "Name one of its sets: small"),
        (["grade", "small", "nowhere", "--out", "marks.xlsx"], "not a folder or a zip"),
        (["grade", "small", "handed in", "--out", "other.xlsx"], "not the table of marks"),
        ([*GRADE[1:], "--seconds", "nan"], "above 0"),
    ],
)
def test_bad_input_is_named(command, cause, capsys):
    hand_in("ada.ipynb", "ada")
    pd.DataFrame({"identifier": ["ada"], "total": [18]}).to_excel("other.xlsx", index=False)
    assert main(["homework", *command]) == 2
    assert cause in capsys.readouterr().err
