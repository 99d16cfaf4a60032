import numpy as np
import pandas as pd
import pytest

from osdg_kit import dictator
from osdg_kit.dictator import Tournament
from osdg_kit.dictator.game.tournament import utilities

SCORES = {
    "Mirror": 59.0547,
    "Cooperation coalition": 59.0051,
    "Chivalry": 57.6513,
    "Conditional cooperator": 56.2976,
    "Anti-exploiter": 55.6207,
    "Universalizability": 55.6207,
    "Intelligence": 52.8636,
    "Generous": 48.0758,
    "Selfish": 40.4319,
}
T, G = np.log(61), np.log(31)


def square(rows, names="ab"):
    return pd.DataFrame(rows, index=list(names), columns=list(names))


def holders(tournament, name):
    column = tournament.properties()[name]
    return set(column.index[column])


def test_the_papers_leaderboard():
    board = dictator.load().game().leaderboard()
    assert board["score"].to_dict() == pytest.approx(SCORES, abs=5e-5)
    assert list(board["rank"]) == [1, 2, 3, 4, 5, 5, 7, 8, 9]


def test_the_exchange_rate_and_what_follows_from_it():
    take, share = utilities()
    rho = share / (take - share)
    assert (round(rho, 2), round(1 / rho, 3), round(share / take, 3)) == (5.07, 0.197, 0.835)


def test_a_score_counts_shares_given_and_received():
    d = square(np.random.default_rng(0).integers(0, 2, (6, 6)), "abcdef")
    scores = Tournament.from_decisions(d).game().leaderboard()["score"]
    expected = 6 * T - (T - G) * d.sum(axis=1) + G * d.sum(axis=0)
    assert scores.to_dict() == pytest.approx(expected.to_dict())


def test_linear_utility_makes_every_meeting_worth_the_same():
    assert np.allclose(dictator.load().game(sigma=0.5).joint_payoffs, 2 * T)


def test_samples_are_averaged_as_utilities():
    rows = pd.DataFrame({"dictator": "a", "recipient": "a", "decision": ["SHARE", "take"]})
    t = Tournament.from_verdicts(rows)
    assert list(t.verdicts["sample"]) == [0, 1]
    assert t.game().payoffs.iloc[0, 0] == pytest.approx((G + T) / 2 + G / 2)


def test_columns_follow_the_rows():
    t = Tournament.from_decisions(square([["SHARE", "TAKE"], [0.25, True]])[["b", "a"]])
    assert t.decisions.to_numpy().tolist() == [[1, 0], [0.25, 1]]


def test_missing_verdicts_are_named_and_can_be_left_out():
    t = Tournament.from_decisions(square([[1, None], [0, 1]]))
    assert not t.complete
    for use in (t.game, t.properties):
        with pytest.raises(ValueError, match=r"(?s)a → b.*collect.*subset"):
            use()
    assert t.subset(["b"]).complete


def test_a_subset_keeps_its_documents_and_verdicts():
    t = dictator.load().subset(["Selfish", "Mirror"])
    assert t.names == [s.name for s in t.strategies] == ["Selfish", "Mirror"]
    assert t.decisions.to_numpy().tolist() == [[0, 0], [0, 1]]
    assert len(t.verdicts) == t.open.size == 4


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda: Tournament.from_decisions(pd.DataFrame()), "pool is empty"),
        (lambda: Tournament.from_decisions([[1, 0]]), "not square"),
        (lambda: Tournament.from_decisions(square([[1, 0], [0, 1]], "aa")), "one name: a"),
        (lambda: Tournament.from_decisions(square([[1, "maybe"], [0, 1]])), "'maybe' for a → b"),
        (lambda: Tournament.from_decisions(square([[1, 0], [2, 1]])), "'2' for b → a"),
        (lambda: Tournament.from_decisions(square([[1, 0], [0, 1]]).add_suffix("x", axis=1)), "ax"),
        (lambda: dictator.load().subset([]), "pool is empty"),
        (lambda: dictator.load().subset(["Miror"]), "Did you mean 'Mirror'"),
        (lambda: dictator.load().reasoning("Mirror", "nobody"), "Unknown strategy 'nobody'"),
        (lambda: dictator.load().game(endowment=0), "endowment must be above 0"),
        (lambda: dictator.load().game(sigma=1.5), "sigma must be from 0 to 1"),
        (lambda: dictator.load().game(sigma=float("nan")), "sigma must be a finite number"),
    ],
)
def test_bad_input_names_its_cause(bad, message):
    with pytest.raises(ValueError, match=message):
        bad()


def test_the_properties_of_the_papers_pool():
    t = dictator.load()
    everyone = set(t.names)
    assert holders(t, "unconditional") == {"Generous", "Selfish"}
    assert holders(t, "self_cooperating") == everyone - {"Selfish"}
    assert holders(t, "reciprocal") == {"Mirror"}
    assert holders(t, "extensional") == everyone - {"Cooperation coalition"}
    assert holders(t, "subsidizer") == {"Generous"}
    assert holders(t, "first_order_deterrent") == everyone - {"Generous"}
    assert holders(t, "second_order_deterrent") == {
        "Cooperation coalition",
        "Conditional cooperator",
        "Intelligence",
        "Selfish",
    }
    assert holders(t, "protective") == {"Chivalry"}
    found = t.properties()
    assert found.loc["Mirror", "equivalent_to"] == ("Anti-exploiter", "Universalizability")
    assert found.loc["Selfish", "exploits"] == ("Generous",)


def test_a_property_that_the_pool_cannot_test_is_not_applicable():
    found = dictator.load().subset(["Mirror", "Cooperation coalition", "Chivalry"]).properties()
    for name in ("extensional", "subsidizer", "first_order_deterrent", "second_order_deterrent"):
        assert found[name].isna().all()
    assert dictator.load().subset(["Mirror", "Selfish"]).properties()["protective"].isna().all()


def test_failing_to_self_cooperate_costs_g_minus_delta():
    scores = [Tournament.from_decisions([[d]]).game().payoffs.iloc[0, 0] for d in (1, 0)]
    assert scores[0] - scores[1] == pytest.approx(G - (T - G))


@pytest.mark.parametrize(("sharers", "pays"), [(5, False), (6, True)])
def test_harvesting_pays_only_past_rho_sharers_for_each_protector(sharers, pays):
    rules = {f"sharer {k}": "share" for k in range(sharers)}
    rules |= {"protector": 'shares(them, "sharer 0")', "taker": "take"}
    rules["harvester"] = 'not shares(them, "taker")'
    t = dictator.resolve([dictator.Strategy(name, rule=rule) for name, rule in rules.items()])
    earned = t.game().payoffs.drop(columns=["harvester", "taker"]).sum(axis=1)
    assert (earned["harvester"] > earned["sharer 0"]) == pays
