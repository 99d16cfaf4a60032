import re

import pytest

from osdg_kit.classroom import read_form
from osdg_kit.classroom.forms import FORM_TO_SHOW
from tests.classroom.exports import FIRST_NAMES, SURNAMES, code, google, microsoft, name, played

both_tools = pytest.mark.parametrize("export", [google, microsoft])


@both_tools
def test_a_damaged_or_repeated_code_is_listed_by_its_row_and_costs_nobody_else(export, tmp_path):
    questions = {"First code": played("PD1", 12), "Second code": played("MH1", 12)}
    clean = read_form(export(tmp_path, questions))
    assert (len(clean.matches), len(clean.episodes), len(clean.problems)) == (36, 120, 0)
    assert not clean.made_up and not clean.votes

    first = questions["First code"]
    first[1] = first[1][:-2]
    first[4] = first[3].lower()
    first[6] = "Priya here, my phone died"
    first[8] = ""
    form = read_form(export(tmp_path, questions))
    assert form.problems.to_dict() == {
        3: "The code under “First code” is damaged or incomplete.",
        6: "The repeated game's code is already counted in row 5.",
        8: "The code under “First code” is damaged or incomplete.",
    }
    rest = clean.matches.query("row not in [3, 6, 8, 10]").drop(columns="student")
    assert form.matches.drop(columns="student").values.tolist() == rest.values.tolist()
    assert form.episodes.equals(clean.episodes)


def test_a_code_among_the_comments_counts_and_spoils_no_other_comment(tmp_path):
    comments = ["Fun", code("MH1", 0), "Too long"]
    form = read_form(google(tmp_path, {"Comments": comments}))
    assert set(form.episodes["row"]) == {3} and form.problems.empty


def test_a_bare_list_of_codes_keeps_its_first_row_and_shows_no_name(tmp_path):
    lines = [f"{name(student)},{code('PD1', student)}" for student in range(3)]
    (tmp_path / "codes.csv").write_text("\n".join(lines)[:-1], encoding="utf-8")
    form = read_form(tmp_path / "codes.csv")
    assert set(form.matches["row"]) == {1, 2} and list(form.problems.index) == [3]
    assert "Priya" not in repr(form)


@both_tools
def test_moves_from_paper_are_told_from_a_vote_between_c_and_d(export, tmp_path):
    typed = ["ＣＣＤＤ", "c, c, d, c", "C C\nC C", "we lost the sheet"]
    form = read_form(export(tmp_path, {"Your moves": typed, "Which?": list("CCDC")}))
    assert list(form.paper["moves"]) == ["CCDD", "CCDC", "CCCC"]
    assert list(form.problems.index) == [5]
    assert form.votes["Which?"].to_dict() == {"C": 3, "D": 1}


@both_tools
def test_votes_are_counted_and_a_rare_typed_answer_is_not_shown(export, tmp_path):
    questions = {
        "Will it last?": ["Yes"] * 20 + ["no"] * 3 + ["NO"],
        "What matters?": ["The prompt"] * 14 + ["It depends on luck"] * 9 + ["ask my tutor"],
        "Where does Selfish finish?": ["9th"] * 20 + ["1"] * 4,
        "Guess the percentage": [f"{2 * k}%" for k in range(24)],
    }
    votes = read_form(export(tmp_path, questions)).votes
    assert [counts.to_dict() for counts in votes.values()][:3] == [
        {"Yes": 20, "No": 4},
        {"The prompt": 14, "It depends on luck": 9, "other answers": 1},
        {"1": 4, "9": 20},
    ]
    ranges = votes["Guess the percentage"]
    assert list(votes) == list(questions)
    assert (ranges["0 to under 5"], ranges["5 to under 10"], ranges.sum()) == (3, 2, 24)


@both_tools
@pytest.mark.parametrize("students", [3, 12, 40])
def test_nothing_that_identifies_a_student_is_a_vote(export, students, tmp_path):
    columns = {
        "Who are you?": name,
        "Sign here": lambda k: FIRST_NAMES[k % 10].lower(),
        "Best entry": lambda k: ["Priya", "Zoë"][k % 2],
        "Best argument": lambda k: ["The one by Priya", "Neither"][k % 3 // 2],
        "Runner-up": lambda k: "priya's strategy",
        "Table": lambda k: "李伟",
        "Login": lambda k: "no1",
        "Contact": lambda k: "a@b.example",
        "Matrikel": lambda k: str(20270000 + k),
        "No.": lambda k: str(101 + k),
        "Student number": lambda k: "101",
        "Your first name": lambda k: "Will",
        "Why?": lambda k: f"I trusted them for {k} rounds",
    }
    questions = {heading: list(map(answer, range(students))) for heading, answer in columns.items()}
    form = read_form(export(tmp_path, questions))
    assert form.votes == {} and form.problems.empty
    assert not re.search("|".join([*FIRST_NAMES, *SURNAMES, "@"]), repr(form))


def test_the_forms_own_names_are_kept_out_of_headings_and_options(tmp_path):
    questions = {
        "Rate this entry [Amara]": ["Agree"] * 12,
        "Best entry": ["Will Long"] * 12,
        "Best argument": ["the one by olek"] * 12,
    }
    assert read_form(microsoft(tmp_path, questions)).votes == {}


def test_options_that_differ_by_a_sign_are_counted_apart(tmp_path):
    questions = {"Rate it": ["A+", "A", "A-"] * 4, "Who won?": ["tit-for-tat", "Tit For Tat."] * 6}
    votes = read_form(google(tmp_path, questions)).votes
    assert votes["Rate it"].to_dict() == {"A": 4, "A+": 4, "A-": 4}
    assert votes["Who won?"].to_dict() == {"Tit For Tat": 12}


def test_a_teacher_can_show_a_vote_that_was_left_out(tmp_path):
    path = google(tmp_path, {"Wer gewinnt?": ["Spiegel"] * 3 + ["Egoist"]})
    assert read_form(path).votes == {}
    form = read_form(path, show=["wer gewinnt", "Warum?"])
    assert form.votes["Wer gewinnt?"].to_dict() == {"Spiegel": 3, "Egoist": 1}
    assert "no answers to show under the heading 'Warum?'" in form.notes[-1]


def test_only_a_students_own_choice_of_strategy_is_for_fitting(tmp_path):
    headings = [
        "Which strategy do you choose?",
        "Which strategy wins?",
        "Choose the strategy that will do best",
        "Which do you think most will choose?",
    ]
    answers = ["Mirror", "mirror", "anti exploiter"]
    form = read_form(google(tmp_path, dict.fromkeys(headings, answers)))
    assert list(form.votes) == headings and list(form.choices) == headings[:1]
    counts = form.choices[headings[0]]
    assert len(counts) == 9 and counts[counts > 0].to_dict() == {"Mirror": 2, "Anti-exploiter": 1}


def test_an_audience_sees_only_the_export_that_the_command_was_given(tmp_path, monkeypatch):
    path = google(tmp_path, {"Code": played("MH1", 2)})
    monkeypatch.setenv(FORM_TO_SHOW, "")
    form = read_form(path)
    assert form.made_up and "is made up" in repr(form) and "add --form" in repr(form)
    monkeypatch.setenv(FORM_TO_SHOW, str(path))
    form = read_form()
    assert not form.made_up and len(form.episodes) == 20
