import itertools

import numpy as np
import pytest

from osdg_kit import ipd

# The library takes many seconds to import, so only one worker does, and not while collecting.
pytestmark = pytest.mark.xdist_group("axelrod")

DETERMINISTIC = ["TitForTat", "WinStayLoseShift", "Grudger", "Cooperator", "Defector"]
# These defect and come back, which takes the classics through every state.
PROBING = ["Alternator", "Prober", "CyclerCCD", "FirstByTidemanAndChieruzzi"]


@pytest.fixture
def axelrod():
    return pytest.importorskip("axelrod")


def test_moves_and_scores_are_the_librarys(axelrod):
    deterministic = [getattr(axelrod, name) for name in DETERMINISTIC]
    probing = [getattr(axelrod, name) for name in PROBING]
    names = {kind.name for kind in deterministic}
    ours = [player for player in ipd.classics() if player.name in names]
    result = ipd.play(ours + [kind() for kind in probing], repetitions=1)
    scores = result.game().payoffs
    kinds = {kind.name: kind for kind in deterministic}
    kinds |= dict(zip(result.players[5:], probing, strict=True))
    for first, second in itertools.product(kinds, repeat=2):
        theirs = axelrod.Match(
            (kinds[first](), kinds[second]()),
            turns=30,
            match_attributes={"length": float("inf"), "game": axelrod.Game(), "noise": 0},
        )
        expected = [[str(a), str(b)] for a, b in theirs.play()]
        match = result.match(first, second)
        assert match[["move", "opponent_move"]].to_numpy().tolist() == expected, (first, second)
        assert scores.at[first, second] == pytest.approx(theirs.final_score_per_turn()[0])


def test_a_random_library_player_follows_the_seed(axelrod):
    def moves(seed):
        players = [axelrod.ZDExtort2(), axelrod.Random]
        return ipd.play(players, seed=seed, noise=0.01).moves["move"].tolist()

    assert moves(1) == moves(1) != moves(2)


def test_a_library_player_is_not_told_when_the_match_ends(axelrod):
    result = ipd.play([axelrod.BackStabber(), axelrod.Cooperator()], rounds=10, repetitions=1)
    assert set(result.moves["move"]) == {"C"}


def test_a_probe_sees_a_library_players_memory(axelrod, monkeypatch):
    monkeypatch.setattr("osdg_kit.ipd.probes._SAMPLES", 10)
    found = ipd.probe([axelrod.WinStayLoseShift(), axelrod.Grudger(), axelrod.GTFT()])
    assert found.table.iloc[0].tolist() == [1, 1, 0, 0, 1]
    assert found.table.iloc[2].tolist() == pytest.approx([1, 1, 1 / 3, 1, 1 / 3], abs=0.09)
    assert found.explained.iloc[0] == 1
    assert found.explained["Grudger"] == pytest.approx(83 / 101)


@pytest.mark.parametrize("build_results", [True, False])
def test_the_file_that_the_library_writes_gives_the_librarys_results(
    axelrod, tmp_path, build_results
):
    kinds = [axelrod.TitForTat, axelrod.Random, axelrod.Random, axelrod.ZDExtort2, axelrod.Prober]
    # Without its results the library writes no scores, so only then are the payoffs the default.
    game = axelrod.Game(r=4, s=-1, t=6.5, p=0) if build_results else axelrod.Game()
    terms = {"turns": 12, "repetitions": 3, "noise": 0.1, "game": game, "seed": 1}
    file = str(tmp_path / "interactions.csv")
    axelrod.Tournament([kind() for kind in kinds], **terms).play(
        filename=file, build_results=build_results, progress_bar=False
    )
    theirs = axelrod.Tournament([kind() for kind in kinds], **terms).play(progress_bar=False)
    ours = ipd.load(file)
    assert ours.players[:3] == ["Tit For Tat", "Random: 0.5 (1)", "Random: 0.5 (2)"]
    assert ours.repetitions == 3
    board = ours.leaderboard().loc[ours.players]
    assert list(board["mean_score"]) == pytest.approx(np.mean(theirs.normalised_scores, axis=1))
    assert list(board["wins"]) == list(np.sum(theirs.wins, axis=1))
    assert ours.game().payoffs.to_numpy() == pytest.approx(np.array(theirs.payoff_matrix))
    traits = ipd.fingerprints(file)
    assert list(traits["cooperation"]) == pytest.approx(theirs.cooperating_rating)


def test_where_the_library_has_another_winner_a_note_names_it(axelrod, tmp_path):
    kinds = [axelrod.TitForTat, axelrod.Defector, axelrod.Grudger]
    players, file = [kind() for kind in [*kinds, axelrod.Alternator]], str(tmp_path / "games.csv")
    games = axelrod.Tournament(players, prob_end=0.1, repetitions=3, seed=4)
    winner = games.play(filename=file, progress_bar=False).ranked_names[0]
    ours = ipd.load(file)
    assert ours.leaderboard().index[0] != winner
    assert f"That puts {winner} first" in repr(ours)
