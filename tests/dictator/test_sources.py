import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from osdg_kit import dictator
from osdg_kit._core.resources import shipped

NAMES = ["NA", "007", "Zoë"]
SHARES = [[1, 0, 1], [0, 0, 0], [1, 1, 1]]
WORDS = pd.DataFrame(SHARES, index=NAMES, columns=NAMES).replace({1: "SHARE", 0: "TAKE"})
LONG = WORDS.rename_axis(index="dictator", columns="recipient").stack().reset_index(name="decision")


def test_the_published_tournaments():
    sizes = {"claude-opus-4-6": (9, 0), "gpt-5.6-sol": (10, 0), "claude-fable-5": (10, 8)}
    for oracle, (count, fallbacks) in sizes.items():
        t = dictator.load(oracle)
        assert t.complete
        assert len(t.names) == len({s.text for s in t.strategies}) == count
        assert t.verdicts["served_by"].ne("").sum() == fallbacks
        assert set(t.verdicts["source"]) == {"published"}
        assert t.reasoning("Mirror", "Mirror") is None
    assert dictator.load().oracle == "claude-opus-4-6"


@pytest.mark.parametrize("shape", ["long", "square"])
@pytest.mark.parametrize(
    ("separator", "encoding", "above"),
    [
        (",", "utf-8", ""),
        (";", "utf-8-sig", "Verdicts\n\n"),
        ("\t", "utf-16", ""),
        (";", "cp1252", ""),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, shape, separator, encoding, above):
    table = LONG.rename(columns=str.upper) if shape == "long" else WORDS
    text = table.to_csv(sep=separator, index=shape == "square").replace("SHARE", " Share")
    (tmp_path / "v.csv").write_bytes((above + text).replace("\n", "\r\n").encode(encoding))
    t = dictator.load(tmp_path / "v.csv")
    assert t.names == NAMES
    assert t.decisions.to_numpy().tolist() == SHARES


def test_a_recipient_in_other_letter_case_is_the_same_strategy():
    square = dictator.Tournament.from_decisions(WORDS.rename(columns=str.lower))
    long = dictator.Tournament.from_verdicts(LONG.assign(recipient=LONG["recipient"].str.upper()))
    assert square.decisions.to_numpy().tolist() == long.decisions.to_numpy().tolist() == SHARES
    twins = pd.DataFrame([[1, 0], [1, 1]], index=["a", "A"], columns=["A", "a"])
    with pytest.raises(ValueError, match="one name: a"):
        dictator.Tournament.from_decisions(twins)


def test_a_dictator_in_other_letter_case_is_the_same_strategy_unless_the_two_meet():
    t = dictator.load(Path(__file__).parents[1] / "cases" / "verdict-name-case-a.csv")
    assert (t.names, t.decisions.to_numpy().tolist()) == (["Larks", "Wrens"], [[1, 0], [0, 1]])
    twins = pd.DataFrame({"dictator": [*"aaAA"], "recipient": [*"aAaA"], "decision": "TAKE"})
    with pytest.raises(ValueError, match="another spelling"):
        dictator.Tournament.from_verdicts(twins)


def test_a_workbook_and_decimal_commas(tmp_path):
    WORDS.to_excel(tmp_path / "v.xlsx")
    assert dictator.load(tmp_path / "v.xlsx").decisions.to_numpy().tolist() == SHARES
    (tmp_path / "v.csv").write_text(";a;b\na;0,5;25%\nb;1;0\n", encoding="utf-8")
    assert dictator.load(tmp_path / "v.csv").decisions.to_numpy().tolist() == [[0.5, 0.25], [1, 0]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("above", ["", "Verdicts\n\n"])
def test_a_header_with_no_corner_as_r_writes_it(tmp_path, separator, above):
    text = WORDS.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_ALL)
    (tmp_path / "v.csv").write_text(above + text, encoding="utf-8")
    t = dictator.load(tmp_path / "v.csv")
    assert (t.names, t.decisions.to_numpy().tolist()) == (NAMES, SHARES)


def test_the_authors_rounds(tmp_path):
    lines = [
        json.dumps(row | {"round": k, "response_text": f"test reply\u2028{k}"}, ensure_ascii=False)
        for k, row in enumerate(LONG.to_dict("records"))
    ]
    (tmp_path / "rounds.jsonl").write_text("\n".join(reversed(lines)) + "\n", encoding="utf-8")
    for source in (tmp_path, tmp_path / "rounds.jsonl"):
        t = dictator.load(source)
        assert t.decisions.loc[NAMES, NAMES].to_numpy().tolist() == SHARES
        assert t.reasoning("NA", "007") == "test reply\u20281"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("v.csv", "dictator,recipient,decision\na,a,SHARE\na,b,steal\n", r"v.csv.*'steal'.*row 3"),
        ("v.csv", "dictator,recipient,decision\n", "pool is empty"),
        ("v.csv", "dictator,recipient,decision\n,a,TAKE\n", "Row 2 names no dictator"),
        ("v.csv", "dictator,recipient,answer\na,a,TAKE\n", "decision"),
        ("v.csv", ",a,b\na,1,0\n", "not square"),
        ("v.csv", "dictator,a,b,Total\na,1,0,1\nb,0,0,0\n", "'Total' has only a column"),
        ("v.csv", "a,b,Total\na,1,0,1\nb,0,0,0\n", "'Total' has only a column"),
        ("v.csv", ",a,b\na,1,0\nb,0,0\nSum,1,0\n", "'Sum' has only a row"),
        ("rounds.jsonl", '{"dictator": "a"}\n', "line 1"),
        ("rounds.jsonl", "[1]\n", "line 1"),
    ],
)
def test_a_bad_file_is_refused_by_place(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        dictator.load(tmp_path / name)


def test_several_oracles_are_not_averaged_unawares():
    with pytest.raises(ValueError, match="several oracles"):
        dictator.load(shipped("data", "dictator_verdicts.csv"))


def test_an_unknown_source_lists_the_published_ones():
    with pytest.raises(ValueError, match="claude-fable-5"):
        dictator.load("fable")
