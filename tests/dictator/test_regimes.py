import pytest

from osdg_kit import dictator

TAKING, SHARING, SEVERAL = "taking prevails", "sharing prevails", "several fixed points"


def test_the_regimes_of_the_paper():
    regimes = dictator.sigma_regimes(dictator.load())
    assert regimes["regime"].tolist() == [TAKING, SHARING, SEVERAL, SHARING, SEVERAL]
    assert regimes["low"][2:].tolist() == pytest.approx([0.5345, 0.5712, 0.8152], abs=1e-4)
    assert regimes["low"].tolist() == [0, *regimes["high"][:-1]]
