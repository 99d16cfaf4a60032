"""The search for every fixed point, stable or not."""

import numpy as np

from osdg_kit.population.catalogue import Catalogue


def search(catalogue: Catalogue, rng: np.random.Generator, effort: float, case: int = 0) -> None:
    n = catalogue.response.size
    count = int(max(32, effort * (512 if n <= 10 else 256 if n <= 64 else 32)))
    for _ in range(4 if effort else 1):
        guesses = rng.gamma(rng.choice([0.1, 0.3, 1], count), size=(n, count)) + 1e-9
        guesses[:, 0] = 1
        catalogue.try_guesses(guesses / guesses.sum(axis=0), case)
        if catalogue.index_sum(case) in (1, None):
            break


MOST_EFFORT = 100
