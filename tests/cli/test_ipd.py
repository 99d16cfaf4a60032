import pytest

from osdg_kit import ipd
from osdg_kit.cli import main
from tests.endpoint import Endpoint
from tests.ipd.stand_ins import by_persona


def osdg(capsys, *arguments):
    code = main(["ipd", *map(str, arguments)])
    printed = capsys.readouterr()
    return code, " ".join((printed.out + printed.err).split())


def test_the_classics_play_with_no_key_and_print_again_from_their_folder(capsys, tmp_path):
    code, played = osdg(capsys, "--rounds", 10, "--payoffs", "3,0,4,1", "--out", tmp_path)
    score = ipd.play(ipd.classics(), rounds=10, payoffs=(3, 0, 4, 1)).leaderboard()["mean_score"]
    assert code == 0
    assert f"{score.index[0]} 1 {score.iloc[0]:.3f}" in played
    assert osdg(capsys, tmp_path) == (0, played)
    assert "low high count chances" in osdg(capsys, tmp_path / "moves.csv", "--intervals")[1]


def test_the_published_tables_are_printed_with_their_credit(capsys):
    _, printed = osdg(capsys, "published")
    assert "Grudger 1 2.247" in printed
    assert "Hautzinger" in printed


def test_a_model_is_estimated_capped_resumed_and_probed(capsys, tmp_path):
    (persona := tmp_path / "calm.txt").write_text("Value trust, café.", encoding="cp1252")
    with Endpoint(by_persona) as endpoint:
        model = ["--model", "openai/test-endpoint", "--api-base", endpoint.url]
        model += ["--persona", f"Calm={persona}", "--persona", "Selfish", "--wordings", 2]
        run = [*model, "--rounds", 2, "--out", tmp_path / "run"]
        assert "Estimate: 9 calls" in osdg(capsys, *run, "--estimate")[1]
        assert not endpoint.requests
        assert osdg(capsys, *run, "--max-calls", 4)[0] == 1
        code, printed = osdg(capsys, *run, "--yes")
        assert (code, len(endpoint.requests)) == (0, 9)
        assert "test-endpoint · Selfish (2)" in printed
        assert any("Value trust, café." in request.prompt for request in endpoint.requests)
        assert "Estimate: 303 calls" in osdg(capsys, *model, "--probe", "--estimate")[1]
    assert "Grudger 1.0000 1.0000 0.0000 0.0000 0.0000 1.0000" in osdg(capsys, "--probe")[1]


@pytest.mark.xdist_group("axelrod")
def test_a_library_player_joins_by_name(capsys):
    pytest.importorskip("axelrod")
    assert "Tit For 2 Tats" in osdg(capsys, "--axelrod", "TitFor2Tats")[1]
    assert "Did you mean 'Alternator'" in osdg(capsys, "--axelrod", "Alternater")[1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--model", "openai/x"], "give --out"),
        (["--persona", "Selfish"], "give --model"),
        (["--model", "openai/x", "--persona", "Selfsh", "--estimate"], "Did you mean 'Selfish'"),
        (["--noise", 2], "noise must be from 0 to 1"),
        (["--probe", "--rounds", 3], "takes no rounds"),
        (["published", "--seed", 1], "only printed"),
        (["no-such-folder"], "no run folder or file of moves"),
        (["--no-classics"], "from 2 to 500 players"),
    ],
)
def test_bad_arguments_get_a_message(capsys, arguments, complaint):
    code, printed = osdg(capsys, *arguments)
    assert code == 2
    assert complaint in printed
