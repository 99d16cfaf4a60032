"""What the panels of notebooks 07 and 08 say, beyond their recorded things to try."""

import pandas as pd
import pytest
import vl_convert

from osdg_kit import dictator, views
from osdg_kit.views.dictator.rules import STARTING_POINTS

PAPER = dictator.load()
THREE = [PAPER, dictator.load("gpt-5.6-sol"), dictator.load("claude-fable-5")]
OPPORTUNIST, CONTRARIAN = STARTING_POINTS["an opportunist"], STARTING_POINTS["a contrarian"]
SUBJECTS = {
    "oracle_comparison": [THREE],
    "oracle_outcomes": [THREE],
    "flip_explorer": [PAPER],
    "flip_ranking": [PAPER],
    "robustness_explorer": [THREE],
    "loop_explorer": [],
    "rule_workshop": [],
}


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("oracle_outcomes", {"beta": 10}, "First: Mirror; 3 undominated; 1 stable point."),
        ("oracle_outcomes", {"beta": 10}, "4 undominated; 2 stable points."),
        ("rule_workshop", {"rule": CONTRARIAN}, "a paradox, in the rule of 'You':"),
        ("rule_workshop", {"rule": "shares(them"}, "Expected ','"),
    ],
)
def test_a_panel_reports_the_result(name, settings, words):
    assert words in getattr(views, name)(*SUBJECTS[name]).set(**settings).figure.caption


def judged(shares):
    names = ["A", "B", "C"][: len(shares)]
    return dictator.Tournament.from_decisions(pd.DataFrame(shares, index=names, columns=names))


LEVEL, TIED_LAST = judged([[1, 1], [1, 1]]), judged([[0, 0, 0], [1, 0, 0], [1, 0, 0]])


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("payoff_explorer", [LEVEL], "First: A, B (tied), with 13.7359. No one is behind."),
        ("payoff_explorer", [TIED_LAST], "First: A, with 19.2006. Last: B, C (tied), with"),
        ("scorecard", [LEVEL], "A ties for rank 1 of 2 with B,"),
        ("entry_explorer", [TIED_LAST, "C"], "“C” ties for rank 2 of 3 with B."),
        ("oracle_outcomes", [LEVEL], "First: A, B (tied);"),
        ("flip_explorer", [LEVEL], "First: A, B (tied)."),
        ("flip_ranking", [LEVEL], "for A → B, B → A."),
        ("flip_ranking", [judged([[1]])], "under 1%, in 1 flip."),
        ("property_chart", [judged([[1]])], "Of 1 strategy:"),
        ("robustness_explorer", [judged([[0.5, 1], [1, 0.5]])], "first: A, B (tied), 0.750"),
        ("robustness_explorer", [judged([[0.5, 1], [1, 1]])], "0.500, tied with 1 other set"),
    ],
)
def test_a_caption_is_true_of_ties_and_of_one(name, arguments, words):
    shown = getattr(views, name)(*arguments)
    assert words in getattr(shown, "figure", shown).caption


def test_the_workshop_explains_both_sides_of_a_meeting():
    texts = views.rule_workshop(OPPORTUNIST).set(other="Guardian").figure.texts
    assert [text.split(",")[0] for text in texts.values()] == [
        "You → Guardian: TAKE",
        "Guardian → You: TAKE",
    ]


@pytest.mark.parametrize("name", [name for name, subject in SUBJECTS.items() if subject])
def test_names_stay_text(name):
    pool = ["<img src=x onerror=alert(1)>", "constructor", "row"]
    table = pd.DataFrame([[1, 0, 1], [1, 1, 1], [0, 0.5, 0]], index=pool, columns=pool)
    figure = getattr(views, name)(dictator.Tournament.from_decisions(table)).figure
    picture = vl_convert.vegalite_to_svg(figure.to_dict())
    assert "&lt;img" in picture
    assert "<img" not in picture


def test_a_typed_rule_survives_run_all_until_reset():
    typed = 'shares(them, me) or shares(them, "Generous")'
    opening = views.rule_workshop().settings
    first = views.rule_workshop().set(start=OPPORTUNIST).set(rule=typed, prefer="TAKE")
    again = views.rule_workshop()
    assert again.settings == first.settings and again.settings["rule"] == typed
    assert again.figure.caption == first.figure.caption
    # A rule that is written in the cell wins over one that was typed into another panel.
    assert views.rule_workshop("take").settings["rule"] == "take"
    again.reset()
    assert views.rule_workshop().settings == opening


def test_an_unfinished_picture_of_doubt_draws_no_conclusion():
    panel = views.robustness_explorer(dictator.load(), draws=20)
    first = panel._figure
    assert first.pending and "only 1 table" in first.caption
    assert "Likeliest" not in first.caption and "±" not in first.caption
    assert "Likeliest first" in panel.figure.caption


def test_only_a_click_on_a_verdict_flips_one():
    panel = views.flip_explorer(PAPER)
    for name, flips in [("standings", 0), ("bars", 0), ("cells", 1)]:
        panel._receive({"click": panel.figure.tables[name].iloc[0].to_dict()})
        assert (len(panel.settings["flipped"]), panel.error) == (flips, None)


def test_the_residents_names_are_not_cut_short(tmp_path):
    svg = views.entry_explorer(PAPER, "Anti-exploiter").save(tmp_path / "a.svg")
    words = svg.read_text(encoding="utf-8")
    assert "Mirror, Cooperation coalition," in words and "…" not in words
