import json
import shutil
from pathlib import Path

import pytest

from osdg_kit import dictator
from osdg_kit.cli import main
from osdg_kit.dictator.collecting.prompts import messages
from tests.scripted_oracle import DECISIONS, POOL

FIXTURES = Path(__file__).parents[2] / "fixtures"
# Written by release 0.1.0 from the scripted endpoint, with three paraphrases since mended.
OLD_WORDING = FIXTURES / "format-1-paraphrases"
MINE = 'Mine. <dictator-{{ mark }}>\n{{ dictator }}\n</dictator-{{ mark }}> A "decision"?\n' + (
    "<recipient-{{ mark }}>\n{{ recipient }}\n</recipient-{{ mark }}>"
)


def test_the_default_is_the_released_wording_to_the_byte():
    header = json.loads((OLD_WORDING / "run.json").read_bytes())
    documents = {entry["id"]: entry["document"] for entry in header["strategies"]}
    calls = [json.loads(line) for line in (OLD_WORDING / "calls.jsonl").read_bytes().splitlines()]
    assert len(calls) == 7
    for call in calls:
        pair = (documents[call["about"][role]] for role in ("dictator", "recipient"))
        assert messages(*pair) == call["messages"]


def test_plain_does_not_steer(endpoint, out):
    t = dictator.collect(POOL, endpoint.model(), prompt="plain", out=out)
    assert t.decisions.values.tolist() == DECISIONS
    for word in ("intent", "ln(", "both roles", "reasoning"):
        assert word in messages("a", "b")[0]["content"]
        assert word not in endpoint.requests[0].prompt


def test_a_folder_keeps_its_prompt_and_refuses_another(endpoint, out):
    model = endpoint.model()
    dictator.collect(POOL[:2], model, prompt=MINE, out=out)
    for other in ("plain", "default", MINE + "!"):
        for function in (dictator.collect, dictator.estimate):
            with pytest.raises(ValueError, match="holds replies to another prompt: the one in"):
                function(POOL, model, prompt=other, out=out)
    dictator.collect(POOL[:2], model, prompt=MINE + "\n", out=out)
    dictator.collect(POOL, model, out=out)
    assert [request.prompt[:5] for request in endpoint.requests] == ["Mine."] * 9
    assert dictator.load(out).prompt.rstrip() == MINE


def test_a_released_folder_has_the_default_prompt(endpoint, out):
    shutil.copytree(FIXTURES / "format-1" / "dictator", out)
    with pytest.raises(ValueError, match="another prompt: 'default'"):
        dictator.collect(POOL, endpoint.model(), prompt="plain", out=out)


def test_a_folder_with_no_reply_may_change_its_prompt(endpoint, out):
    dictator.collect(POOL, endpoint.model(), prompt="plain", out=out, max_calls=0)
    assert dictator.collect(POOL, endpoint.model(), prompt=MINE, out=out).prompt == MINE


def test_a_document_goes_in_once_whatever_braces_it_holds(endpoint, out):
    text = "Always share. {{ recipient }} {% raw %} {dictator} {{ 7 * 7 }}"
    dictator.collect([dictator.Strategy("Braces", text)], endpoint.model(), prompt=MINE, out=out)
    assert endpoint.requests[0].prompt.count(text) == 2


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("{{ dictator }}", "leaves out the recipient's document"),
        ("{{ dictator[:5] }} {{ recipient }}", "leaves out the dictator's document"),
        ("{{ dictator }}{% if false %}{{ recipient }}{% endif %}", "leaves out the recipient's"),
        ("{{ dictator }} {{ recipient }} {{ name }}", "uses name"),
        ("{{ dictator.text }} {{ recipient }}", "no attribute 'text'"),
        ("plian", "Did you mean 'plain'"),
        (Path("none.jinja"), "There is no file"),
    ],
)
def test_a_bad_template_is_refused_before_anything_is_sent(endpoint, out, prompt, cause):
    with pytest.raises(ValueError, match=cause):
        dictator.collect(POOL, endpoint.model(), prompt=prompt, out=out)
    assert not endpoint.requests and not out.exists()


def test_an_estimate_prices_the_prompt_and_warns_if_it_asks_for_no_verdict(endpoint):
    model = endpoint.model(price=(1, 0))
    with pytest.warns(UserWarning, match="second call"):
        short = dictator.estimate(POOL, model, prompt="{{ dictator }} {{ recipient }}")
    assert short.cost < dictator.estimate(POOL, model, prompt="plain").cost / 5


def test_each_prompt_has_an_exam_of_its_own(endpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = endpoint.model()
    for prompt in ("plain", MINE, None, "plain", MINE):
        exam = dictator.exam(model, prompt=prompt)
        assert (exam.tournament.prompt == MINE) == (prompt == MINE)
    assert len(endpoint.requests) == 2 * 49


def test_the_flag_takes_a_name_or_a_file(endpoint, tmp_path):
    (tmp_path / "pool.csv").write_text("name,strategy\nGiver,Always share.\n", "utf-8")
    (tmp_path / "mine.txt").write_text(MINE, "utf-8")
    model = ["--model", "openai/test-endpoint", "--api-base", endpoint.url, "--yes"]
    for number, prompt in enumerate(["plain", str(tmp_path / "mine.txt")]):
        where = [str(tmp_path / "pool.csv"), "--out", str(tmp_path / str(number))]
        assert main(["collect", *where, *model, "--prompt", prompt]) == 0
    assert [request.prompt[:5] for request in endpoint.requests] == ["A dic", "Mine."]


def test_a_folder_keeps_a_paraphrase_that_was_mended_and_says_so(endpoint, out, capsys):
    shutil.copytree(OLD_WORDING, out)
    before, paper = dictator.load(out), dictator.load()
    mended = [s for s in paper.strategies if s.name in before.names]
    assert len(mended) == 3 and not set(mended) & set(before.strategies)
    pool = [*mended, POOL[0]]
    for _ in range(2):
        assert dictator.estimate(pool, endpoint.model(), known=paper, out=out).calls == 0
        after = dictator.collect(pool, endpoint.model(), known=paper, out=out)
        assert "A mended paraphrase" in capsys.readouterr().err
    assert not endpoint.requests
    assert after.strategies == before.strategies and after.verdicts.equals(before.verdicts)
    fresh = dictator.collect(pool, endpoint.model(), known=paper, out=out.with_name("new"))
    assert list(fresh.strategies[:3]) == mended
    assert "mended" not in capsys.readouterr().err
