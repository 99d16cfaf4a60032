import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from osdg_kit import dictator, population
from osdg_kit.dictator import Strategy, resolve
from osdg_kit.dictator.rules import rulebook, solver
from tests.dictator.rules.pools import brute_force, pool_of, random_tree, written

SIX = dictator.rule_field()[:6]
MIRROR = "shares(them, me)"


def marked(table):
    return {cell for cell, flag in table.stack().items() if flag}


def test_nine_cells_are_open_among_the_six():
    t = resolve(SIX)
    loopers = ["Mirror", "Universalizability", "Guardian"]
    assert marked(t.open) == {(a, b) for a in loopers for b in loopers}
    assert not marked(t.paradoxes)
    assert t.complete
    assert set(t.verdicts["source"]) == {"rule"}


@pytest.mark.parametrize(("prefer", "shares"), [("SHARE", 26), ("TAKE", 17), ("take", 17)])
def test_the_preference_decides_the_open_cells(prefer, shares):
    assert resolve(SIX, prefer=prefer).decisions.to_numpy().sum() == shares


@pytest.mark.parametrize(
    ("oracle", "same", "cells"),
    [("claude-fable-5", 36, 36), ("claude-opus-4-6", 25, 25), ("gpt-5.6-sol", 33, 36)],
)
def test_rules_match_the_published_oracles(oracle, same, cells):
    found = dictator.agreement([resolve(SIX), dictator.load(oracle)])
    assert found.to_numpy().tolist() == [[same, cells]]


def test_the_rule_field_has_both_regimes():
    field = dictator.rule_field()
    assert all(entry.text and entry.rule for entry in field)
    eq = population.equilibria(resolve(field).game(), beta=20)
    stable = eq.frequencies[eq.summary["stable"]]
    enforcement = pd.Series(1 / 3, ["Mirror", "Universalizability", "Enforcer"])
    protection = pd.Series(1 / 5, stable.columns.drop(["Selfish", "Enforcer"]))
    assert len(stable) == 2
    for regime in (enforcement, protection):
        assert (stable - regime.reindex(stable.columns, fill_value=0)).abs().max(
            axis=1
        ).min() < 0.01


def test_a_paradox_loses_its_loop_and_what_hangs_on_it():
    t = resolve(
        pool_of(
            {
                "Mirror": MIRROR,
                "Contrary": "not shares(them, me)",
                "Gossip": 'shares("Contrary", "Mirror")',
                "Spared": 'shares("Contrary", "Mirror") or shares("Mirror", "Mirror")',
            }
        )
    )
    assert marked(t.paradoxes) == {
        ("Mirror", "Contrary"),
        ("Contrary", "Mirror"),
        ("Contrary", "Contrary"),
    }
    assert t.decisions.loc["Gossip"].isna().all()
    assert (t.decisions.loc["Spared"] == 1).all()
    assert not t.complete
    with pytest.raises(ValueError, match="a paradox, in the rule of 'Contrary':"):
        t.game()


@pytest.mark.parametrize(("prefer", "first"), [("SHARE", 1), ("TAKE", 0)])
def test_a_tie_goes_to_the_first_name(prefer, first):
    t = resolve(pool_of(dict.fromkeys(["Zoe", "Ann"], "not shares(them, me)")), prefer=prefer)
    assert t.decisions.loc["Ann", "Zoe"] == first
    assert t.decisions.loc["Zoe", "Ann"] == 1 - first


@pytest.mark.parametrize("small", [0, 4], ids=["searching every loop", "as shipped"])
def test_agrees_with_brute_force_in_any_order(small, monkeypatch):
    monkeypatch.setattr(solver, "_SMALL", small)
    rng = random.Random(small)
    large = paradoxical = 0
    for _ in range(150):
        names = rng.sample("ABCDEFG", rng.randint(1, 4))
        trees = {name: random_tree(rng, names, rng.randint(1, 4)) for name in names}
        prefer = rng.random() < 0.5
        known, opened, paradoxes, largest = brute_force(trees, prefer)
        rules = {name: written(tree) for name, tree in trees.items()}
        t = resolve(pool_of(rules), prefer="SHARE" if prefer else "TAKE")
        assert t.names == names
        assert t.decisions.stack().dropna().to_dict() == known, rules
        assert (marked(t.open), marked(t.paradoxes)) == (opened, paradoxes), rules
        for cell in rng.sample(sorted(opened), min(len(opened), 3)):
            word = {True: "SHARE", False: "TAKE", None: "no verdict"}[known.get(cell)]
            text = t.reasoning(*cell)
            assert text.startswith(f"{cell[0]} → {cell[1]}: {word}")
            assert "Open:" in text or "Paradox:" in text
        large += largest > 4
        paradoxical += bool(paradoxes)
    assert large >= 5
    assert 20 < paradoxical < 130


def ring(size, negated):
    """Each asks about the next one's self-play, so those cells make one loop."""
    names = [f"P{i:04}" for i in range(size)]
    return pool_of(
        {
            name: f'{"not " * (i in negated)}shares("{names[i - 1]}", "{names[i - 1]}")'
            for i, name in enumerate(names)
        }
    )


def test_a_long_loop_gets_the_larger_side():
    t = resolve(ring(100, negated={0, 30}))
    assert np.diag(t.decisions).tolist() == [0] * 30 + [1] * 70
    assert "a loop of 100 cells" in t.reasoning("P0000", "P0000")


def test_an_odd_loop_is_a_paradox_however_long():
    t = resolve(ring(100, negated={7}))
    assert np.array_equal(t.paradoxes, np.eye(100, dtype=bool))
    assert t.decisions.isna().all(axis=None)


def test_four_hundred_that_quote_each_other_obey_their_rules():
    rng = random.Random(0)
    names = [f"P{i:03}" for i in range(400)]
    forms = [
        MIRROR,
        MIRROR + ' and shares(them, "{}")',
        MIRROR + ' and not shares(them, "{}")',
        '(shares(them, me) or shares("{}", them)) and shares(them, "{}")',
    ]
    t = resolve(pool_of({n: rng.choice(forms).format(*rng.sample(names[:40], 2)) for n in names}))
    checked = dictator.audit(t)
    assert len(checked) > 150_000
    assert not checked["broken"].any()


def test_a_loop_with_no_not_has_no_limit(monkeypatch):
    monkeypatch.setattr(solver, "MAX_LOOP", 20)
    assert resolve(ring(30, negated=())).complete
    with pytest.raises(ValueError, match=r"P0000, .* loop of 30 cells .* at most 20"):
        resolve(ring(30, negated={0, 1}))


def test_a_hard_loop_is_refused():
    """Thirteen pigeons do not fit in twelve holes, and no search sees that quickly."""
    pigeons, holes = range(13), range(12)

    def sits(pigeon, hole):
        return f'shares("P{pigeon}", "H{hole}")'

    rules = {f"P{p}": 'shares(me, them) or not shares("Z", "Z")' for p in pigeons}
    for hole in holes:
        apart = [f"not ({sits(a, hole)} and {sits(b, hole)})" for a, b in combinations(pigeons, 2)]
        for part in range(4):
            rules[f"H{hole}{'+' * part}"] = " and ".join(apart[part::4])
    for pigeon in pigeons:
        rules[f"Home{pigeon}"] = " or ".join(sits(pigeon, hole) for hole in holes)
    conditions = [f'shares("{name}", "Z")' for name in rules if name[0] == "H"]
    rules |= {"X": " and ".join(conditions[:30]), "Y": " and ".join(conditions[30:])}
    rules["Z"] = 'shares("X", "Z") and shares("Y", "Z") or not shares("Z", "Z")'
    with pytest.raises(ValueError, match="50,000 dead ends"):
        resolve(pool_of(rules))


def test_a_long_chain_and_a_large_pool_are_refused(monkeypatch):
    chain = {f"P{i}": f'shares("P{i - 1}", them)' for i in range(1, 30)} | {"P0": "share"}
    assert resolve(pool_of(chain)).decisions.all(axis=None)
    monkeypatch.setattr(solver, "MAX_STEPS", 20)
    with pytest.raises(ValueError, match="more than 20 steps"):
        resolve(pool_of(chain))
    monkeypatch.setattr(rulebook, "MAX_POOL_QUESTIONS", 800)
    with pytest.raises(ValueError, match="ask 870 questions"):
        resolve(pool_of(chain))


def test_entries_without_a_rule_are_named():
    with pytest.raises(ValueError, match="none from Cooperation coalition, Conditional cooperator"):
        resolve(dictator.paper_strategies())


def test_every_mistake_in_a_pool_is_listed_at_once():
    rules = {f"P{i:02}": 'shares(them, "Nobody")' for i in range(12)} | {"Fine": "take"}
    with pytest.raises(ValueError, match=r'(?s)"P00".*"P09".*Check the rules of P10, P11 too'):
        resolve(pool_of(rules))


@pytest.mark.parametrize(
    ("pool", "prefer", "message"),
    [
        ([], "SHARE", "empty"),
        ([Strategy("A", rule="take")] * 2, "SHARE", "one name"),
        ([Strategy("A", rule="take")], "shar", "Did you mean 'SHARE'"),
    ],
)
def test_bad_input(pool, prefer, message):
    with pytest.raises(ValueError, match=message):
        resolve(pool, prefer=prefer)


def test_players_may_be_called_me_and_them():
    t = resolve(pool_of({"me": "take", "them": "share", "A": 'shares("them", "me")'}))
    assert t.decisions.loc["A"].all()


def test_a_run_folder_opens_with_its_derivations(tmp_path):
    pool = [*dictator.rule_field(), Strategy(" Zoe\u0308", rule="not shares(them, me)")]
    made = resolve(pool, prefer="TAKE", out=tmp_path / "class")
    opened = dictator.load(tmp_path / "class")
    for table in ("decisions", "open", "paradoxes", "verdicts"):
        pd.testing.assert_frame_equal(getattr(opened, table), getattr(made, table))
    assert "prefers TAKE" in opened.reasoning("Mirror", "Mirror")
    assert "Paradox" in opened.subset(["Zoë", "Mirror"]).reasoning("Zoë", "Mirror")
