import pytest

from osdg_kit.population import Game, invasion, textbook


def test_all_selfish_is_nash_until_a_hand_trembles(paper):
    assert invasion(paper, "Selfish")["gain"].max() == 0
    assert (invasion(paper, "Selfish", epsilon=0.001)["gain"] > 0).sum() == 7


def test_a_mixed_population_may_be_given_by_name_or_in_order():
    game = textbook()["Hawk–Dove"]
    assert invasion(game, {"Hawk": 1, "Dove": 1})["gain"].tolist() == [0, 0]
    assert invasion(game, (1, 3)).to_numpy().tolist() == [[1.25, 0.375], [0.75, -0.125]]


def test_rounding_error_is_no_gain():
    assert invasion(Game([[0.3, 0], [0.1 + 0.2, 1]]), 0)["gain"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("residents", "epsilon", "message"),
    [("Hwak", 0, "Did you mean"), ([[1, 0], [0, 1]], 0, "one population"), ("Hawk", 2, "epsilon")],
)
def test_bad_arguments_are_refused(residents, epsilon, message):
    with pytest.raises(ValueError, match=message):
        invasion(textbook()["Hawk–Dove"], residents, epsilon=epsilon)
