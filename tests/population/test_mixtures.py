import pytest

from osdg_kit.population import logit_response, mixture_scan, textbook
from tests.population.reference import Plain


def test_protection_ends_where_the_folds_are(paper):
    scan = mixture_scan(paper, [(0, 0.1), (0, 0.101), (0.195, 0), (0.197, 0)], starts=20)
    assert scan["stable_points"].tolist() == [2, 1, 2, 1]
    assert (scan["Chivalry"] > 0.1).tolist() == [True, False, True, False]


def test_where_nothing_is_stable_the_row_is_the_time_average():
    scan = mixture_scan(textbook()["Rock–paper–scissors, costly losses"], [(0, 0)], starts=20)
    assert scan.loc[0, "stable_points":].tolist() == pytest.approx([0, *[1 / 3] * 3], abs=0.01)


@pytest.mark.parametrize(("masses", "lam"), [((0.7, 0.7), 0.5), ((0.1, 0.1), 1)])
def test_an_impossible_mixture_is_refused(paper, masses, lam):
    with pytest.raises(ValueError, match=r"at least 0|between the other two"):
        mixture_scan(paper, [masses], lam=lam)


def test_the_response_of_mixed_authors_is_the_formula(paper):
    authors, f = {0: 0.4, 0.5: 0.4, 1: 0.2}, [k / 45 for k in range(1, 10)]
    found = logit_response(paper, f, beta=3, authors=authors).iloc[0]
    assert found.tolist() == pytest.approx(Plain(paper, 3, authors=authors)(f))
