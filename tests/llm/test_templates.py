from pathlib import Path

import pytest

from osdg_kit import dictator, hazard, ipd
from osdg_kit.cli import main
from osdg_kit.llm.templates import read_template, render, shipped_prompts, warn_of_slips
from tests.scripted_oracle import POOL

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "mine.txt"
    file.write_bytes("Read “{{ a }}” with care.\r\nThen decide.\r\n".encode(encoding))
    assert render(read_template(file, "toy", "a"), a="x") == "Read “x” with care.\nThen decide."


def test_an_empty_file_is_refused_and_not_taken_for_the_default(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(ValueError, match=r"mine\.txt is empty"):
        read_template(tmp_path / "mine.txt", "toy", "a")


def test_a_value_is_never_read_as_a_template():
    assert render("{{ a }}|{{ b }}", a="{{ b }} {% if %}", b="<&>") == "{{ b }} {% if %}|<&>"


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("{{ a }} {{ c }}", "uses c, which this game does not have. It has a, b"),
        ("{{ a }}\n{% if b %}", "Line 2 of the prompt"),
        ("{{ [a, b] | random }}", "No filter named 'random'"),
        ("mine.jinja", "Give a file as a Path"),
        ("{{ a }}" + "." * 100_000, "over 100,000 characters"),
        (3, "a name, a Path or"),
        ("{{ a.__class__.__mro__ }}", "unsafe"),
        ("{{ a.nothing }}", "no attribute 'nothing'"),
        ("{% include 'other' %}", "cannot be filled in"),
        ("{% if b %}{% set c = c %}{% endif %}{{ c }}", "'c' is undefined"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_template_is_refused_with_its_cause(prompt, cause):
    with pytest.raises(ValueError, match=cause):
        render(read_template(prompt, "toy", "ab"), a="x", b="y")


def turn(prompt, mine="CC", theirs="CD"):
    player, *_ = ipd.llm_players(["openai/any"], prompt=prompt)
    return player.messages(mine, theirs)[1]["content"]


def test_a_variable_that_every_branch_sets_is_accepted():
    assert turn(CASES / "set-in-if.jinja").startswith("The other player last chose D.")


def test_a_line_that_ends_in_a_tag_gets_a_warning_and_is_sent_as_jinja_reads_it():
    with pytest.warns(UserWarning, match="Line 2 of the prompt ends in a tag"):
        assert "they CRound 2" in turn(CASES / "glued-lines.jinja")


def test_a_variable_in_single_braces_is_refused_in_each_game():
    with pytest.raises(ValueError, match=r"has \{letters\}"):
        turn(CASES / "single-braces.jinja")
    with pytest.raises(ValueError, match=r"has \{round.mine\}"):
        turn("{% for round in history %}{round.mine} {{ round.theirs }}{% endfor %}")
    with pytest.raises(ValueError, match=r"has \{ mark \}"):
        dictator.estimate(POOL, "openai/a", prompt="{{ dictator }}{{ recipient }}{ mark }")
    agent = hazard.Agent("openai/a", prompt="{story} {{ form }}")
    with pytest.raises(ValueError, match=r"has \{story\}"):
        hazard.estimate([agent, hazard.Script("query")])


def test_another_word_in_single_braces_is_sent_with_a_warning():
    with pytest.warns(UserWarning, match="sends {reward} as typed"):
        assert turn("{reward} {{ history }}").startswith("{reward}")


@pytest.mark.filterwarnings("error")
def test_the_shipped_prompts_and_the_advised_tags_get_no_warning():
    glued = (CASES / "glued-lines.jinja").read_text(encoding="utf-8")
    assert "they C\nRound 2" in turn(glued.replace("endif %}", "endif +%}"))
    for game in ("dictator", "ipd", "hazard"):
        for text in shipped_prompts(game).values():
            warn_of_slips(text)


def test_a_prompt_that_would_differ_in_every_run_is_refused_in_each_game():
    with pytest.raises(ValueError, match="a place in memory"):
        turn("{% if history %}{{ history | map(attribute='theirs') }}{% endif %}")
    with pytest.raises(ValueError, match="a place in memory"):
        dictator.estimate(
            POOL, "openai/a", prompt="{{ dictator }}{{ recipient ~ recipient.upper }}"
        )
    agent = hazard.Agent("openai/a", prompt="{{ form }} {{ case | reverse }}")
    with pytest.raises(ValueError, match="a place in memory"):
        hazard.estimate([agent, agent])


def test_every_estimate_shows_a_prompt_before_anything_is_paid(tmp_path, capsys):
    assert "Always take." in dictator.estimate(POOL, "openai/a").example
    assert "THIS EPISODE" in hazard.estimate(["openai/a"] * 2).example
    flags = ["--model", "openai/a", "--estimate", "--prompt", str(CASES / "set-in-if.jinja")]
    assert main(["ipd", *flags]) == 0
    assert "[user]\nThe other player last chose D." in capsys.readouterr().out
