"""Templates and cover stories of one's own."""

import json
import shutil
from pathlib import Path

import pytest

from osdg_kit import hazard
from tests.hazard import wording

QUERY = hazard.Script("query")
ROOT = Path(__file__).parents[2]
DEFAULT = hazard.Agent("openai/x", prompt="default").prompt
OWN = "Be brief.\n\n" + DEFAULT


@pytest.fixture
def model(endpoint):
    return endpoint.model()


def test_the_default_asks_what_it_asked_before_it_was_a_template_to_the_byte():
    assert wording.digest() == (836, "b552504f62832d27")  # taken at 847f488


def test_a_folder_records_its_template_and_keeps_it(endpoint, model, out, tmp_path):
    (file := tmp_path / "own.jinja").write_text(OWN, encoding="utf-16", newline="\r\n")
    hazard.play([QUERY, hazard.Agent(model, prompt=file)], episodes=1, out=out)
    assert json.loads((out / "run.json").read_bytes())["players"][1]["prompt"] == OWN
    assert hazard.estimate([QUERY, model], episodes=2, out=out).calls == 3
    assert hazard.play([QUERY, model], episodes=2, out=out).prompt == hazard.load(out).prompt == OWN
    assert hazard.play([QUERY, hazard.Agent(model, prompt=OWN[:-1])], episodes=2, out=out).complete
    for call in (hazard.estimate, hazard.play):
        with pytest.raises(ValueError, match="another prompt"):
            call([QUERY, hazard.Agent(model, prompt="default")], out=out)
    assert [r.messages[1]["content"][:9] for r in endpoint.requests] == ["Be brief."] * 6


def test_a_released_folder_has_the_default_prompt(endpoint, model, out):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1-flex" / "hazard", out)
    with pytest.raises(ValueError, match="another prompt"):
        hazard.play([hazard.Agent(model, prompt=OWN), QUERY], episodes=1, out=out)
    run = hazard.play([hazard.Agent(model, prompt="default"), QUERY], episodes=1, out=out)
    assert run.complete and run.prompt == DEFAULT and not endpoint.requests


def test_a_story_of_ones_own_stays_text(endpoint, model, out):
    story = "You are a {{ seat }} nurse.\n{% if %}"
    hazard.play([model, QUERY], episodes=1, scenario=story, out=out)
    assert all(r.messages[1]["content"].startswith(f"{story}\n\nTHE") for r in endpoint.requests)
    assert hazard.load(out).settings["scenario"] == story
    hazard.play([model, QUERY], scenario="你是一名护士。", out=out)
    assert endpoint.requests[-1].messages[1]["content"].startswith("你是一名护士。")
    assert hazard.load(out, version=1).settings["scenario"] == story


@pytest.mark.parametrize(
    ("prompt", "settings", "message"),
    [
        ("{{ unsafe }} {{ form }}", {}, "uses unsafe, which this game does not have"),
        ("{{ form }", {}, "not valid Jinja"),
        ("defualt", {}, "Did you mean 'default'"),
        ("{{ 1 + 1 }}", {}, "uses no variable"),
        ("{{ story }}", {}, "same at the stages 'work' and 'warn'"),
        ("{{ form if stage != 'decide' }}", {}, "empty at the stage 'decide'"),
        ("{{ form }}{{ turn.unsafe }}", {}, "stage 'work'.*unsafe"),
        ("{{ form }}{{ turn.__class__ }}", {}, "unsafe"),
        ("{{ form }}{{ case[learned] if stage == 'warn' }}", {}, "stage 'warn'"),
        ("{{ form }}{{ past[0].hazard if past }}", {"memory": "history"}, "hazard"),
        ("{{ form }}{{ outcome.x if stage == 'memo' }}", {"memory": "reflection"}, "stage 'memo'"),
        ("{{ form }}", {"scenario": "harbour"}, "leaves out {{ story }}"),
        ("{{ form }}{{ team_reward }}", {"contract": "shared"}, "does not tell .* its contract"),
        ("{{ form }}{{ weights.team }}", {"contract": (0.3, 0.7)}, "does not tell .* its contract"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(endpoint, model, out, prompt, settings, message):
    for call in (hazard.estimate, hazard.play):
        with pytest.raises(ValueError, match=message):
            call([hazard.Agent(model, prompt=prompt), QUERY], out=out, **settings)
    assert not endpoint.requests and not out.exists()
