import numpy as np
import pandas as pd
import pytest

from osdg_kit import ipd
from osdg_kit.ipd.moves import COLUMNS
from osdg_kit.ipd.traits import nearest_classics

NAN = float("nan")


def table(*matches, both=True):
    """Matches of (player's moves, opponent's moves), each against an opponent of its own."""
    rows = []
    for number, (mine, theirs) in enumerate(matches):
        for turn, (a, b) in enumerate(zip(mine, theirs, strict=True), 1):
            rows.append((number, turn, "me", f"other {number}", a, b))
            rows += [(number, turn, f"other {number}", "me", b, a)] * both
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.mark.parametrize(
    ("mine", "theirs", "expected"),
    [
        # Their Ds are in rounds 2, 5 and 6; they come back in rounds 3 and 7.
        ("CCDCCDDD", "CDCCDDCC", [4 / 8, 1, 3 / 3, 1 / 2, 1]),
        ("CCCC", "CCCC", [1, 1, NAN, NAN, NAN]),
        ("CDCC", "CDCC", [3 / 4, 0, 0, 1, 0]),  # defecting in the same round is not nice
        ("CCC", "CCD", [1, 1, NAN, NAN, NAN]),  # a D in the last round cannot be answered
        ("CCDD", "CDDC", [2 / 4, 1, 1, NAN, 1]),  # nor can a return in the last round
        ("CCCDD", "CDDDD", [3 / 5, 1, 2 / 3, NAN, 0]),  # patient: retaliates, is not provocable
        ("D", "C", [0, 0, NAN, NAN, NAN]),
    ],
)
def test_traits_of_one_match(mine, theirs, expected):
    found = ipd.fingerprints(table((mine, theirs))).loc["me"]
    assert found.tolist() == pytest.approx(expected, nan_ok=True)


def test_counts_are_pooled_and_nothing_crosses_from_one_match_to_the_next():
    moves = table(("CDDD", "DDDD"), ("CC", "DD"), ("DC", "CC"))
    found = ipd.fingerprints(moves, intervals=True).loc["me"]
    assert found["count"].tolist() == [4, 2, 3, 0, 1]
    assert found["chances"].tolist() == [8, 3, 4, 0, 2]
    assert found.at["retaliation", "value"] == 3 / 4  # the mean of the two matches would be 1/2


def test_traits_agree_with_the_definitions_written_as_loops():
    rng = np.random.default_rng(0)
    matches = [
        tuple("".join(rng.choice(["C", "D"], n, p=[0.7, 0.3])) for _ in "ab")
        for n in rng.integers(1, 9, 200)
    ]
    events = [[], [], [], [], []]
    for a, b in matches:
        events[0] += [move == "C" for move in a]
        events[1] += ["D" not in a or "D" in b[: a.index("D")]]
        events[2] += [a[t + 1] == "D" for t in range(len(a) - 1) if b[t] == "D"]
        events[3] += [a[t + 1] == "C" for t in range(1, len(a) - 1) if b[t - 1 : t + 1] == "DC"]
        events[4] += [a[b.index("D") + 1] == "D"] if "D" in b[:-1] else []
    found = ipd.fingerprints(table(*matches).sample(frac=1, random_state=0)).loc["me"]
    assert found.tolist() == pytest.approx([np.mean(seen) for seen in events])


def test_one_in_twenty_is_seen_for_what_it_is():
    moves = table(("CDC", "DCC"), *[("CDD", "DCC")] * 19)
    found = ipd.fingerprints(moves, intervals=True).loc[("me", "forgiveness")]
    assert found.tolist() == pytest.approx([0.05, 0.0089, 0.2361, 1, 20], abs=1e-4)


def test_chances_that_come_in_runs_count_for_less():
    steady = table(*[("CD" * 10, "D" * 20)] * 10).replace(r"other \d", "other", regex=True)
    streaky = table(*[("C" * 20, "D" * 20), ("D" * 20, "D" * 20)] * 5)
    streaky = streaky.replace(r"other \d", "other", regex=True)
    ends = [
        ipd.fingerprints(moves, intervals=True).loc[("me", "cooperation"), ["low", "high"]]
        for moves in (steady, streaky)
    ]
    assert ends[0].tolist() == pytest.approx([0.431, 0.569], abs=1e-3)  # 200 moves
    assert ends[1].tolist() == pytest.approx([0.227, 0.773], abs=1e-3)  # about 10 matches


def test_nearest_classic_does_without_a_missing_trait_and_says_so():
    traits = pd.DataFrame(
        [[1, 1, 0, 1, 0], [0, 0, 1, 0, 1], [0.7, 0.6, NAN, 1, NAN], [0.5, 0.5, 0.5, 0.5, 0.5]],
        ["Cooperator", "Defector", "shy", "between"],
        ipd.TRAITS,
    )
    found = nearest_classics(traits)
    assert found.loc["shy"].tolist() == [
        "Cooperator",
        pytest.approx(0.5),
        "without retaliation, provocability",
    ]
    assert found.at["between", "note"] == "as near to Defector"
    assert nearest_classics(traits.iloc[2:]).at["shy", "note"] == "no classic to compare with"


def test_the_default_intervals_of_the_scores_hold_the_truth_about_95_times_in_100():
    players = ipd.classics()
    truth = ipd.play(players, repetitions=2000, seed=999).leaderboard()["mean_score"]
    held = []
    for seed in range(40):
        scores = ipd.play(players, seed=seed).intervals().xs("mean_score", level="measure")
        held += list(truth.between(scores["low"][truth.index], scores["high"][truth.index]))
    assert 0.93 <= sum(held) / len(held) < 1
