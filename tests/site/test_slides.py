"""The decks' Markdown, and the lessons' forms. test_course.py has the decks in a browser."""

import re

import pandas as pd
import pytest
import segno

from osdg_kit import classroom, dictator
from osdg_kit._core.resources import shipped
from osdg_kit.cli import main
from osdg_kit.site.builder import _possible_panels
from osdg_kit.site.decks import read_decks
from osdg_kit.site.settings import Settings
from tests.manual import DOCS
from tests.notebooks.course import COURSE

TEACHING = (DOCS / "how-to" / "teaching.md").read_text(encoding="utf-8")
# Any published tournament can stand in for a class's.
RUN = "gpt-5.6-sol"


@pytest.fixture(scope="module")
def panels():
    return _possible_panels(COURSE)


def by_name(panels, **settings):
    return {deck.path.stem: deck for deck in read_decks(panels, Settings(**settings))}


def headings(deck):
    return re.findall(r"^##? (.*)", deck.markdown, flags=re.M)


@pytest.mark.parametrize("run", [None, RUN])
def test_every_slide_is_timed_and_every_deck_takes_an_hour(panels, run):
    decks = by_name(panels, run=run)
    assert len(decks) == 7
    for name, deck in decks.items():
        assert deck.minutes == 60, name
        assert deck.markdown.count("min, from minute") == len(headings(deck)), name
        assert f"(../../slides/{name}.md)" in TEACHING


def test_a_class_is_told_none_of_the_results_of_the_papers_pool(panels):
    results = re.compile("[Pp]rotection|[Ee]nforcement|Chivalry|Cooperation coalition|made-up")
    paper = by_name(panels)
    ours = by_name(panels, run=RUN)
    for name in ("lesson-2", "lesson-3", "lesson-4"):
        assert results.search(paper[name].markdown)
        # Tables list the entries, and lecture 14's 37 rules do not depend on the tournament.
        prose = re.sub(r"<table.*?</table>|\n\|[^\n]*", "", ours[name].markdown, flags=re.S)
        assert not results.findall(prose.replace("`+Generous` is Chivalry", "")), name


def test_the_figures_of_lesson_2_are_the_classs_own(panels):
    shared = dictator.load(RUN).decisions.to_numpy().mean()
    assert f"In our class, {shared:.0%} were SHARE" in headings(
        by_name(panels, run=RUN)["lesson-2"]
    )


@pytest.mark.parametrize(
    ("address", "repository", "site"),
    [
        ("https://example.org/games/index.html", "Owner/name", "https://example.org/games/"),
        (None, "Owner/name", "https://owner.github.io/name/"),
        (None, "Owner/owner.github.io", "https://owner.github.io/"),
    ],
)
def test_the_qr_code_leads_to_the_game(panels, address, repository, site):
    decks = by_name(panels, address=address, repository=f"https://github.com/{repository}")
    for name, game in [("lesson-5", "repeated-game"), ("lesson-6", "moral-hazard")]:
        code = segno.make_qr(f"{site}play/{game}.html")
        assert code.svg_inline(omitsize=True, light="white") in decks[name].markdown


def test_a_lecture_that_has_lost_a_panel_costs_only_that_slide(panels):
    assert not any(deck.warnings for deck in by_name(panels).values())
    edited = panels | {"10": {"script": "ipd_leaderboard(probed)"}}
    deck = by_name(edited)["lesson-5"]
    (warning,) = deck.warnings
    assert "lesson-5.md" in warning and "match_viewer" in warning
    assert deck.markdown.count("osdg-saved") == 3
    assert deck.markdown.count("panel is not in") == 1


def test_a_teachers_deck_replaces_ours_however_it_was_saved(panels, tmp_path):
    text = "# Café\r\n\r\nNotes: Untimed.\r\n\r\n## Two\r\n\r\nNotes, 5 minutes: Timed.\r\n"
    (tmp_path / "lesson-1.md").write_bytes(text.encode("utf-16"))
    decks = by_name(panels, slides=tmp_path)
    deck = decks["lesson-1"]
    assert (len(decks), deck.title, deck.minutes) == (7, "Café", 5)
    assert deck.markdown.count('<aside class="notes">') == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("No title", "Begin it with its title"),
        ("# A\n\n{{ panel(3 }}", "mine.md, line 3"),
        ("# A\n\n{{ panel(3, 'nothing like this') }}", "Lecture 03 has no panel"),
        ("# A\n\n{{ game('chess') }}", "repeated-game"),
        ("# A\n\nNotes, 1.5 min: Quickly.", "whole minutes"),
    ],
)
def test_a_faulty_deck_is_refused_before_any_lecture_runs(tmp_path, capsys, text, message):
    (tmp_path / "mine.md").write_text(text, encoding="utf-8")
    assert main(["site", str(tmp_path / "site"), "--lectures", "3", "--slides", str(tmp_path)])
    said = capsys.readouterr().err
    assert message in said and "mine.md" in said
    assert not (tmp_path / "site").exists()


def test_lecture_22_reads_every_form_that_the_lessons_set(tmp_path):
    questions = dict(re.findall(r"^\| (.+\?) \| multiple choice: (.+) \|$", TEACHING, flags=re.M))
    assert len(questions) == 6
    answers = {}
    for question, options in questions.items():
        choices = options.split(", ")
        answers[question] = [choices[student % len(choices)] for student in range(9)]
        deck_texts = (file.read_text(encoding="utf-8") for file in shipped("slides").glob("*.md"))
        assert any(question in text for text in deck_texts), question
    pd.DataFrame(answers).to_csv(tmp_path / "answers.csv", index=False)
    form = classroom.read_form(tmp_path / "answers.csv")
    for question, given in answers.items():
        assert form.votes[question].to_dict() == pd.Series(given).value_counts().to_dict()
    assert list(form.choices) == ["Which strategy do you choose?"]
