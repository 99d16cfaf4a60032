import csv
import io
import zipfile

import docx
import openpyxl
import pytest

from osdg_kit import dictator
from osdg_kit._core.resources import shipped
from osdg_kit._core.tables import File
from osdg_kit.dictator import Strategy, read_strategies

pytestmark = pytest.mark.filterwarnings("ignore::osdg_kit.dictator.class_entries.reader.IntakeNote")

CLEAN = [Strategy("NA", "Share, always.", "share"), Strategy("007", "Two lines:\ntake.")]
LONG = "share " * 1100


def form(*rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return File("form.csv", text.getvalue().encode(encoding))


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return File("entries.zip", content.getvalue())


def saved(document):
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    "headings",
    [
        ["name", "text", "rule"],
        ["STRATEGY", "TEXT", "RULE"],
        ["Your name", "Your strategy", "Rule (optional)"],
        ["What is your strategy called?", "Describe your strategy in full", "Optional rule"],
        ["Team name", "Strategy (do not give your team name)", "Your strategy as a rule"],
    ],
)
def test_a_google_form(headings):
    extra = ["Timestamp", "Email Address", "Why did you choose this strategy?"]
    file = form(
        ["Week 3"],
        [],
        extra + headings,
        ["2026/03/02 1:00:00 PM GMT", "a@example.org", "Because.", "NA", CLEAN[0].text, "share"],
        ["2026/03/02 2:00:00 PM GMT", "b@example.org", "Why not?", "007", CLEAN[1].text, "n/a"],
        delimiter=";",
        encoding="utf-16",
    )
    with_tabs = File("form.txt", file.data.replace(b";", b"\t"))
    for source in (file, with_tabs, zipped({"Form.csv": file.data})):
        assert read_strategies(source, pseudonyms=False) == CLEAN


@pytest.mark.parametrize(("signed_in", "question"), [("", "Name"), ("Real Name", "Name2")])
def test_a_microsoft_form_gives_the_chosen_name_and_not_the_account(signed_in, question):
    book = openpyxl.Workbook()
    book.active.append(["Id", "Email", "Name", question, "Strategy", "Points - Strategy", "Rule"])
    for number, s in enumerate(CLEAN):
        book.active.append([number, "anonymous", signed_in, s.name, s.text, 1, s.rule])
    assert read_strategies(File("Form.xlsx", saved(book)), pseudonyms=False) == CLEAN


def test_unclear_columns_are_listed_and_can_be_named():
    file = form(["Horodateur", "Équipe", "Réponse"], ["lundi", "A", "Partager."])
    with pytest.raises(ValueError, match=r"'Horodateur', 'Équipe', 'Réponse'.*--name-column"):
        read_strategies(file)
    pool = read_strategies(file, name="équipe", text="Réponse", pseudonyms=False)
    assert pool == [Strategy("A", "Partager.")]
    with pytest.raises(ValueError, match="has no column 'Nom'"):
        read_strategies(file, name="Nom", text="Réponse")
    with pytest.raises(ValueError, match="in 'First strategy' or 'Second strategy'"):
        read_strategies(form(["Name", "First strategy", "Second strategy"], ["A", "x", "y"]))
    with pytest.raises(ValueError, match="plainly each entry's name"):
        read_strategies(form(["Strategy", "Rule"], ["Always share.", "share"]))
    assert read_strategies(form(["team", "text", "rule"], "Axy"), rule="") == [Strategy("A", "x")]


def test_a_guessed_encoding_is_noted():
    with pytest.warns(UserWarning, match="read as cp1252"):
        pool = read_strategies(form(["name", "text"], ["Zoë", "x"], encoding="cp1252"))
    assert pool == [Strategy("Zoë", "x")]


TROUBLE = form(
    ["name", "text", "rule"],
    ["A", "first", ""],
    ["B", "", ""],
    [],
    ["C", LONG, ""],
    ["a", "second", ""],
    ["", "nameless", ""],
    ["D", "", "shares(them"],
)


def test_problems_are_listed_together_by_row_with_a_way_on():
    with pytest.raises(ValueError) as refusal:
        read_strategies(TROUBLE)
    for part in [
        "row 2, row 6: more than one entry is named 'A'",
        "row 3 (B) is empty",
        "row 5 (C) is too long: 1,100 tokens",
        "row 7 has no name",
        "row 8 (D) has only a rule, and it cannot be read",
        "--resubmissions last",
        "skip_bad=True",
    ]:
        assert part in str(refusal.value)


@pytest.mark.parametrize(("keep", "kept"), [("first", ("A", "first")), ("last", ("a", "second"))])
def test_going_on_says_what_was_left_out(keep, kept):
    pool = read_strategies(TROUBLE, resubmissions=keep, skip_bad=True)
    assert pool == [Strategy(*kept)]
    assert sum(note.startswith("Left out: row") for note in pool.notes) == 5


def test_a_resubmission_mends_an_overlong_entry_and_a_blank_one_spoils_nothing():
    file = form(["name", "text"], ["A", LONG], ["A", "short"])
    assert read_strategies(file, resubmissions="last") == [Strategy("A", "short")]
    file = form(["name", "text"], ["A", "good"], ["A", ""])
    assert read_strategies(file, resubmissions="last", skip_bad=True) == [Strategy("A", "good")]


@pytest.mark.parametrize(
    ("upper", "lower", "last"),
    [
        ("2026/03/02 1:00:00 PM GMT+1", "2026/03/02 11:00:00 AM GMT+1", "upper"),
        ("2026-03-02 09:00", "2026-02-03 09:00", "upper"),
        ("14/03/2026 09:00", "13/03/2026 09:00", "upper"),
        ("02/03/2026 09:00", "03/02/2026 09:00", "lower"),
        ("46101.75", "46101.375", "upper"),
        ("Tuesday?", "Monday?", "lower"),
    ],
)
def test_the_last_is_the_latest_where_timestamps_tell(upper, lower, last):
    file = form(["Timestamp", "team", "text"], [upper, "A", "upper"], [lower, "A", "lower"])
    assert read_strategies(file, resubmissions="last") == [Strategy("A", last)]


def test_two_students_with_one_name_are_no_resubmission():
    head = ["Email", "team", "text"]
    with pytest.raises(ValueError, match="different senders chose the name 'A'"):
        read_strategies(form(head, ["a@x.org", *"Ax"], ["b@x.org", *"Ay"]), resubmissions="last")
    pool = read_strategies(form(head, ["a@x.org", *"Ax"], ["a@x.org", *"By"]))
    [note] = pool.notes
    assert "One sender" in note and "row 2 (A), row 3 (B)" in note


def test_a_misspelt_name_in_a_rule_is_noted_by_row():
    file = form(["name", "rule"], ["A", 'shares(them, "Genrous")'])
    [note] = read_strategies(file, add="rules").notes
    assert note.startswith("row 2 (A) has a rule") and "Generous" in note


def test_added_strategies_keep_their_names():
    file = form(["name", "rule"], ["mirror", "take"], ["B", 'shares(them, "Generous")'])
    assert read_strategies(file, add="paper")[2:] == dictator.paper_strategies()
    pool = read_strategies(file, add="rules")
    assert [s.name for s in pool[:2]] == ["mirror (class)", "B"]
    assert dictator.resolve(pool).decisions.loc["B", "Chivalry"] == 1
    hidden = read_strategies(file, add="rules", pseudonyms=True)
    assert hidden[2:] == dictator.rule_field()
    assert sorted(hidden.real_names.values()) == ["B", "mirror (class)"]


def test_addresses_are_removed_from_text_and_refused_as_names():
    file = form(["name", "text"], ["A", "Share. Write to o'team+1@uni.example.org."])
    assert read_strategies(file) == [Strategy("A", "Share. Write to [address removed].")]
    file = form(["Email", "text"], ["a@example.org", "Share."])
    with pytest.raises(ValueError, match="e-mail address for a name"):
        read_strategies(file, name="Email", pseudonyms=False)
    assert "@" not in repr(read_strategies(file, name="Email"))


def test_pseudonyms_reach_into_documents_and_survive_a_late_entry():
    rows = [
        ["name", "text"],
        ["Team Kappa", "We, team kappa, copy “Mirror”."],
        ["Mirror", "Mirror the recipient.\n— Mirror"],
    ]
    pool = read_strategies(form(*rows), pseudonyms=True)
    alias = {real: name for name, real in pool.real_names.items()}
    texts = {s.name: s.text for s in pool}
    assert texts == {
        alias["Team Kappa"]: f"We, {alias['Team Kappa']}, copy “{alias['Mirror']}”.",
        alias["Mirror"]: f"Mirror the recipient.\n— {alias['Mirror']}",
    }
    [note] = pool.notes
    assert "row 3 (Mirror)" in note and "give away" in note
    later = read_strategies(form(rows[0], ["Aa", "Late."], *rows[1:]), pseudonyms=True)
    assert set(pool) < set(later)


@pytest.mark.parametrize(
    ("author", "text", "named"),
    [
        ("王小明", "我是王小明我总是分享。", "王小明"),
        ("José García", "By jose garcia, who shares.", "José García"),
        ("Jose Garcia", "García shares.", "Jose Garcia"),
        ("王 小明", "我是小明。", "王 小明"),
        ("דוד לוי", "שלום, ודוד חולק.", "דוד לוי"),
        ("Li Wu", "Mr Wu shares.", "Li Wu"),
        ("Li Wu", "我是Wu。", "Li Wu"),
        ("Li Wu", "Never share with Okoro.", "Bo Okoro"),
        ("Li Wu", "Bo, you get nothing.", "Bo Okoro"),
        ("Li Wu", "Kind to Bo Okoro, and to any lion.", None),
    ],
)
def test_a_real_name_that_is_left_in_a_text_gets_a_note(author, text, named):
    rows = [author, text], ["Bo Okoro", "Take."], ["Kind Souls", "Be kind."]
    notes = read_strategies(form(["name", "text"], *rows), pseudonyms=True).notes
    if named is None:
        assert notes == []
    else:
        [note] = notes
        assert note.startswith(f"row 2 ({author})") and note.endswith(f": {named}.")


def test_a_file_name_is_recognised_in_the_text_it_names():
    [entry] = read_strategies(File("team_kappa.md", b"Team Kappa shares."), pseudonyms=True)
    assert entry.text == f"{entry.name} shares."


def test_the_made_up_class_resolves_and_pseudonyms_change_no_verdict():
    source = shipped("data", "made_up_class.csv")
    pool, hidden = read_strategies(source), read_strategies(source, pseudonyms=True)
    assert (len(pool), pool.notes) == (40, [])
    t = dictator.resolve(pool)
    assert t.complete
    unmasked = dictator.resolve(hidden).decisions.rename(hidden.real_names)
    unmasked = unmasked.rename(columns=hidden.real_names)
    assert unmasked.loc[t.names, t.names].equals(t.decisions)
    assert not [s.name for s in pool if " " in s.name and s.name in repr(hidden)]


def test_identical_entries_get_different_pseudonyms():
    file = form(["name", "rule"], *([f"n{number}", "take"] for number in range(150)))
    assert len(read_strategies(file, pseudonyms=True).real_names) == 150


def test_a_folder_and_a_zip_read_alike(tmp_path):
    word = docx.Document()
    word.add_paragraph("First.")
    word.add_table(1, 1).cell(0, 0).text = "In a table."
    word.add_paragraph("")
    word.add_paragraph("A point,\n\nbroken.", style="List Bullet")
    word.sections[0].header.paragraphs[0].text = "The author's name"
    files = {
        "class/anti-exploiter.md": b"## Principles  \r\n* TAKE\r\n  * always\r\n",
        "class/Zoe\u0308.TXT": "Café\xa0noir".encode("cp1252"),
        "class/v1.2.docx": saved(word),
        "class/README.md": b"About",
        "class/~$v1.2.docx": b"lock",
        "__MACOSX/class/._v1.2.docx": b"junk",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    expected = [
        Strategy("anti-exploiter", "## Principles\n* TAKE\n  * always"),
        Strategy("v1.2", "First.\nIn a table.\n\nA point,\n\nbroken."),
        Strategy("Zoë", "Café noir"),
    ]
    for source in (tmp_path, zipped(files)):
        pool = read_strategies(source)
        assert pool == expected
        [note] = pool.notes
        assert "class/README.md" in note


def test_tracked_changes_are_read_as_accepted():
    word = docx.Document()
    paragraph = word.add_paragraph("Always ")
    for change, text in (("del", "take"), ("moveFrom", "or not"), ("ins", "share")):
        mark = docx.oxml.OxmlElement(f"w:{change}")
        mark.append(paragraph.add_run(text)._r)
        paragraph._p.append(mark)
    assert read_strategies(File("A.docx", saved(word))) == [Strategy("A", "Always share")]


@pytest.mark.parametrize(
    "pattern", ["{}_12345_assignsubmission_file/s.txt", "{}_LATE_1234_56789_s.txt", "all/{}/s.txt"]
)
def test_a_course_site_names_entries_by_student(pattern):
    pool = read_strategies(zipped({pattern.format(name): "Share." for name in ("one", "two")}))
    assert sorted(pool.real_names.values()) == ["one", "two"]


def test_unreadable_documents_are_listed_and_can_be_left_out():
    file = zipped({"a.md": "Share.", "b.pdf": "%PDF", "c.docx": "not Word", "d.txt": ""})
    with pytest.raises(
        ValueError, match=r"b.pdf.*Save it as.*\n.*c.docx.*\n.*d.txt \(d\) is empty"
    ):
        read_strategies(file)
    assert read_strategies(file, skip_bad=True) == [Strategy("a", "Share.")]


def test_empty_and_oversized_sources(tmp_path):
    for source, message in [
        (tmp_path, "pool is empty"),
        (tmp_path / "absent.csv", "There is no file"),
        (form(["name", "text"]), "no entries"),
        (form(["name", "text"], *([n, "x"] for n in range(1001))), "limit of 1,000 entries"),
        (zipped({f"{n}.md": "x" for n in range(1001)}), "limit of 1,000 entries"),
        (zipped({f"{n}.png": "" for n in range(5001)}), "limit of 5,000 files"),
        (File("form.csv", b" " * 20_000_001), "limit of 20 MB"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_strategies(source)
