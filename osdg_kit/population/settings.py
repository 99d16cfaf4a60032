"""A game, and who chooses in it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from osdg_kit._core import checks
from osdg_kit.population.game import Game, check_limit, matrix_of, position
from osdg_kit.population.solver.response import Family, Response

Authors = Mapping[float, float]
Bloc = tuple[Hashable, float]

MAX_TYPES = 20
# Limits on β × the payoffs' range: for residuals below 1e-9, and for any answer.
_EXACT_SHARPNESS = 1e4
MAX_SHARPNESS = 1e6


@dataclass(frozen=True, eq=False)
class Settings:
    """A game, and who chooses in it: the checked arguments of an analysis."""

    game: Game
    beta: float
    authors: dict[float, float]
    candidates: list[int]  # for the bloc; none if there is no bloc
    bloc_mass: float

    @classmethod
    def of(
        cls, game: Game, beta: float, authors: Authors | None = None, bloc: Bloc | None = None
    ) -> "Settings":
        """The settings from the arguments of `equilibria`."""
        matrix_of(game)  # refuses what is not a Game
        candidates = []
        mass = 0.0
        if bloc is not None:
            if isinstance(bloc, str) or not isinstance(bloc, Sequence) or len(bloc) != 2:
                raise ValueError(f"bloc must be a pair (strategy, mass), not {bloc!r}.")
            candidates = [position(game, bloc[0])]
            mass = checks.number("The bloc's mass", bloc[1], 0, 1)
        if authors is None:
            authors = default_authors(bloc)
        beta = checks.number("beta", beta, 0)
        setting = cls(game, beta, _checked_authors(authors), candidates, mass)
        remedy = "Lower beta, or rescale the payoffs."
        check_limit("beta × the payoffs' range", setting.sharpness, MAX_SHARPNESS, remedy)
        return setting

    @cached_property
    def _utilities(self) -> np.ndarray:
        """A + λAᵀ for each type of author, with each column centred on 0.

        Adding a constant to a column changes no choice, and small numbers lose less to rounding.
        """
        payoffs = matrix_of(self.game)
        payoffs = payoffs - payoffs[0, 0]
        lams = np.array(list(self.authors))
        utilities = payoffs + lams[:, None, None] * payoffs.T
        middles = (utilities.max(axis=1) + utilities.min(axis=1)) / 2
        return utilities - middles[:, None]

    @property
    def spread(self) -> float:
        """The most that a choice of strategy can matter to an author."""
        return 2 * float(self._utilities.max())

    @property
    def sharpness(self) -> float:
        """β times the spread. The higher it is, the closer the response is to a best reply."""
        return self.beta * self.spread

    @cached_property
    def response(self) -> Response:
        """The logit response of the authors outside the bloc."""
        matrices = self.beta * self._utilities
        masses = np.array(list(self.authors.values()))
        if not self.candidates:
            return Response(matrices, masses)
        offsets = self.bloc_mass * matrices[:, :, self.candidates]
        response = Response((1 - self.bloc_mass) * matrices, masses, offsets)
        if len(self.candidates) == 1:
            return response.alone(0)
        return response

    def along_beta(self) -> Family:
        """From β = 0 to this β, on a scale that is logarithmic once β begins to matter."""
        if not self.beta:
            raise ValueError("beta_max must be above 0.")
        scale = 4 * self.beta / max(self.sharpness, 1)
        return Family(
            lambda beta: replace(self, beta=beta).response, 0, self.beta, scale, affine=True
        )

    def whole(self, others: np.ndarray, cases: np.ndarray | int = 0) -> np.ndarray:
        """Populations (columns) with the bloc put back in."""
        f = (1 - self.bloc_mass) * others
        if self.candidates:
            f[np.array(self.candidates)[cases], np.arange(f.shape[1])] += self.bloc_mass
        return f

    def welfare(self, f: np.ndarray) -> np.ndarray:
        """V(f) = fᵀAf, for each column."""
        payoffs = matrix_of(self.game)
        return payoffs[0, 0] + (f * ((payoffs - payoffs[0, 0]) @ f)).sum(axis=0)

    def describe(self) -> str:
        """The authors and the bloc, as the end of a sentence."""
        words = ""
        if self.authors != {0: 1}:
            types = (f"{mass:.4g} of λ = {lam:.4g}" for lam, mass in self.authors.items())
            words += f", with authors {', '.join(types)}"
        if len(self.candidates) == 1:
            name = self.game.strategies[self.candidates[0]]
            words += f", around a bloc of {self.bloc_mass:.4g} on {name}"
        return words

    def notes(self) -> list[str]:
        """A warning, if the response is so sharp that rounding errors show."""
        if self.sharpness <= _EXACT_SHARPNESS:
            return []
        return [
            f"β × the payoffs' range is over {_EXACT_SHARPNESS:,.0f}, so rounding may leave "
            "residuals above 1e-9, and starts that would settle may be counted as unsettled."
        ]


def default_authors(bloc: Bloc | None) -> Authors:
    """The authors when a user names none."""
    if bloc is not None:
        return {0: 0.5, 0.5: 0.5}
    return {0: 1}


def _checked_authors(authors: Any) -> dict[float, float]:
    if not hasattr(authors, "items") or not len(authors):
        raise ValueError(
            f"authors must map each λ to its mass, such as {{0: 0.8, 1: 0.2}}, not {authors!r}."
        )
    checks.whole("The number of types in authors", len(authors), 1, MAX_TYPES)
    masses: dict[float, float] = {}
    for lam, mass in authors.items():
        lam = checks.number("An author's λ", lam, 0, 1)
        name = f"The mass of authors with λ = {lam:g}"
        if -1e-12 < checks.number(name, mass) < 0:
            mass = 0  # 1 − 0.8 − 0.2 comes out a little below 0.
        masses[lam] = masses.get(lam, 0) + checks.number(name, mass, 0)
    total = sum(masses.values())
    if abs(total - 1) > 1e-6:
        raise ValueError(f"The authors' masses must sum to 1, not {total:.7g}.")
    return {lam: mass / total for lam, mass in masses.items()}
