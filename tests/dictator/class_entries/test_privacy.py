"""Whose names the reader hides by default. Every name here is made up."""

import re

import pytest

from osdg_kit.dictator import Strategy, collect, give_ruling, read_strategies, resolve
from tests.dictator.class_entries.test_reader import form, zipped
from tests.endpoint import Endpoint
from tests.scripted_oracle import judge

pytestmark = pytest.mark.filterwarnings("ignore::osdg_kit.dictator.class_entries.reader.IntakeNote")

TIME = "2026-03-02 09:00"


@pytest.mark.parametrize(
    "source",
    [
        zipped({"Pat Doe_101_assignsubmission_file/plan.txt": "Share."}),
        zipped({"doepat_1234_56789_plan.txt": "Share."}),
        zipped({"doepat_LATE_7_31_plan.txt": "Share."}),
        zipped({"Entry_pd1_attempt_2026-03-02-09-00-00_plan.txt": "Share."}),
        zipped({"Pat Doe/plan.txt": "Share.", "Sam Roe/plan.txt": "Take."}),
        form(["Id", "Email", "Name", "Strategy"], [1, "pd@example.org", "Pat Doe", "Share."]),
        form(["Timestamp", "Name", "Your strategy"], [TIME, "Pat Doe", "Share."]),
        form(["Name", "Name2", "Strategy"], ["Pat Doe", "Pat", "Share."]),
        form(["Your name", "Your strategy"], ["Pat Doe", "Share."]),
        form(["Student", "Rule"], ["Pat Doe", "share"]),
    ],
)
def test_entries_that_are_named_after_people_get_pseudonyms(source):
    pool, named = read_strategies(source), read_strategies(source, pseudonyms=False)
    assert sorted(pool.real_names.values()) == [entry.name for entry in named]
    assert not {entry.name for entry in pool} & {entry.name for entry in named}


@pytest.mark.parametrize(
    "source",
    [
        zipped({"Otters.md": "Share."}),
        form(["name", "text"], ["Otters", "Share."]),
        form(["Timestamp", "Strategy name", "Your strategy"], [TIME, "Otters", "Share."]),
        form(["Name", "Team name", "Strategy"], ["Pat Doe", "Otters", "Share."]),
        form(["Name", "Name2", "Strategy"], ["Pat Doe", "Otters", "Share."]),
    ],
)
def test_a_chosen_name_stays(source):
    assert read_strategies(source) == [Strategy("Otters", "Share.")]


def sent_by_jose(text):
    """The same document, by each route that tells its sender's name."""
    blackboard = "Entry_jg1_attempt_2026-03-02-09-00-00"
    return [
        form(["Name", "Team name", "Strategy"], ["José García", "Otters", text]),
        form(["Last name", "First name", "Team", "Text"], ["García", "José", "Otters", text]),
        form(["Timestamp", "Name", "Strategy"], [TIME, "José García", text]),
        zipped({"garciajose_1234_56789_plan.txt": text}),
        zipped({"José García_101_assignsubmission_file/plan.txt": text}),
        zipped({f"{blackboard}.txt": "Name: José García (jg1)\n", f"{blackboard}_a.txt": text}),
    ]


@pytest.mark.parametrize("pseudonyms", [None, True])
@pytest.mark.parametrize(
    "text",
    [
        "José García\nAlways share.",
        "# Strategy of JOSE GARCIA\n\nAlways share.",
        "Always share.\n\nGarcía, José",
        "Always share.\n- jose",
        "Always share. Signed, José M. García.",
        "José's rule: Always share.",
        "Always share. (jose_garcia)",
    ],
)
def test_a_senders_name_is_removed_from_their_text(text, pseudonyms):
    for source in sent_by_jose(text):
        [entry] = read_strategies(source, pseudonyms=pseudonyms)
        assert "Always share." in entry.text
        assert "jos" not in entry.text.casefold() and "garc" not in entry.text.casefold()


@pytest.mark.parametrize(
    ("sender", "text", "cleaned"),
    [
        ("Will Doe", "Will they share? I will.\nWill", "Will they share? I will.\n[name removed]"),
        ("Do So", "Do not take, if they do so too.", "Do not take, if they do so too."),
        ("Grace Roe", "Forgive with grace.", "Forgive with grace."),
        ("Pat Otters", "We Otters share.", "We Otters share."),
        ("王小明", "我是王小明我总是分享。", "我是[name removed]我总是分享。"),
        ("Pat Doe", "Take from Kim Woe.", "Take from [name removed]."),
    ],
)
def test_only_names_are_removed(sender, text, cleaned):
    rows = [sender, "Otters", text], ["Kim Woe", "Owls", "Take."]
    assert read_strategies(form(["Name", "Team name", "Strategy"], *rows))[0].text == cleaned


def test_a_signature_in_the_rule_is_removed_too():
    file = form(["Name", "Team", "Text", "Rule"], ["Pat Doe", "Otters", "Share.", "share -Pat Doe"])
    assert read_strategies(file)[0].rule == "share -[name removed]"


def test_a_name_that_is_an_instruction_stays_in_the_text():
    file = form(["Timestamp", "Name", "Strategy"], [TIME, "Always Share", "Always share."])
    [entry] = read_strategies(file)
    assert entry.name != "Always Share" and entry.text == "Always share."


@pytest.mark.parametrize(
    ("sender", "text", "word"),
    [
        ("donnellyria", "Don't share with takers.", "Don"),
        ("neversola", "Never share with a taker.", "Never"),
        ("neversola", "Share with a taker?\nNever", "Never"),
        ("nottlise", "I am Not sharing.", "Not"),
        ("allenkip", "By All means share. Take from: All", "All"),
        ("lettsmei", "Let's share.", "Let"),
        ("Grant Long", "Grant a share to sharers. Long feuds are bad.", "Grant"),
        ("Ola Best", "Best to take.", "Best"),
    ],
)
def test_a_word_that_is_also_part_of_a_name_stays_and_is_quoted(sender, text, word):
    pool = read_strategies(zipped({f"{sender}_1234_56789_plan.txt": text}))
    assert pool[0].text == text
    assert any(f"still has {word!r}" in note for note in pool.notes)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("vossidamarie_1234_56789_a.txt", "By {Ida Voss}. Share."),
        ("vossidamarie_1234_56789_a.txt", "I am {Ida}, and I share."),
        ("vossidamarie_1234_56789_a.txt", "# {Ida}\nShare."),
        ("Søren Bjørk_101_assignsubmission_file/a.txt", "Share, says {Soren Bjork}."),
        ("Jörg Brühl_101_assignsubmission_file/a.txt", "Share, says {Joerg Bruehl}."),
        ("strategy - Ida Voss.txt", "Strategy\nShare.\n{Ida}"),
        ("strategy_Ida Voss 1.txt", "Share.\n{Voss}"),
    ],
)
def test_the_name_in_braces_is_removed(file, text):
    [entry] = read_strategies(zipped({file: re.sub("[{}]", "", text)}))
    assert entry.text == re.sub("{.*}", "[name removed]", text)
    assert "Voss" not in entry.name


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("First and last name", "Ida Voss"),
        ("Name and surname", "Ida Voss"),
        ("Name of student", "Ida Voss"),
        ("Please enter your name", "Ida Voss"),
        ("User full name", "Ida Voss"),
        ("Team members", "Tom Reyk, Ida Voss and Pat Doe"),
        ("Email Address", "ida.voss@example.org"),
    ],
)
def test_the_sender_is_found_under_any_usual_heading(heading, cell):
    headings = [heading, "Course name", "Strategy name", "Your strategy"]
    file = form(headings, [cell, "Game Theory", "Owls", "Game Theory says take.\nIda Voss"])
    assert read_strategies(file) == [Strategy("Owls", "Game Theory says take.\n[name removed]")]


@pytest.mark.parametrize(
    "heading",
    ["Your name or team name", "Student or group name", "Team name (or your name)", "Team members"],
)
def test_a_heading_that_allows_a_persons_name_brings_pseudonyms(heading):
    pool = read_strategies(form([heading, "Text"], ["Ida Voss", "Share."]), name=heading)
    assert list(pool.real_names.values()) == ["Ida Voss"]


@pytest.mark.parametrize("file", ["{squashed}_1234_5678_a.txt", "{name}_1_assignsubmission_a.txt"])
def test_a_rulings_reason_loses_real_names(file, tmp_path):
    senders = {"vossida": "Ida Voss", "nottom": "Tom Not"}
    texts = {file.format(squashed=key, name=name): "Share." for key, name in senders.items()}
    with Endpoint(judge) as server:
        names = collect(read_strategies(zipped(texts)), server.model(), out=tmp_path).names
    reason = "Not so: ida voss appealed; Tom agreed."
    ruled = give_ruling(tmp_path, *names, "TAKE", reason=reason)
    assert "Not so: [name removed] appealed; [name removed] agreed." in ruled.reasoning(*names)
    assert "voss" not in (tmp_path / "run.json").read_text(encoding="utf-8").casefold()


def test_a_reason_loses_the_senders_of_a_class_that_keeps_its_team_names(tmp_path):
    file = form(["Name", "Team name", "Rule"], ["Ida Voss", "Owls", "take"])
    resolve(read_strategies(file), out=tmp_path)
    ruled = give_ruling(tmp_path, "Owls", "Owls", "SHARE", reason="Ida of the Owls appealed.")
    assert "[name removed] of the Owls appealed." in ruled.reasoning("Owls", "Owls")
    assert "voss" not in (tmp_path / "run.json").read_text(encoding="utf-8").casefold()


@pytest.mark.parametrize(
    ("name", "pseudonyms", "reason", "shown"),
    [
        ("liwu", True, "liwu appealed.", "{} appealed."),
        ("Mirror", True, "Mirror did not mirror.", "{} did not mirror."),
        ("Ida Voss", False, "Ida appealed.", "Ida appealed."),
    ],
)
def test_a_reason_shows_an_entry_only_as_it_plays(name, pseudonyms, reason, shown, tmp_path):
    file = form(["Name", "Team", "Rule"], [name, name, "take"])
    [playing] = resolve(read_strategies(file, pseudonyms=pseudonyms), out=tmp_path).names
    ruled = give_ruling(tmp_path, playing, playing, "SHARE", reason=reason)
    assert shown.format(playing) in ruled.reasoning(playing, playing)


def test_a_class_with_no_names_to_hide_needs_no_secret(tmp_path, monkeypatch):
    monkeypatch.delattr("osdg_kit.dictator.class_entries.memory._secret")
    resolve(read_strategies(form(["Team", "Rule"], ["Owls", "take"])), out=tmp_path)
    ruled = give_ruling(tmp_path, "Owls", "Owls", "SHARE", reason="Owls appealed.")
    assert "Owls appealed." in ruled.reasoning("Owls", "Owls")


@pytest.mark.parametrize(
    "quoted", ["«Pat O'Doe»", "„Pat O'Doe“", '" pat  o’doe "', r"'Pat O\'Doe'", '"Pat O’Doe"']
)
def test_a_rule_gets_the_pseudonym_however_it_quotes_the_name(quoted):
    file = form(["Team", "Rule"], ["Pat O'Doe", "share"], ["Kim Lee", f"shares(them, {quoted})"])
    assert resolve(read_strategies(file)).complete
    hidden = read_strategies(file, pseudonyms=True)
    assert resolve(hidden).complete and "doe" not in repr(list(hidden)).casefold()


def test_a_short_address_takes_no_words_from_a_text():
    file = form(["Email", "Team", "Text"], ["isa@example.org", "Owls", "Take if it is a taker."])
    assert read_strategies(file)[0].text == "Take if it is a taker."
