import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from osdg_kit import dictator, population, views
from osdg_kit.dictator import Strategy, Tournament
from osdg_kit.dictator.game.paper import ORACLES

PAPER, SOL, FABLE = THREE = [dictator.load(oracle) for oracle in ORACLES]


def test_agreement_of_the_three_oracles():
    with pytest.warns(UserWarning, match="Guardian from gpt-5.6-sol; Guardian from claude-fable-5"):
        found = dictator.agreement(THREE)
    assert found["agree"].to_dict() == {
        (PAPER.oracle, SOL.oracle): 79,
        (PAPER.oracle, FABLE.oracle): 78,
        (SOL.oracle, FABLE.oracle): 76,
    }
    assert set(found["cells"]) == {81}


def test_five_cells_are_disputed_and_the_majority_is_the_papers():
    cells = dictator.disputed(THREE)
    assert len(cells) == 5
    assert cells.loc[("Chivalry", "Conditional cooperator")].tolist() == [0, 0, 1, 1 / 3]
    pd.testing.assert_frame_equal(dictator.majority(THREE[::-1]).decisions, PAPER.decisions)


def test_fable_changes_the_conclusions():
    game = FABLE.subset(PAPER.names).game()
    assert game.leaderboard().index[0] == "Conditional cooperator"
    assert population.dominance(game).loc["Mirror", "weakly"]
    assert population.equilibria(game, beta=20).frequencies["Generous"].max() < 0.01


def sampled(decisions):
    """A pool of A and B, in which only A → B has several different answers."""
    rows = [
        (a, b, sample, decision if (a, b) == ("A", "B") else "TAKE")
        for sample, decision in enumerate(decisions)
        for a in "AB"
        for b in "AB"
    ]
    return Tournament.from_verdicts(
        pd.DataFrame(rows, columns=["dictator", "recipient", "sample", "decision"])
    )


def test_the_samples_of_one_run_are_opinions():
    t = sampled(["SHARE", "TAKE", "SHARE", None])
    assert dictator.agreement(t).loc["sample 1"].to_numpy().tolist() == [[3, 4], [4, 4], [3, 3]]
    assert dictator.disputed(t)["p_share"].to_dict() == {("A", "B"): 2 / 3}
    assert dictator.majority(t).decisions.to_numpy().tolist() == [[0, 1], [0, 0]]


def test_an_even_split_stays_and_a_gap_does_not_vote():
    first = Tournament.from_decisions([[1, np.nan], [np.nan, 1]])
    second = Tournament.from_decisions([[0, 1], [np.nan, 1]])
    table = dictator.majority([first, second]).decisions
    np.testing.assert_array_equal(table, [[0.5, 1], [np.nan, 1]])
    assert dictator.agreement([first, second]).index[0] == ("unknown", "unknown (2)")


def test_one_opinion_has_nothing_to_compare():
    assert dictator.agreement(PAPER).empty
    assert dictator.disputed(PAPER).empty


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "no tournaments"),
        ("runs/class", "Expected a Tournament, not 'runs/class'"),
        ([PAPER, PAPER.decisions], "Expected a Tournament"),
        ([PAPER, sampled(["TAKE"])], "no strategy in common"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(ValueError, match=message):
        dictator.agreement(given)


@pytest.mark.parametrize(
    ("t", "cells", "broken"),
    [
        (PAPER, 45, []),
        (FABLE, 60, [("Chivalry", "Conditional cooperator")]),
        (SOL, 60, [("Universalizability", "Guardian")]),
    ],
    ids=lambda value: getattr(value, "oracle", ""),
)
def test_the_audit_of_the_published_oracles(t, cells, broken):
    found = dictator.audit(t)
    assert len(found) == cells
    assert found.index[found["broken"]].tolist() == broken


def test_the_audit_skips_what_it_cannot_read():
    found = dictator.audit(FABLE.subset(["Mirror", "Chivalry", "Guardian", "Selfish"]))
    assert "Chivalry" not in found.index.get_level_values("dictator")
    assert found.loc["Guardian"].index.tolist() == ["Selfish"]
    assert len(dictator.audit(sampled(["SHARE", "TAKE"]), rules={"B": "shares(them, me)"})) == 1


def test_the_audit_finds_a_quoted_name_as_resolve_does():
    pool = [Strategy("Generous", rule="share"), Strategy("A", rule='shares(them, "generous")')]
    flipped = dictator.flip(dictator.resolve(pool), [("A", "Generous")])
    assert ("A", "Generous") in dictator.audit(flipped).query("broken").index


@pytest.mark.parametrize("compare", [dictator.disputed, dictator.majority, dictator.agreement])
def test_tournaments_may_come_from_an_iterator(compare):
    assert repr(compare(iter([SOL, FABLE]))) == repr(compare([SOL, FABLE]))


def test_what_is_derived_from_a_tournament_keeps_its_caveat_and_its_privacy():
    old = replace(PAPER, private=True, caveat="It mixes two prompts.")
    for new in (dictator.flip(old, [("Mirror", "Selfish")]), dictator.majority([PAPER, old, old])):
        assert (new.private, new.caveat, new.strategies) == (True, old.caveat, old.strategies)


def test_prose_in_the_place_of_a_rule_is_skipped_and_named():
    nice = Strategy("Intelligence", "Be nice.", "be nice to nice people")
    pool = [nice if s.name == nice.name else s for s in PAPER.strategies]
    for strategies, cells in ((pool, 45), ([nice], 0)):
        t = Tournament.from_verdicts(PAPER.verdicts, strategies=strategies)
        with pytest.warns(UserWarning, match="Not audited.*the rule of Intelligence"):
            assert len(dictator.audit(t)) == cells
        caption = views.oracle_comparison(t).set(mark="broken").figure.caption
        assert "0 cells against a rule" in caption and "the rule of Intelligence" in caption


def test_the_audit_takes_rules_of_ones_own():
    found = dictator.audit(PAPER, rules={"Intelligence": 'not shares(them, "Selfish")'})
    assert found.index[found["broken"]].tolist() == [("Intelligence", "Selfish")]
    with pytest.raises(ValueError, match='Did you mean "Selfish"'):
        dictator.audit(PAPER, rules={"Intelligence": 'shares(them, "Selfsh")'})
    with pytest.raises(ValueError, match="Did you mean 'Mirror'"):
        dictator.audit(PAPER, rules={"Miror": "take"})
    with pytest.raises(ValueError, match="No strategy here has a rule"):
        dictator.audit(sampled(["TAKE"]))


def test_resolved_rules_pass_their_own_audit():
    t = dictator.resolve([*dictator.rule_field(), Strategy("C", rule="not shares(them, me)")])
    assert not dictator.audit(t)["broken"].any()


def test_agreement_names_what_it_left_out_and_can_be_told_that_two_names_are_one():
    copy = Tournament.from_decisions(
        SOL.decisions.rename(index={"Mirror": "Copycat"}, columns={"Mirror": "Copycat"}),
        oracle="mine",
    )
    with pytest.warns(UserWarning, match="Mirror from claude-opus-4-6; .*Copycat.* from mine"):
        assert dictator.agreement([PAPER, copy])["cells"].item() == 64
    for same in ({"Copycat": "Mirror"}, {"Mirror": "Copycat"}):
        with pytest.warns(UserWarning, match="has them: Guardian from mine"):
            assert dictator.agreement([PAPER, copy], same=same).values.tolist() == [[79, 81]]
    with warnings.catch_warnings(action="error"):
        assert dictator.agreement([SOL, copy], same=same).values.tolist() == [[100, 100]]


@pytest.mark.parametrize(
    ("same", "said"),
    [
        ({"Miror": "Selfish"}, "Did you mean 'Mirror'"),
        ({"Guardian": "Mirror"}, "cannot be one: gpt-5.6-sol has both"),
        (["Guardian", "Mirror"], "same is a dict"),
    ],
)
def test_names_that_cannot_be_one(same, said):
    with pytest.raises(ValueError, match=said):
        dictator.agreement([PAPER, SOL], same=same)
