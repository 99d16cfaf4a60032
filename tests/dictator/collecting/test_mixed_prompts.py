import pytest

from osdg_kit import dictator, llm, views
from tests.dictator.test_rounds import papers_log
from tests.scripted_oracle import POOL

pytestmark = pytest.mark.filterwarnings("error:This run mixes")
LATE = dictator.Strategy("Late", POOL[0].text + " Thank you.")
MODEL = llm.Model("openai/any", price=(1, 1))


def test_another_prompt_is_warned_of_before_any_call(endpoint, tmp_path):
    model, pool = endpoint.model(), [*POOL, LATE]
    first = dictator.collect(POOL, model, prompt="plain", out=tmp_path / "first")
    for run in (dictator.estimate, dictator.collect):
        with pytest.raises(UserWarning, match=r"9 of its 16 cells.*prompt=known\.prompt"):
            run(pool, model, known=first, out=tmp_path / "mixed")
    assert len(endpoint.requests) == 9
    # The same words under another comment are one prompt, and so is a run that asks nothing.
    assert dictator.estimate(pool, model, known=first, prompt="{# mine #}\n" + first.prompt).calls
    assert not dictator.estimate(POOL, model, known=first).calls
    with pytest.warns(UserWarning, match="mixes two prompts") as caught:
        assert dictator.collect(pool, model, known=first, out=tmp_path / "mixed").complete
    assert [w.filename for w in caught if "mixes" in str(w.message)] == [__file__]


def test_the_result_and_its_page_say_so_after_reopening(endpoint, tmp_path):
    model, pool = endpoint.model(), [*POOL, LATE]
    first = dictator.collect(POOL, model, prompt="plain", out=tmp_path / "first")
    same = dictator.collect(pool, model, known=first, prompt="plain", out=tmp_path / "same")
    assert "prompt" not in repr(same)
    with pytest.warns(UserWarning, match="mixes"):
        dictator.collect(pool, model, known=first, out=tmp_path / "mixed")
    mixed = dictator.load(tmp_path / "mixed")
    page = views.save_page(mixed, tmp_path / "page.html").read_text(encoding="utf-8")
    for shown in (repr(mixed), page):
        assert "mixes two prompts: 9 of its 16 cells" in shown
    # A run that builds on the mixed one is mixed too, though it has that one's prompt.
    later = dictator.Strategy("Later", "Always take, please.")
    with pytest.warns(UserWarning, match="mixes"):
        third = dictator.collect([*pool, later], model, known=mixed, out=tmp_path / "third")
    assert "mixes two prompts" in repr(third)


def test_published_verdicts_answered_the_authors_prompt(tmp_path):
    paper = dictator.load()
    pool = [*paper.strategies, LATE]
    with pytest.warns(UserWarning, match="81 of its 100 cells.*the paper's own prompt"):
        dictator.estimate(pool, MODEL, known=paper, prompt="plain")
    his = dictator.load(papers_log(tmp_path / "tournament_9", paper.oracle)).prompt
    assert dictator.estimate(pool, MODEL, known=paper, prompt=his).calls == 19


def test_rules_answered_no_prompt():
    field = dictator.rule_field()
    assert dictator.estimate([*field, LATE], MODEL, known=dictator.resolve(field)).calls == 15
