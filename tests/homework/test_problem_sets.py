"""The questions of the five sets. Their code is the teacher's, so it runs in this process."""

import importlib.util
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("otter")
from otter.assign import main as assign

from osdg_kit.homework.grading import loaded_checks, run_check
from osdg_kit.homework.problem_sets import ProblemSet

pytestmark = [pytest.mark.kernel, pytest.mark.xdist_group("problem_sets")]

HOMEWORK = Path(__file__).parents[2] / "homework"
SETS = sorted(path.stem for path in HOMEWORK.glob("*.ipynb"))
# For each question in turn, a slip that a student might make in its solution.
SLIPS = {
    "1_dominance": [
        ("2 * np.log(1 + coins / 2)", "np.log(1 + coins)"),
        ("(lead >= 0).all(axis=1)", "(lead > 0).all(axis=1)"),
        ("np.exp(-beta", "np.exp(beta"),
        ("D.T * half", "D * half"),
        ("range(200)", "range(10)"),
        ("for _ in range(len(A))", "for _ in range(1)"),
    ],
    "2_mixtures": [
        ("own_gain - middle", "own_gain + middle"),
        ("masses - and_selfish", "1 - and_selfish"),
        ("[mass, 1 - mass]", "[1 - mass, mass]"),
        ("(lead >= 0).all(axis=1)", "(lead > 0).all(axis=1)"),
        ("utility(A, lam)", "((1 - lam) * A + lam * A.T)"),
        ("(1 - mass) * softmax", "softmax"),
    ],
    "3_repeated_game": [
        ('after_d.count("D")', 'ours.count("D")'),
        ("(T + S) / 2", "P"),
        ("(T - R) / (T - P)", "(T - R) / (R - P)"),
        ("ours[t - 1] + theirs[t - 1]", "theirs[t - 1] + ours[t - 1]"),
        ("q[q_state]", "q[p_state]"),
        (" - np.eye(len(counts))", " + np.zeros_like(scores)"),
    ],
    "4_moral_hazard": [
        ("(1 - h) ** n", "1 - h"),
        ("own_choice + n * team", "n * team"),
        ("(n - 1)", "n"),
        ("np.roll(queries, 1)", "np.roll(queries, -1)"),
        ("if all(is_content", "if any(is_content"),
        ("h**n", "h"),
    ],
    "5_evolution": [
        ('table["Generous"] >', 'table["Generous"] >='),
        ("(j - 1) * A[mutant, mutant]", "j * A[mutant, mutant]"),
        ("chances.T -", "chances -"),
        ("(1 - 2 * eta)", "(1 - eta)"),
        ("endowment - gift", "endowment"),
        ("[1, 1 - v, 1]", "[1, v, 1]"),
    ],
}
# Where a lecture's code differs from the model solution, the edits that turn one into the other.
LECTURES = {
    # Lecture 03 repeats the whole response, 100 times.
    "1_dominance": [
        ("range(200)", "range(100)"),
        ("f + 0.1 * (softmax(beta * A @ f) - f)", "softmax(beta * A @ f)"),
    ],
    # Lecture 05 takes longer steps than lecture 04.
    "2_mixtures": [("0.1 * (response - f)", "0.15 * (response - f)")],
}


@pytest.fixture(scope="module", params=SETS)
def problem_set(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "homework"
    shutil.copytree(HOMEWORK, source)
    (source / "phrase.txt").write_text("x y", encoding="utf-8")
    made = source.parent / request.param
    assign(str(source / f"{request.param}.ipynb"), str(made), no_pdfs=True, no_run_tests=True)
    return ProblemSet(made)


@pytest.fixture
def checks(problem_set):
    with loaded_checks(problem_set) as loaded:
        yield loaded


def code_of(cells):
    """The cells that set the notebook up, and then the code of each question."""
    code = [cell.source for cell in cells if cell.is_code and "grader.check" not in cell.source]
    return "\n".join(code[:2]), code[2:]


def run(setup, questions, identifier):
    names = {}
    setup = setup.replace('IDENTIFIER = ""', f"IDENTIFIER = {identifier!r}")
    # Showing the tables would only take time.
    exec(re.sub(r"^(display\(|print\(|pd\.).*", "", setup, flags=re.MULTILINE), names)
    for question in questions:
        exec(question, names)
    return names


def failures(checks, names, identifier):
    outcomes = [run_check(check, names.get, identifier) for check in checks]
    return [outcome for outcome in outcomes if outcome["reason"]]


def assert_full_marks(problem_set, checks, identifiers):
    setup, model = code_of(problem_set.solution())
    methods = [model]
    if problem_set.name in LECTURES:
        taught = "\n".join(model)
        for old, new in LECTURES[problem_set.name]:
            assert old in taught
            taught = taught.replace(old, new)
        methods.append([taught])
    for identifier in identifiers:
        for method in methods:
            names = run(setup, method, identifier)
            # A student may well type a result to three decimal places.
            for name, value in names.items():
                if isinstance(value, float):
                    names[name] = round(value, 3)
            assert failures(checks, names, identifier) == [], identifier


def test_the_model_solution_and_the_lectures_method_earn_full_marks(problem_set, checks):
    assert sum(check.points for check in checks) == 18
    assert_full_marks(problem_set, checks, ["s05", "ada", "Zoë O'Brien"])


@pytest.mark.exhaustive
def test_they_do_for_200_identifiers(problem_set, checks):
    assert_full_marks(problem_set, checks, [f"s{number:02}" for number in range(200)])


def test_a_slip_costs_marks_in_its_own_question_and_in_no_other(problem_set, checks):
    setup, model = code_of(problem_set.solution())
    for position, (right, slip) in enumerate(SLIPS[problem_set.name]):
        assert right in model[position]
        questions = list(model)
        questions[position] = model[position].replace(right, slip, 1)
        failed = failures(checks, run(setup, questions, "ada"), "ada")
        assert {each["question"] for each in failed if each["points"]} == {f"q{position + 1}"}, slip


def test_each_question_can_be_answered_with_all_the_others_left_blank(problem_set, checks):
    setup, model = code_of(problem_set.solution())
    for number, question in enumerate(model, 1):
        its_checks = [check for check in checks if check.question == f"q{number}"]
        assert failures(its_checks, run(setup, [question], "ada"), "ada") == []


def test_a_blank_earns_nothing_and_a_friends_answers_earn_little(problem_set, checks):
    blank = run(*code_of(problem_set.handout), "ada")
    failed = failures(checks, blank, "ada")
    assert len(failed) == len(checks)
    assert all("no answer yet" in outcome["reason"] for outcome in failed)

    # A friend's three functions are worth 6. Their other answers should mostly be of no use.
    friends = run(*code_of(problem_set.solution()), "s05")
    assert sum(outcome["points"] for outcome in failures(checks, friends, "ada")) >= 8


def test_tolerances_are_stated_and_a_third_of_the_marks_need_no_programming(problem_set):
    texts = [cell.source for cell in problem_set.handout if "_Points:_" in cell.source]
    for text, file in zip(texts, problem_set.test_files, strict=False):
        used = set(re.findall(r"within=([\d.]+\d)", file.read_text(encoding="utf-8")))
        assert used == set(re.findall(r"to within ([\d.]+\d)", text)), file.name
    points = [float(text.rpartition("_Points:_")[2]) for text in texts]
    by_hand = ["(by hand)" in text for text in texts]
    assert np.dot(points, by_hand) >= sum(points) / 3
    assert problem_set.written_points == 6


def test_students_get_no_solution_and_check_their_work_without_otter(problem_set, checks, capsys):
    files = [path for path in problem_set.student.rglob("*.*") if path.is_file()]
    handed_out = "".join(path.read_text("utf-8") for path in files)
    assert not re.search("SOLUTION|hidden=True|model answer|import otter", handed_out)

    import own

    for cells, verdict in ((problem_set.handout, "Not yet"), (problem_set.solution(), "passes")):
        names = run(*code_of(cells), "ada")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(own, "HERE", problem_set.student)
            patch.setitem(sys.modules, "otter.test_files", None)
            for number in range(1, 7):
                names["grader"].check(f"q{number}")
                assert verdict in capsys.readouterr().out


@pytest.fixture
def own():
    spec = importlib.util.spec_from_file_location("own", HOMEWORK / "own.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_numbers_follow_the_student_and_the_phrase_but_not_the_typing(own, monkeypatch):
    def first(identifier):
        return own.dealer(identifier, "set").random()

    ada = first("ada")
    assert first(" Ada ") == ada != first("ben")
    with pytest.raises(ValueError, match="Type your identifier"):
        first("")
    monkeypatch.setenv("OSDG_STUDENT", "ada")
    assert first("ben") == ada
    monkeypatch.setattr(Path, "read_text", lambda *_, **__: "another year")
    assert first("ada") != ada


def test_answers_may_be_typed_as_people_type_them_and_no_message_has_the_right_one(own):
    own.agree([" oak", "ALDER"], {"Alder", "Oak"})
    own.agree("Oak", {"Oak"})
    own.agree([[True, False]], {(True, False)})
    own.agree(np.array([0.5 + 0j]), [0.5])
    with pytest.raises(AssertionError, match="one number"):
        own.are_numbers(chance=(0, 25))
    for wrong, right in ((1, 0.4321), (["Elm"], {"Oak"}), ("?", [0.4321]), (np.nan, 0.4321)):
        with pytest.raises(AssertionError) as refusal:
            own.agree(wrong, right)
        assert not re.search("432|oak", str(refusal.value).lower())


def test_the_written_question_of_set_5_is_true_of_every_pool(own):
    for number in range(20):
        mine = own.evolution(f"s{number}")
        held = own.population.stationary(mine.game, size=mine.size, selection=mine.selection)
        assert 0.6 < held @ mine.D.diagonal() < 0.95
        assert mine.chances[0, 1] > 1 / mine.size  # Selfish takes Generous faster than drift
        assert (mine.endowment + 1) % (mine.gift + 1)  # so question 5 has no exact tie
