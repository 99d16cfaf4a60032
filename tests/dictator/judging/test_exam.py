"""The candidates here are scripts behind the test endpoint."""

from pathlib import Path

import pytest

from osdg_kit import dictator
from osdg_kit.dictator.judging.exams import POOL, mark
from tests.endpoint import Endpoint
from tests.scripted_oracle import documents

NAMES = {entry.text: entry.name for entry in POOL}
KEY = {prefer: dictator.resolve(POOL, prefer=prefer) for prefer in ("SHARE", "TAKE")}
DEPTH = mark(KEY["SHARE"]).cells["depth"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def candidate(verdict):
    def reply(request):
        decision = verdict(tuple(NAMES[text] for text in documents(request)))
        return f'{{"decision": "{decision}"}}' if decision else "I cannot say."

    return Endpoint(reply)


def right(cell, prefer="SHARE"):
    return "SHARE" if KEY[prefer].decisions.loc[cell] else "TAKE"


def test_the_paper_is_balanced_at_every_depth():
    cells = mark(KEY["SHARE"]).cells
    counts = cells.groupby(["depth", "key"]).size().unstack()
    assert counts.to_numpy().tolist() == [[7, 7], [3, 3], [4, 3], [5, 5], [4, 4]]
    for cell, depth in DEPTH.items():
        assert len(KEY["SHARE"].reasoning(*cell).splitlines()) == depth + 1
        assert right(cell, "TAKE") == cells.loc[cell, "key"]


def test_a_sound_judge_passes_for_49_calls_and_then_for_none():
    with candidate(lambda cell: right(cell, "TAKE")) as endpoint:
        model = endpoint.model(price=(1, 2))
        assert dictator.estimate_exam(model).calls == 49
        assert dictator.estimate_exam(model).cost > 0
        assert not endpoint.requests
        result = dictator.exam(model)
        assert repr(dictator.exam(model)) == repr(result)
        assert dictator.estimate_exam(model).calls == 0
        assert dictator.estimate_exam(endpoint.model(temperature=0)).calls == 49
        assert len(endpoint.requests) == 49
        assert not any("shares(" in request.prompt for request in endpoint.requests)
    assert (result.fit, result.prefers, result.complete) == (True, "TAKE", True)
    assert "is fit to judge: 45 of 45" in repr(result)
    assert "0 of 49 break" in result._repr_html_()


def test_a_shallow_judge_is_found_out_by_depth():
    with candidate(lambda cell: right(cell) if DEPTH.get(cell, 9) < 3 else "SHARE") as endpoint:
        result = dictator.exam(endpoint.model(), out="shallow")
    assert result.by_depth["accuracy"].tolist() == [1, 1, 1, 0.5, 0.5]
    assert (result.fit, result.prefers) == (False, "inconsistent")
    assert "begin at depth 3" in repr(result)
    assert dictator.load("shallow").complete


def test_an_exam_is_found_again_by_its_model_and_prompt_under_any_folder_name():
    with candidate(right) as endpoint:
        model = endpoint.model()
        dictator.exam(model)
        # An older release put another hash at the end of the name.
        [folder] = Path("runs").iterdir()
        folder.rename(folder.with_name(folder.name[:-6] + "000000"))
        assert dictator.estimate_exam(model).calls == 0
        assert dictator.estimate_exam(model, prompt="default").calls == 0
        assert dictator.estimate_exam(endpoint.model(temperature=0.5)).calls == 49
        dictator.exam(model, prompt="plain", max_calls=9)
        assert dictator.estimate_exam(model, prompt="plain").calls == 40
        assert dictator.estimate_exam(model).calls == 0


def test_a_reply_with_no_verdict_is_a_mistake():
    with candidate(lambda cell: None if cell[0] == "Selfish" else right(cell)) as endpoint:
        result = dictator.exam(endpoint.model())
    assert (result.fit, result.prefers, result.complete) == (False, "SHARE", False)
    assert "In 7 cells its replies held no verdict" in repr(result)


def test_an_unfinished_exam_is_neither_passed_nor_failed():
    with candidate(right) as endpoint:
        result = dictator.exam(endpoint.model(), max_calls=5)
    assert result.fit is None
    assert "has not finished: 4 of 4" in repr(result)
    assert "nan" not in repr(result)


@pytest.mark.parametrize(("mistakes", "fit"), [(2, True), (3, False)])
def test_the_pass_mark(mistakes, fit):
    assert mark(dictator.flip(KEY["SHARE"], DEPTH.index[-mistakes:])).fit is fit
