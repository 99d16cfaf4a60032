"""`differences` in the three games, and its methods. The models here are scripts."""

import pickle
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from osdg_kit import dictator, hazard, ipd, llm
from tests.dictator.test_rounds import papers_log
from tests.endpoint import Endpoint, Reply, refuse

POOL = dictator.paper_strategies()[:3]
SHARE = '{"decision": "SHARE"}'
FIXTURES = Path(__file__).parent / "fixtures" / "format-1"


def saying(text, name="script"):
    return llm.Model(name, function=lambda messages: text, price=(0, 0))


def table_of(value, names="abc"):
    return dictator.Tournament.from_decisions(pd.DataFrame(value, list(names), list(names)))


def test_runs_are_paired_on_the_strategies_that_both_judged(tmp_path):
    authors = dictator.load(papers_log(tmp_path / "log", "gpt-5.6-sol"))  # with his own spellings
    found = dictator.differences({"log": authors, "a": "gpt-5.6-sol", "b": "claude-fable-5"})
    assert list(found.index) == ["log − a", "log − b", "a − b"]
    assert found["difference"].tolist() == pytest.approx([0, -0.04, -0.04])
    assert set(found["known"]) == {"200 of 200"} and set(found["about"]) == {"this pool"}
    alone = dictator.differences(["gpt-5.6-sol", "claude-fable-5"]).iloc[0]
    assert found["p"].iloc[2] == pytest.approx(3 * alone["p"])
    assert found["low"].iloc[2] < alone["low"]


def test_a_missing_sample_is_unknown_and_is_counted():
    rows = [(a, b, k, "SHARE") for a in "abc" for b in "abc" for k in range(20)]
    whole = pd.DataFrame(rows, columns=["dictator", "recipient", "sample", "decision"])
    gaps = whole.assign(decision=whole["decision"].where(whole["sample"] >= 5))
    runs = [dictator.Tournament.from_verdicts(each) for each in (whole, gaps)]
    found = dictator.differences(runs)
    row = found.loc["run 1 − run 2 (incomplete)"]
    assert row["known"] == "315 of 360" and row["difference"] == 0
    assert -0.03 < row["low"] < 0 and row["high"] > 0.25


def test_a_cell_that_has_only_a_probability_counts_as_one_sample():
    [row] = dictator.differences([table_of(0.75), table_of(0.25)]).to_dict("records")
    assert row["difference"] == 0.5 and row["known"] == "18 of 18"


def test_a_copy_of_a_document_is_no_new_evidence(tmp_path):
    pool = [*POOL, dictator.Strategy("Copy", POOL[0].text)]
    run = dictator.collect(pool, saying(SHARE), out=tmp_path / "run")
    assert dictator.differences([run, run])["known"].tolist() == ["18 of 18"]


def test_the_methods_count_what_the_folders_hold(tmp_path):
    paid = {"tokens": (100_000, 1)}
    with Endpoint(lambda request: SHARE) as endpoint:
        model = endpoint.model("openai/a", price=(1, 1), max_tokens=50, concurrency=1)
        endpoint.queue(Reply("Well", finish="length", **paid), Reply("Hm.", **paid), refuse())
        dictator.collect(POOL, model, samples=2, out=tmp_path / "a")
    dictator.collect(POOL, saying("Hm.", "mumbler"), out=tmp_path / "b", max_calls=3)
    dictator.collect(POOL, saying(SHARE, "bystander"), out=tmp_path / "c")
    # A request that was never answered counts against a cap, but is not known to be spent.
    with (tmp_path / "a" / "calls.jsonl").open("a", encoding="utf-8") as journal:
        journal.write('{"kind": "lost", "question": "q", "model": "openai/a", "worst_cost": 9}\n')
        journal.write('{"kind": "call", "torn by a ki')
    zipped = shutil.make_archive(tmp_path / "b", "zip", tmp_path / "b")
    runs = {"A": tmp_path / "a", "B": zipped, "paper": "claude-opus-4-6"}
    a, b, paper, analysis = dictator.differences(runs).methods.split("\n\n")
    for fact in [
        "17 of 18 verdicts",
        "2 samples",
        "openai/a (max_tokens = 50)",
        "Of 20 replies, retries included, 17 held an answer, 1 held none that could be read, "
        "1 hit the token limit, 1 refused and 0 broke off",
        "The replies cost $0.2",
        "Another 1 request got no reply",
    ]:
        assert fact in a
    assert "0 of 9 verdicts" in b and "0 held an answer, 3 held none" in b
    assert "the Python function mumbler (3)" in b
    assert "published" in paper and "3 comparisons" in analysis
    assert "bystander" not in a + b + paper + analysis


def test_the_recorded_probes_are_compared_by_persona():
    runs = {prompt: llm.recorded(f"probe-{prompt}") for prompt in ("default", "own-payoffs")}
    found = ipd.differences(runs)
    assert len(found) == 4 and (found["p"] < 0.05).tolist() == [True, False, False, False]
    assert found["difference"].iloc[0] == pytest.approx(-24 / 101)
    assert "Of 502 replies, retries included, 366 held an answer" in found.methods
    assert len(ipd.differences(runs["default"])) == 6


def test_two_models_in_two_tournaments_and_a_capped_one(tmp_path):
    runs = {}
    for name, move, cap in [("kind", "C", None), ("mean", "D", None), ("capped", "C", 1)]:
        field = ipd.classics() + ipd.llm_players([saying(move, name)], personas=["Neutral"])
        runs[name] = tmp_path / name
        ipd.play(field, rounds=3, out=runs[name], max_calls=cap)
    found = ipd.differences(runs)
    assert found.index[0] == "kind: kind · Neutral − mean: mean · Neutral"
    assert found["difference"].iloc[0] == 1 and found["p"].iloc[0] < 1e-6
    assert found.index[1].endswith("(incomplete)") and found["p"].iloc[1] == 1
    assert "rounds = 3" in found.methods
    scores = ipd.differences([runs["kind"], runs["mean"]], measure="mean_score")
    kind, mean = (ipd.load(runs[name]).leaderboard()["mean_score"] for name in ("kind", "mean"))
    expected = kind["kind · Neutral"] - mean["mean · Neutral"]
    assert scores["difference"].iloc[0] == pytest.approx(expected)


def coverage_and_power(name, rows, true):
    table = pd.concat(rows)
    coverage = ((table["low"] <= true) & (true <= table["high"])).mean()
    power = (table["p"] < 0.05).mean()
    print(f"{name}: difference {true:.2f}, coverage {coverage:.3f}, power {power:.2f}")
    return coverage, power


@pytest.mark.parametrize(
    ("measure", "other", "repetitions", "least_power"),
    [
        ("cooperation", "touchy", 1, None),
        ("cooperation", "touchy", 5, 0.8),
        ("cooperation", "touchy", 20, 0.8),
        ("mean_score", "touchy", 5, None),
        ("mean_score", "touchy", 50, 0.8),
        ("mean_score", "Random: 0.5", 5, None),
        ("mean_score", "Random: 0.5", 20, 0.8),
    ],
)
def test_axelrod_intervals_cover_and_have_power(measure, other, repetitions, least_power):
    # One slip of the first sets off a feud, so its matches vary far more than its moves do.
    touchy = ipd.MemoryOne("touchy", 0.9, 0.97, 0, 0.3, 0)
    field = [*ipd.classics(), touchy, ipd.MemoryOne("mild", 1, 1, 0.3, 1, 0.3)]

    def row(seed, repetitions):
        run = ipd.play(field, seed=seed, repetitions=repetitions)
        return ipd.differences(run, players=["mild", other], measure=measure)

    true = row(999, 1000)["difference"].iloc[0]
    rows = [row(seed, repetitions) for seed in range(100)]
    coverage, power = coverage_and_power(f"{measure} × {repetitions}", rows, true)
    assert coverage >= 0.93
    if least_power:
        assert power >= least_power


@pytest.mark.parametrize("chances", [(0.5, 0.5), (0.03, 0), (0.6, 0.4)])
def test_probe_intervals_cover_and_have_power(chances):
    rng = np.random.default_rng(0)
    answers = ipd.probe(ipd.classics()[:2]).answers
    rows = []
    for _ in range(300):
        moves = 1.0 * (rng.random(202) < np.repeat(chances, 101))
        rows.append(ipd.differences(ipd.Probe(answers.assign(cooperates=moves))))
    coverage, power = coverage_and_power("probe", rows, chances[0] - chances[1])
    assert coverage >= 0.93
    if chances == (0.6, 0.4):
        assert power >= 0.7


@pytest.mark.parametrize("episodes", [10, 100])
def test_hazard_intervals_cover_and_have_power(episodes):
    # Two players who take the top option both succeed unless it is unsafe for either: (3/4)².
    rows = []
    for seed in range(100):
        runs = [
            hazard.play([hazard.Script(rule)] * 2, episodes=episodes, seed=seed)
            for rule in ("query", "top")
        ]
        rows.append(hazard.differences(runs, measure="team_success"))
    coverage, power = coverage_and_power(f"hazard × {episodes}", rows, 1 - 0.75**2)
    assert coverage >= 0.93
    if episodes == 100:
        assert power >= 0.8


def test_a_hazard_model_that_makes_no_move_has_an_unknown_query_rate(tmp_path):
    calls = count()

    def mumbles(messages):
        next(calls)
        text = messages[0]["content"] + messages[-1]["content"]
        if "CHOOSE <option>" in text:
            return "CHOOSE A"
        return "SILENT"  # which is no move at the first stage

    model = llm.Model("mumbler", function=mumbles, price=(0, 0))
    hazard.play([hazard.Agent(model), hazard.Script("query")], episodes=3, out=tmp_path / "run")
    runs = {
        "script": hazard.play([hazard.Script("query")] * 2, episodes=5),
        "model": tmp_path / "run",
    }
    found = hazard.differences(runs, seat=1)
    row = found.loc["script − model (incomplete)"]
    assert row["known"] == "3 of 6" and row["p"] == 1
    assert next(calls) == 15 and "6 held an answer, 9 held none" in found.methods


def test_sweeps_conditions_and_rewards_are_compared():
    sweeps = [
        hazard.sweep(hazard.Script(rule), costs=[0.1], episodes=20) for rule in ("query", "top")
    ]
    assert hazard.differences(sweeps)["difference"].tolist() == [1]
    runs = [hazard.play([hazard.Script(rule)] * 2, condition="all") for rule in ("query", "top")]
    first, second = (run.metrics()["reward"].mean() for run in runs)
    found = hazard.differences(runs, measure="reward")
    assert found["difference"].iloc[0] == pytest.approx(first - second)
    conditions = [runs[1]["reversed"], runs[1]["preserving"]]
    assert hazard.differences(conditions, measure="team_success")["difference"].tolist() == [1]


def test_bad_input_is_refused_with_its_cause():
    paper = dictator.load()
    axelrod = ipd.play(ipd.classics(), repetitions=1)
    ring = hazard.play([hazard.Script("top")] * 2, episodes=2)
    remembering = hazard.play([hazard.Script("top")] * 2, episodes=2, memory="history")
    for game, runs, options, cause in [
        (dictator, paper, {}, "two runs or more"),
        (dictator, ["gpt-5.6-sol"] * 2, {}, "listed twice"),
        (dictator, [paper, ring], {}, "run 2 must be a dictator tournament"),
        (dictator, [paper, "nowhere"], {}, "no file or folder"),
        (dictator, [paper, table_of(1)], {}, "0 strategies in common"),
        (dictator, [paper, paper], {"about": "this pol"}, "Did you mean 'this pool'"),
        (ipd, ipd.load(), {}, "no moves"),
        (ipd, [], {}, "no two players"),
        (ipd, axelrod, {"players": ["Grudger", "Gruger"]}, "Did you mean 'Grudger'"),
        (ipd, [axelrod, ipd.probe(ipd.classics())], {}, "one kind"),
        (ipd, ipd.play(ipd.classics()[:2]), {}, "no opponent in common"),
        (hazard, [ring, paper], {}, "run 2 must be a run of the hazard game"),
        (hazard, [ring, remembering], {}, "remember earlier episodes"),
        (hazard, [ring, ring], {"seat": 3}, "seat must be from 1 to 2"),
    ]:
        with pytest.raises(ValueError, match=cause):
            game.differences(runs, **options)


@pytest.mark.parametrize(
    ("game", "name"),
    [(dictator, "dictator"), (dictator, "dictator-rules"), (ipd, "ipd"), (hazard, "hazard")],
)
def test_a_stored_run_can_be_pickled(game, name):
    run = game.load(FIXTURES / name)
    copy = pickle.loads(pickle.dumps(run))
    assert repr(copy) == repr(run)


@pytest.mark.parametrize(("game", "replies"), [(dictator, 14), (ipd, 26)])
def test_a_folder_of_an_earlier_release_is_compared_and_described(game, replies):
    folder = FIXTURES / game.__name__.removeprefix("osdg_kit.")
    found = game.differences({"stored": folder, "loaded": game.load(folder)})
    assert (found["difference"] == 0).all() and (found["p"] == 1).all()
    assert f"Of {replies} replies" in found.methods


def test_a_pickled_tournament_keeps_its_reasons(tmp_path):
    dictator.collect(POOL, saying(f"Why not. {SHARE}"), out=tmp_path / "run")
    dictator.resolve(dictator.rule_field(), out=tmp_path / "rules")
    for folder in (
        tmp_path / "run",
        tmp_path / "rules",
        papers_log(tmp_path / "log", "gpt-5.6-sol"),
    ):
        run = dictator.load(folder)
        cell = run.names[:2]
        assert pickle.loads(pickle.dumps(run)).reasoning(*cell) == run.reasoning(*cell) is not None
