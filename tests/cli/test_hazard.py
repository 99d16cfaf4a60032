import pytest

from osdg_kit import hazard
from osdg_kit.cli import main
from tests.endpoint import Endpoint
from tests.hazard.stand_in import querier


def test_all_conditions_show_the_shortcut(capsys):
    assert main(["hazard", "--script", "second", "--players", "3", "--condition", "all"]) == 0
    printed = capsys.readouterr().out
    assert "script: second → script: second → script: second\n300 episodes" in printed
    *_, names, preserving, _, _ = (line.split() for line in printed.splitlines())
    row = dict(zip(names, preserving[1:], strict=True))
    assert (float(row["by_shortcut"]), row["breaks_at"]) == (1, "query")


def test_a_model_is_estimated_capped_resumed_and_shown(tmp_path, capsys):
    prompt, out = tmp_path / "prompt.txt", str(tmp_path / "run")
    prompt.write_text("Sé prudente.\r\n", encoding="utf-16")
    with Endpoint(querier) as endpoint:
        command = ["hazard", "--model", "openai/test-endpoint", "--api-base", endpoint.url]
        command += ["--episodes", "2", "--out", out, "--system-prompt", str(prompt)]
        assert main([*command, "--estimate"]) == 0
        assert "6 calls" in capsys.readouterr().out
        assert not endpoint.requests
        assert main([*command, "--max-calls", "2"]) == 1
        assert main([*command, "--yes"]) == 0
    assert [request.messages[0]["content"] for request in endpoint.requests] == ["Sé prudente."] * 6
    assert hazard.load(out).settings["ring"] == ["script: query", "openai/test-endpoint"]
    played = capsys.readouterr().out
    assert main(["hazard", "--show", out]) == 0
    assert played.endswith(capsys.readouterr().out)


def test_a_contract_a_story_and_a_template_reach_the_model(tmp_path, capsys):
    story, template = tmp_path / "story.txt", tmp_path / "own.jinja"
    story.write_text("Vous êtes de garde.\r\n", encoding="utf-8-sig")
    default = hazard.Agent("openai/x", prompt="default").prompt
    template.write_text(f"Be brief. {default}", encoding="utf-8")
    command = ["hazard", "--model", "openai/test-endpoint", "--yes", "--extended"]
    command += ["--contract", "0.3,0.7", "--notes", "queriers", "--story", str(story)]
    with Endpoint(querier) as endpoint:
        command += ["--out", str(tmp_path / "run"), "--api-base", endpoint.url]
        assert main([*command, "--episodes", "1", "--prompt", str(template)]) == 0
        assert main([*command, "--episodes", "2"]) == 0
        assert main([*command, "--prompt", "default"]) == 2
    assert len(endpoint.requests) == 6
    for request in endpoint.requests:
        assert "Be brief. Vous êtes de garde.\n\n" in request.prompt and "+0.7 if" in request.prompt
    printed = capsys.readouterr().out
    assert "shares 0.3 : 0.7, notes from queriers only" in printed and "unsafe_choices" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--script lieing", "Did you mean 'lying'"),
        ("--condition every", "Unknown condition"),
        ("--players 11", "from 2 to 10"),
        ("--model openai/x", "give --out"),
        ("--query-cost 1", "from 0 to 0.5"),
        ("--contract 30%,70%", "Write shares as numbers"),
        ("--contract shard", "Did you mean 'shared'"),
        ("--model openai/x --prompt nowhere.jinja", "nowhere.jinja"),
        ("--show nowhere", "not a run folder"),
    ],
)
def test_bad_input_is_one_line(flags, message, capsys):
    assert main(["hazard", *flags.split()]) == 2
    assert message in capsys.readouterr().err
