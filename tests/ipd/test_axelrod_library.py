import itertools

import pytest

from osdg_kit import ipd

axelrod = pytest.importorskip("axelrod")

DETERMINISTIC = [
    axelrod.TitForTat,
    axelrod.WinStayLoseShift,
    axelrod.Grudger,
    axelrod.Cooperator,
    axelrod.Defector,
]
# These defect and come back, which takes the classics through every state.
PROBING = [
    axelrod.Alternator,
    axelrod.Prober,
    axelrod.CyclerCCD,
    axelrod.FirstByTidemanAndChieruzzi,
]


def test_moves_and_scores_are_the_librarys():
    names = {kind.name for kind in DETERMINISTIC}
    ours = [player for player in ipd.classics() if player.name in names]
    result = ipd.play(ours + [kind() for kind in PROBING], repetitions=1)
    scores = result.game().payoffs
    kinds = dict(zip([k.name for k in DETERMINISTIC], DETERMINISTIC, strict=True))
    kinds |= dict(zip(result.players[5:], PROBING, strict=True))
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


def test_a_random_library_player_follows_the_seed():
    def moves(seed):
        players = [axelrod.ZDExtort2(), axelrod.Random]
        return ipd.play(players, seed=seed, noise=0.01).moves["move"].tolist()

    assert moves(1) == moves(1) != moves(2)


def test_a_library_player_is_not_told_when_the_match_ends():
    result = ipd.play([axelrod.BackStabber(), axelrod.Cooperator()], rounds=10, repetitions=1)
    assert set(result.moves["move"]) == {"C"}


def test_a_probe_sees_a_library_players_memory(monkeypatch):
    monkeypatch.setattr("osdg_kit.ipd.probes._SAMPLES", 10)
    found = ipd.probe([axelrod.WinStayLoseShift(), axelrod.Grudger(), axelrod.GTFT()])
    assert found.table.iloc[0].tolist() == [1, 1, 0, 0, 1]
    assert found.table.iloc[2].tolist() == pytest.approx([1, 1, 1 / 3, 1, 1 / 3], abs=0.09)
    assert found.explained.iloc[0] == 1
    assert found.explained["Grudger"] == pytest.approx(83 / 101)
