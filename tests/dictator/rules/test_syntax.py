import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osdg_kit.dictator.rules.syntax import Role, RuleError, Shares, parse, substitute
from tests.dictator.rules.pools import evaluate, random_tree, written

NAMES = ["Generous", "Selfish", "O'Neil", 'The "Best"', "Zoë", "a\\b", "李"]


@pytest.mark.parametrize(
    "rule",
    [
        'shares(them,"Generous")',
        'shares(them, "generous")',
        "  SHARES ( Them ,\r\n\t'Generous' ) ",
        "shares(them,\u00a0“Generous”)\u200b",
        "shares(them, „Generous“)",
        "shares(them, « Generous »)",
        "shares(them, ‘Generous’)",
        'not not (shares(them, "Generous") and share or take)',
    ],
)
def test_one_rule_however_it_was_typed(rule):
    assert parse(rule, NAMES) == Shares(Role.THEM, "Generous")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ('"O\'Neil"', "O'Neil"),
        ("“O’Neil”", "O'Neil"),
        ("'The \"Best\"'", 'The "Best"'),
        (r'"The \"Best\""', 'The "Best"'),
        ('"Zoe\u0308"', "Zoë"),
        (r'"a\b"', "a\\b"),
    ],
)
def test_awkward_names(typed, name):
    assert parse(f"shares(me, {typed})", NAMES).recipient == name


def test_not_binds_tighter_than_and_and_and_than_or():
    assert parse("share or share and take") is True
    assert parse("not take and take") is False
    assert parse("not (take and take)") is True


@pytest.mark.parametrize(
    ("rule", "culprit", "advice"),
    [
        ('shares(them, "Generus")', '"Generus"', 'Did you mean "Generous"?'),
        ("shares(them, Generous)", "Generous", "goes in quotes"),
        ('shares("them", me)', '"them"', "without quotes"),
        ('shares(them, "Xyzzy")', '"Xyzzy"', "The pool has Generous"),
        ('shares(them, "")', '""', "empty"),
        ("shares(thm, me)", "thm", "Did you mean 'them'?"),
        ("shares(you, me)", "you", "Did you mean 'them'?"),
        ("share(them, me)", "share", "Did you mean shares(X, Y)?"),
        ("takes(them, me)", "takes", "Did you mean not shares(X, Y)?"),
        ("shaers(them, me)", "shaers", "Did you mean 'shares'?"),
        ("share && take", "&&", "Did you mean 'and'?"),
        ("share\nadn take", "adn", "Did you mean 'and'?"),
        ("True", "True", "Did you mean 'share'?"),
        ("shares(them me)", "me", "Expected ','"),
        ("take or (share", "(", "never closed"),
        ("share)", ")", "closes nothing"),
        ('shares(them, "Generous)', '"', "never closed"),
        ("share and", "", "the rule ends"),
        ("share and " * 40 + "oops or " + "take or " * 40, "oops", "found 'oops'"),
        ("__import__('os').getcwd()", "__import__", "Expected share"),
    ],
)
def test_a_mistake_is_pointed_at(rule, culprit, advice):
    with pytest.raises(RuleError) as caught:
        parse(rule, NAMES)
    message, line, carets = str(caught.value).splitlines()
    assert advice in message
    assert line[carets.index("^") : len(carets)] == culprit


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (" \n", "empty"),
        (None, "must be text"),
        ("not " * 1_000_000, "at most 4,000 characters"),
        ("(" * 1500 + "share" + ")" * 1500, "at most 30 deep"),
        (" or ".join(["shares(me, me)"] * 51), "at most 50 questions"),
    ],
    ids=range(5),
)
def test_limits(rule, message):
    with pytest.raises(RuleError, match=message):
        parse(rule)


def test_rules_at_the_limits_parse():
    assert parse("not " * 998 + "share") is True
    assert parse("(" * 30 + "take" + ")" * 30) is False
    assert len(parse(" or ".join(["shares(me, me)"] * 50)).parts) == 50


def test_a_parsed_rule_means_what_was_written():
    rng = random.Random(0)
    who = {Role.ME: "A", Role.THEM: "B"}
    for _ in range(300):
        tree = random_tree(rng, "ABC", rng.randint(1, 8))
        table = {cell: rng.random() < 0.5 for cell in product("ABC", "ABC")}

        def answer(q, table=table):
            return table[tuple(who.get(p, p) for p in (q.dictator, q.recipient))] != q.negated

        assert substitute(parse(written(tree)), answer) is evaluate(tree, ("A", "B"), table)[0]


PIECES = ["shares(", "share", "take", "not", "and", "or", "me", "them", '"Zoë"', "shares(them,me)"]
PIECES += list("(),\"'“\\")


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14), st.booleans())
def test_any_text_is_a_rule_or_a_rule_error(pieces, spaced):
    try:
        formula = parse((" " * spaced).join(pieces), NAMES)
    except RuleError as error:
        assert str(error).endswith("^") or "empty" in str(error)
    else:
        assert isinstance(substitute(formula, lambda _: True), bool)


def test_damaged_rules_never_crash_the_parser():
    rng = random.Random(1)
    refused = 0
    for _ in range(1500):
        rule = written(random_tree(rng, NAMES[:2], rng.randint(1, 4)))
        at = rng.randrange(len(rule))
        try:
            parse(rule[:at] + rng.choice(["", *PIECES]) + rule[at + rng.randint(0, 6) :], NAMES)
        except RuleError:
            refused += 1
    assert 1000 < refused < 1500
