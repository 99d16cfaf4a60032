"""Whose names the reader hides by default. Every name here is made up."""

import pytest

from osdg_kit.dictator import Strategy, read_strategies
from tests.dictator.class_entries.test_reader import form, zipped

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
