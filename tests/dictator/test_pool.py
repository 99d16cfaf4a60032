import subprocess
import sys

import pytest

from osdg_kit.dictator import Strategy
from osdg_kit.dictator.game.strategy import check_pool, count_tokens


def test_counts_agree_with_the_encoding_that_litellm_loads(monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    for text in ["I'll SHARE 12345,\r\n\n  don'T  ", "Zoë 李雷 😀 <|endoftext|>", "* a\n\t* b \n "]:
        assert count_tokens(text) == len(litellm.encoding.encode_ordinary(text))


def test_the_limit_is_a_thousand_tokens_exactly():
    assert check_pool([Strategy("A", "share" + " share" * 999)])
    with pytest.raises(ValueError, match="'A' is too long: 1,001 tokens; the limit is 1,000"):
        check_pool([Strategy("A", "share" + " share" * 1000)])


@pytest.mark.kernel
def test_checking_imports_no_litellm_and_rules_need_no_vocabulary():
    script = """
import sys
from osdg_kit import dictator
dictator.resolve(dictator.rule_field())
assert "tiktoken" not in sys.modules
dictator.game.strategy.check_pool([dictator.Strategy("A", "share " * 500)])
assert "tiktoken" in sys.modules and "litellm" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_names_that_differ_in_punctuation_are_two_entries():
    names = ["anti-exploiter", "anti exploiter", "anti_exploiter", "We're", "We’re", "!", "?"]
    assert len(check_pool(Strategy(name, "Share.") for name in names)) == 7


def test_everything_wrong_is_named_at_once():
    pool = [Strategy("Blank", " "), Strategy("Twin", "x"), Strategy("twin ", rule="take")]
    with pytest.raises(ValueError, match=r"'Blank' is empty.*\n.*one name: 'Twin', 'twin '"):
        check_pool(pool)


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ([], "pool is empty"),
        ("entries.csv", r"read_strategies\('entries.csv'\)"),
        (["Share."], "holds Strategy"),
        ([Strategy(7, "x")], "must be strings"),
        ([Strategy("", "x")], "has no name"),
        ([Strategy("n" * 121, "x")], "name of 121 characters"),
        ([Strategy("A", "x" * 60_000)], "too long: 60,000 characters"),
        ([Strategy(str(n), "x") for n in range(1001)], "limit of 1,000 entries"),
    ],
)
def test_refusals(pool, message):
    with pytest.raises(ValueError, match=message):
        check_pool(pool)
