"""The solver's short cuts, against the long way round."""

import numpy as np
import pytest

from osdg_kit import dictator
from osdg_kit.population import equilibria
from osdg_kit.population.settings import Settings
from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import Catalogue
from osdg_kit.population.solver.response import Family
from osdg_kit.population.solver.search import Search, search_together
from tests.population.reference import Plain, missing, random_case


@pytest.mark.parametrize("seed", range(12))
def test_searches_in_step_find_what_each_finds_alone(seed):
    game, settings = random_case(seed, most=7)
    mixtures = [None, {0: 0.7, 1: 0.3}]
    responses = [
        Settings.of(game, beta, authors, settings.get("bloc")).response
        for beta in (0, 4, 30)
        for authors in mixtures
    ]
    rng, together = np.random.default_rng(seed), [Catalogue(each) for each in responses]
    search_together([Search(catalogue, rng, 1) for catalogue in together])
    for found in together:
        alone = Catalogue(found.response)
        Search(alone, rng, 1).run()
        assert (len(found), missing(alone.points.T, found.points.T)) == (len(alone), 0)


def test_the_sieve_leaves_a_few_guesses_at_each_point(paper):
    betas, authors = (5, 30), {0: 0.95, 1: 0.05}
    responses = [Settings.of(paper, beta, authors, None).response for beta in betas]
    guesses = np.random.default_rng(0).gamma(0.2, size=(2, 9, 1000))
    sifted = newton.sift(responses, [guesses, guesses])
    for beta, response, rough in zip(betas, responses, sifted, strict=True):
        exact = equilibria(paper, beta=beta, authors=authors, starts=1).frequencies.to_numpy()
        f = response.mixed(rough).T
        assert missing(exact, f, 1e-3) == missing(f, exact, 1e-2) == 0
        assert len(f) < 30


@pytest.mark.parametrize("scale", [None, 0.1])
@pytest.mark.parametrize(
    "arguments",
    [
        lambda x: (20 * x, None, None),
        lambda x: (20, {0: 1 - x, 1: x}, None),
        lambda x: (20, None, ("Mirror", x)),
        lambda x: (20 * x**2, None, None),
    ],
)
def test_a_family_has_the_derivative_of_its_responses(paper, arguments, scale):
    family = Family(lambda x: Settings.of(paper, *arguments(x)).response, 0.1, 0.9, scale)
    x = np.append(np.random.default_rng(0).dirichlet(np.ones(9)), 0.4)

    def image(x):
        return family.response(x[-1])(x[:-1, None])[:, 0]

    found, derivative, _ = family.linearised(x[:-1], x[-1])
    slopes = np.array([image(x + h) - image(x - h) for h in 1e-6 * np.eye(10)]).T / 2e-6
    assert found == pytest.approx(image(x), abs=1e-13)
    assert derivative == pytest.approx(slopes, abs=1e-5)


def test_annealing_finds_points_that_other_guesses_miss_in_a_rugged_game():
    verdicts = np.random.default_rng(0).integers(2, size=(40, 40))
    game = dictator.Tournament.from_decisions(verdicts).game()
    points = equilibria(game, starts=1, horizon=1).frequencies.to_numpy()
    assert len(points) >= 11  # of 13 that are known; 9 or fewer without it
    assert max(np.abs(Plain(game)(f) - f).max() for f in points) < 1e-9
