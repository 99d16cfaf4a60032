"""Files laid out as survey tools and course sites write them. Every name in them is made up."""

from pathlib import Path

import pytest

from osdg_kit._core.tables import File
from osdg_kit.dictator import Strategy, read_strategies, resolve
from tests.dictator.class_entries.test_reader import form, zipped

pytestmark = pytest.mark.filterwarnings("ignore::osdg_kit.dictator.class_entries.reader.IntakeNote")

CASES = Path(__file__).parents[2] / "cases"
OTTERS = Strategy("Otters", "Share with anyone who would share with me.")
HERONS = Strategy("Herons", "Always take.")
TIMES = ["2026-03-02 09:00:00", "2026-03-02 09:05:00"]


def with_column(headings, *extra):
    return form(
        headings, [OTTERS.name, OTTERS.text, *extra[:1]], [HERONS.name, HERONS.text, *extra[1:]]
    )


CODES = ["StartDate", "EndDate", "Q1", "Q2"]
QUESTIONS = ["Start Date", "End Date", "Team name", "Your strategy"]
IMPORT_IDS = [f'{{"ImportId": "{code}"}}' for code in CODES]


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ([CODES, QUESTIONS, IMPORT_IDS], {}),
        ([CODES, QUESTIONS, IMPORT_IDS], {"name": "Q1", "text": "Q2"}),
        ([CODES, QUESTIONS], {}),
        ([CODES, ["Début", "Fin", "Équipe", "Stratégie"]], {"name": "Q1", "text": "Q2"}),
        ([["", "", "name", "text"], ["", "", "Team name", "Your strategy"]], {}),
        ([QUESTIONS, ["", "", "Open-Ended Response", "Open-Ended Response"]], {}),
    ],
)
def test_no_row_of_a_surveys_header_is_an_entry(header, named):
    rows = [[*TIMES, entry.name, entry.text] for entry in (OTTERS, HERONS)]
    assert read_strategies(form(*header, *rows), pseudonyms=False, **named) == [OTTERS, HERONS]


@pytest.mark.parametrize("label", ["Recorded Date", "Date d'enregistrement", "记录日期"])
def test_words_above_the_one_column_of_times_are_a_header(label):
    header = ["RecordedDate", "Q1", "Q2"], [label, "Qui ?", "Quoi ?"]
    rows = [[TIMES[0], entry.name, entry.text] for entry in (OTTERS, HERONS)]
    options = {"name": "Q1", "text": "Q2", "pseudonyms": False}
    pool = read_strategies(form(*header, *rows), **options)
    [note] = pool.notes
    assert pool == [OTTERS, HERONS] and "Row 2" in note
    rows[0][0] = "-"
    assert read_strategies(form(header[0], *rows), **options) == [OTTERS, HERONS]


def test_a_dash_is_a_blank():
    file, columns = CASES / "moodle-dash-a.csv", {"name": "Response 1", "text": "Response 2"}
    with pytest.raises(ValueError, match="row 4 has no name"):
        read_strategies(file, **columns)
    assert [e.name for e in read_strategies(file, **columns, skip_bad=True)] == ["Otters", "Owls"]
    attempts = form(["name", "text"], [OTTERS.name, OTTERS.text], [OTTERS.name, "'-"])
    with pytest.raises(ValueError, match=r"row 3 \(Otters\) is empty"):
        read_strategies(attempts, resubmissions="last")
    assert read_strategies(attempts, resubmissions="last", skip_bad=True) == [OTTERS]


def test_files_of_one_name_in_several_folders_lose_nobody():
    pool = read_strategies(CASES / "essay-zip-a.zip", pseudonyms=False)
    assert [entry.name.split("_")[0] for entry in pool] == ["Lund", "Okoro", "Vidal"]
    files = {"ann/plan.md": "Share.", "bo/plan.md": "Take.", "bo/notes.md": "Why."}
    for keep in (None, "last"):
        with pytest.raises(ValueError, match="different senders chose the name 'plan'") as stop:
            read_strategies(zipped(files), resubmissions=keep)
        assert "resubmissions" not in str(stop.value)


@pytest.mark.parametrize("text", ["Your strategy", "Strategy", "Describe your strategy in full"])
@pytest.mark.parametrize(
    "other",
    [
        ("Document link (optional)", "in the class folder", "none"),
        ("Document", "https://example.org/a", "plan.docx"),
        ("May we publish your strategy?", "Yes, under a pseudonym", "No"),
        ("I am happy for my strategy to be shown", "Yes", "Yes"),
        ("Response", "1", "2"),
    ],
)
def test_another_question_is_not_the_text(text, other):
    pool = read_strategies(with_column(["Strategy name", text, other[0]], *other[1:]))
    assert pool == [OTTERS, HERONS]
    assert pool.columns == {"name": "Strategy name", "text": text}
    assert repr(pool).startswith(f"Read names from 'Strategy name', texts from {text!r}.")


@pytest.mark.parametrize(
    "other",
    [
        ("Response", "1", "2"),
        ("May we publish your strategy?", "Yes, gladly", "Rather not"),
        ("How long did your strategy take?", "an hour", "ten minutes"),
    ],
)
def test_a_doubt_is_a_refusal_that_lists_the_columns(other):
    with pytest.raises(ValueError, match="Its columns are 'Team', 'Our plan', "):
        read_strategies(with_column(["Team", "Our plan", other[0]], *other[1:]))


@pytest.mark.parametrize("text", ["Answer", "Description", "Our strategy", "Submit your strategy"])
@pytest.mark.parametrize("other", ["Why this strategy?", "How did you find your strategy?"])
def test_a_longer_answer_about_the_strategy_is_not_the_text(text, other):
    story = "We talked about it for a very long time over lunch, and then we took a vote."
    assert read_strategies(with_column(["Team", text, other], story, story)) == [OTTERS, HERONS]


def test_the_recommended_headings_always_win():
    rivals = ["Team name", "Text", "Rule"]
    file = form([*rivals, "Strategy name", "Your strategy", "Rule (optional)"], [*"xyzAB", "take"])
    assert read_strategies(file) == [Strategy("A", "B", "take")]


@pytest.mark.parametrize("number", ["50{}: ", "{}. ", "Q{} - ", "{}) ", "Question {}: "])
@pytest.mark.parametrize(
    "headings", [("Strategy name", "Your strategy", "Rule (optional)"), ("Team", "Text", "Rule")]
)
def test_numbered_questions(number, headings):
    numbered = [number.format(k) + heading for k, heading in enumerate(headings, 1)]
    file = form(["name", *numbered, "0.0"], ["Pat Doe", "Otters", "Share.", "share", "1"])
    assert read_strategies(file) == [Strategy("Otters", "Share.", "share")]


def test_rules_are_never_dropped_in_silence():
    pool = read_strategies(with_column(["name", "text", "Règle"], "shares(them, me)", "take"))
    assert pool.notes[0].startswith("The column 'Règle' seems to hold rules")


def test_senders_are_known_by_their_values():
    rows = [["tutor@example.edu", f"{who}@example.edu", "Mirror", who] for who in ("pat", "sam")]
    with pytest.raises(ValueError, match="different senders chose the name 'Mirror'"):
        read_strategies(form(["Tutor", "Username", "name", "text"], *rows), resubmissions="last")


@pytest.mark.parametrize(
    ("later", "earlier", "other"),
    [
        ("20/03/2026 18:00:00", "14/03/2026 09:00:00", "15/03/2026 09:00:00"),
        ("02/04/2026 09:00", "04/03/2026 09:00", "15/03/2026 09:00"),
        ("4/3/2026 9:00", "3/4/2026 9:00", "3/15/2026 9:00"),
        ("02.04.2026 09:00", "04.03.2026 09:00", "05.03.2026 09:00"),
        ("2026/03/02 1:00:00 p. m. GMT+1", "2026/03/02 9:00:00 a. m. GMT+1", ""),
        ("Monday, 2 March 2026, 1:00 PM", "Sunday, 1 March 2026, 2:00 PM", ""),
    ],
)
def test_times_are_known_by_their_values(later, earlier, other):
    rows = [[later, "A", "corrigée"], [earlier, "A", "premier jet"], [other, "B", "x"]]
    file = form(["Horodateur", "Équipe", "Stratégie"], *rows)
    pool = read_strategies(file, name="Équipe", text="Stratégie", resubmissions="last")
    assert {entry.text for entry in pool} == {"corrigée", "x"}


def test_times_that_give_no_order_are_reported():
    rows = [["02/03/2026 09:00", "A", "x"], ["03/02/2026 09:00", "A", "y"]]
    [note] = read_strategies(form(["Zeit", "team", "text"], *rows), resubmissions="last").notes
    assert "the times are unclear" in note


def receipt(typed="There is no student submission text data for this assignment."):
    return f"Name: Pat Doe (pd1)\n\nSubmission Field:\n{typed}\n\nComments:\nNone.\n\nFiles:\n"


def test_blackboards_receipts_are_no_entries():
    first, second = (f"Entry_pd1_attempt_2026-03-0{day}-09-00-00" for day in (1, 2))
    files = {
        f"{first}.txt": receipt(),
        f"{first}_z.txt": "A draft.",
        f"{second}.txt": "Name: Pat Doe (pd1)\n\nFiles:\n\tOriginal filename: plan.txt\n",
        f"{second}_plan.txt": OTTERS.text,
        "Entry_sr2_attempt_2026-03-02-10-00-00.txt": receipt("<p>Always take.</p>"),
    }
    pool = read_strategies(zipped(files), resubmissions="last", pseudonyms=False)
    assert pool == [Strategy("pd1", OTTERS.text), Strategy("sr2", HERONS.text)]
    with pytest.raises(ValueError, match=r"\(pd1\) is empty"):
        read_strategies(zipped({f"{first}.txt": receipt()}))


def test_what_was_typed_into_a_course_site_is_an_entry():
    page = "<!DOCTYPE html><html><head><title>Entry</title></head><body>{}</body></html>".format
    files = {
        "Pat Doe_101_assignsubmission_file/plan.txt": OTTERS.text,
        "Pat Doe_101_assignsubmission_onlinetext/onlinetext.html": page("<p><br></p>"),
        "Sam Roe_102_assignsubmission_onlinetext/onlinetext.html": page(
            "<p>Always <b>ta</b>ke.</p><ul><li>1 &lt; 2</li><li>No<br>more</li></ul>"
        ),
        "woekim_12345_text.html": page("<h1>Entry: Kim Woe</h1><div>Share.</div>"),
        "index.html": page("A list of the class"),
    }
    assert read_strategies(zipped(files), pseudonyms=False) == [
        Strategy("Pat Doe", OTTERS.text),
        Strategy("Sam Roe", "Always take.\n1 < 2\nNo\nmore"),
        Strategy("woekim", "Share."),
    ]


def test_two_students_of_one_name_on_a_course_site_are_no_resubmission():
    files = {f"Pat Doe_{number}_assignsubmission_file/a.txt": "Share." for number in (101, 102)}
    with pytest.raises(ValueError, match="different senders"):
        read_strategies(zipped(files), resubmissions="last")


def test_a_faulty_rule_is_left_out_only_where_it_would_stop_the_run():
    rows = 'name,text,rule\nA,x,share\nB,x,take\nC,x,"shares(them, me"\nD,x,"shares(them, \'C\')"\n'
    pool = read_strategies(File("f.csv", rows.encode()), skip_bad=True)
    assert resolve(pool).names == ["A", "B"]
    assert [note[:19] for note in pool.notes] == ["Left out: row 4 (C)", "Left out: row 5 (D)"]
    in_prose = read_strategies(File("f.csv", f"{rows}E,Prose.,\n".encode()), skip_bad=True)
    assert [entry.name for entry in in_prose] == [*"ABCDE"]


def test_a_rule_that_quotes_the_field_is_pointed_to_it():
    pool = read_strategies(form(["name", "rule"], ["Selfie", 'not shares(them, "Selfish")']))
    assert "It is in the rule pool" in pool.notes[0]
    with pytest.raises(ValueError, match="--add rules"):
        resolve(pool)
