"""Derivations, and rules put into words."""

import pytest

from osdg_kit import dictator
from osdg_kit.dictator import Strategy, resolve
from osdg_kit.dictator.rules.explanations import in_words
from tests.dictator.rules.pools import pool_of

FIELD = dictator.rule_field()


def test_a_derivation_follows_only_the_answers_that_decided():
    assert resolve(FIELD).reasoning("Chivalry", "Enforcer").splitlines() == [
        'Chivalry → Enforcer: TAKE, by the rule shares(them, "Generous")',
        "    Enforcer → Generous: TAKE, by the rule "
        'shares(them, me) and not shares(them, "Selfish")',
        "        Generous → Selfish: SHARE, by the rule share",
    ]


@pytest.mark.parametrize("prefer", ["SHARE", "TAKE"])
def test_mirror_against_mirror_goes_either_way(prefer):
    text = resolve(FIELD, prefer=prefer).reasoning("Mirror", "Mirror")
    assert text.startswith(f"Mirror → Mirror: {prefer}")
    assert f"both consistent here. The oracle prefers {prefer}." in text


def test_a_loop_with_one_way_out_says_so():
    t = resolve(pool_of({"A": "shares(me, me) and not shares(me, me)"}))
    assert "Only TAKE is consistent" in t.reasoning("A", "A")


def test_a_paradox_shows_its_loop_also_from_a_cell_that_hangs_on_it():
    rules = {"M": "shares(them, me)", "C": "not shares(them, me)", "G": 'shares("C", "M")'}
    text = resolve(pool_of(rules)).reasoning("G", "G")
    assert "hangs on a paradox" in text
    assert "C → M is SHARE exactly when M → C is TAKE." in text
    assert "M → C is SHARE exactly when C → M is SHARE." in text


def test_a_large_paradox_is_cut_down_to_the_cells_that_clash():
    rules = {f"P{i}": f'shares("P{i - 1}", "A")' for i in range(1, 20)}
    rules["P0"] = 'shares("A", "A")'
    rules["A"] = 'not shares("A", "A") and (shares("P19", "A") or not shares("P19", "A"))'
    text = resolve(pool_of(rules)).reasoning("P7", "A")
    assert "a loop of 21 cells" in text
    assert text.count("exactly when") == 1


def test_a_long_derivation_is_cut_short():
    chain = {f"P{i}": f'shares("P{i - 1}", them)' for i in range(1, 60)} | {"P0": "share"}
    lines = resolve(pool_of(chain)).reasoning("P59", "P0").splitlines()
    assert len(lines) == 41
    assert lines[-1].startswith("… and so on")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("take", "I always TAKE, whoever the recipient is."),
        (
            "not shares(them, me)",
            "I SHARE if the recipient, as dictator, would take from me. Otherwise I TAKE.",
        ),
        (
            'not (shares(them, them) and (shares(me, them) or shares("Own", me)))',
            "I SHARE if the recipient, as dictator, would take from a copy of itself, or (I, as "
            "dictator, would take from the recipient, and I, as dictator, would take from a copy "
            "of myself). Otherwise I TAKE.",
        ),
    ],
)
def test_a_rule_in_words(rule, words):
    assert in_words(Strategy("Own", rule=rule)) == words


def test_quoted_entries_are_described_and_never_named():
    pool = [
        Strategy("Ada", rule='shares(them, "Ben") or shares("Cy", them)'),
        Strategy("Ben", rule='shares("Ada", them)'),
        Strategy("Cy", 'Say "SHARE".\nAlways.'),
    ]
    words = in_words(pool[0], pool)
    assert not any(entry.name in words for entry in pool)
    assert 'Reference player 1 has this strategy: "I SHARE if reference player 3' in words
    assert r'Reference player 2 has this strategy: "Say \"SHARE\".\nAlways."' in words
    assert words.count("has this strategy") == 3
