"""Synthetic classes, as tables of verdicts."""

import numpy as np
import pandas as pd

from osdg_kit import dictator


def class_decisions(size, seed=0):
    """Copies of the paper's strategies, with 5% of the verdicts flipped."""
    rng, paper = np.random.default_rng(seed), dictator.load().decisions
    kinds = rng.integers(len(paper), size=size)
    shares = paper.to_numpy(bool)[np.ix_(kinds, kinds)] ^ (rng.random((size, size)) < 0.05)
    names = [f"{paper.index[kind]} {number}" for number, kind in enumerate(kinds, start=1)]
    return pd.DataFrame(shares.astype(float), index=names, columns=names)


def random_decisions(size, seed=0):
    """Every verdict by the toss of a coin."""
    names = [f"Entry {number}" for number in range(1, size + 1)]
    shares = np.random.default_rng(seed).integers(2, size=(size, size))
    return pd.DataFrame(shares.astype(float), index=names, columns=names)
