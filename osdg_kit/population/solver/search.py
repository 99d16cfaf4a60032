"""The search for every fixed point, stable or not: where Newton's method is started."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np

from osdg_kit.population.solver import newton
from osdg_kit.population.solver.catalogue import Catalogue, separations
from osdg_kit.population.solver.continuation import Tracer
from osdg_kit.population.solver.response import Family, Response

MAX_EFFORT = 100
# Up to this many strategies, every face of the simplex gets a guess; one more each time that
# the effort doubles.
MAX_ENUMERATED = 10
# A game is rugged if less than this fraction of the guesses lead to a point.
_RUGGED = 0.25
# Guesses, as type × strategy × guess, and how to move them.
_Round = tuple[np.ndarray, newton.Damping]


class Search:
    """Adds the fixed points of one case to a catalogue. Its work is bounded by `effort`."""

    def __init__(
        self, catalogue: Catalogue, rng: np.random.Generator, effort: float, case: int = 0
    ) -> None:
        self.catalogue = catalogue
        self.rng = rng
        self.effort = effort
        self.case = case
        self.response = catalogue.response.alone(case)
        self.n = self.response.size
        self.types = len(self.response.masses)
        self.finished = False
        # The budget is the number of guesses that are left. Each costs about n².
        if self.n <= MAX_ENUMERATED:
            self.budget = int(max(effort, 0.02) * 40_000)
            usual_count = 48
        else:
            self.budget = int(max(effort, 0.1) * min(900, 16 + 3_000_000 / self.n**2))
            usual_count = _random_count(self.n)
        # How many guesses in each round are random.
        self.random_count = max(2, int(max(effort, 0.25) * usual_count))

    def run(self) -> None:
        """Search from start to finish."""
        self.begin()
        self.finish()

    def begin(self) -> None:
        """Try the centre, the faces, and some random guesses."""
        self._try(*self._first_round())

    def finish(self) -> bool:
        """Look around each point, until nothing new turns up and the indices sum to 1.

        False if the work ran out first.
        """
        for guesses, damping in self._later_rounds():
            self._try(guesses, damping)
        return self.finished

    def anneal(self) -> None:
        """In a large game where few guesses have led anywhere, try some while β rises."""
        rugged = self.catalogue.hits < _RUGGED * self.catalogue.guesses
        if self.n <= MAX_ENUMERATED or self.effort < 1 or not rugged:
            return
        count = int(self.effort * _random_count(self.n))
        for _ in range(4):
            known = len(self.catalogue)
            self._try(_random_guesses(self.rng, self.types, self.n, count), newton.ANNEALED)
            if len(self.catalogue) == known and self._balanced():
                return
        if not self._balanced():
            self._trace()

    def _first_round(self) -> _Round:
        guesses = [np.full((self.n, 1), 1 / self.n)]
        # Below a sharpness of 1, F is a contraction: any guess finds its one fixed point.
        if self.response.sharpness >= 1:
            guesses.append(_random_guesses(self.rng, 1, self.n, self.random_count))
            if self.n <= MAX_ENUMERATED + np.log2(max(self.effort, 1)):
                faces = _faces(self.response)
                if self.effort:
                    guesses.append(faces)
                else:
                    guesses.append(_sample(self.rng, faces, 64))
                if self.types > 1:
                    # Types may sit on different faces, which only random guesses reach.
                    self.random_count += int(self.effort * faces.shape[1])
            elif not self.effort:
                guesses.append(_strict_corners(self.response))
        return self._round(guesses, newton.LIGHT)

    def _later_rounds(self) -> Iterator[_Round]:
        """Rounds of guesses. Each must be tried before the next is asked for.

        They end when the indices show no point missing and every point has been looked around, or
        else when the budget is spent. Curves are traced at most once: when the search is stuck, or
        at an effort of 2 or more, just before it would end.
        """
        explored = 0  # how many of the points have been looked around
        rounds = 0
        traced = False
        while True:
            points = self._points()
            balanced = self._balanced()
            fresh = points[:, explored:]
            worth_exploring = fresh.size and self.effort and self.response.sharpness >= 1
            done = balanced and not worth_exploring
            if done and (traced or self.effort < 2):
                self.finished = True
                return
            stuck = self.budget <= 0 or (rounds >= 2 and not fresh.size)
            if not traced and (done or stuck):
                self._trace()
                traced = True
                continue
            if self.budget <= 0:
                return

            if not fresh.size:
                # A point is missing and nothing new turned up, so look everywhere again, harder.
                fresh = points
                self.random_count = min(2 * self.random_count, 4096)
            guesses = [_random_guesses(self.rng, self.types, self.n, self.random_count)]
            if fresh.size:
                fresh = _sample(self.rng, fresh, max(1, self.budget // (self.n * self.types)))
                guesses.append(_neighbours(self.response, fresh, self.rng))
                guesses.append(_between(self.rng, fresh, points))
            explored = points.shape[1]
            rounds += 1
            # Short moves are tried in every other round while a point is missing, and at the
            # start in a large game.
            damping = newton.LIGHT
            if (rounds % 2 == 1 and not balanced) or (self.n > MAX_ENUMERATED and rounds == 1):
                damping = newton.HEAVY
            # A round spends at most half of what is left of the budget.
            moves_allowed = self.budget * newton.LIGHT.moves // 2
            yield self._round(guesses, damping, most=max(moves_allowed // damping.moves, 8))

    def _points(self) -> np.ndarray:
        return self.catalogue.points[:, self.catalogue.cases == self.case]

    def _balanced(self) -> bool:
        """False if the indices show that a point is missing."""
        return self.catalogue.index_sum(self.case) in (1, None)

    def _round(
        self, guesses: list[np.ndarray], damping: newton.Damping, most: int = 10**9
    ) -> _Round:
        """At most `most` of the guesses as one batch, charged to the budget."""
        by_type = [np.broadcast_to(part, (self.types, *part.shape[-2:])) for part in guesses]
        batch = _sample(self.rng, np.concatenate(by_type, axis=2), most)
        self.budget -= batch.shape[2] * damping.moves // newton.LIGHT.moves
        return batch, damping

    def _try(self, guesses: np.ndarray, damping: newton.Damping) -> None:
        self.catalogue.try_guesses(guesses, self.case, damping)

    def _can_sift(self, first: bool) -> bool:
        """Whether sifting is safe. A missing point may lie too close to another for it."""
        if self.n > MAX_ENUMERATED or self.response.sharpness > newton.MAX_SHARPNESS_TO_SIFT:
            return False
        return first or self._balanced()

    def _try_if_new(self, rough: np.ndarray) -> None:
        apart = separations(self.response.mixed(rough), self._points())
        new = apart.min(axis=1, initial=1) > newton.resolution(self.response.sharpness)
        if new.any():
            self._try(rough[..., new], newton.LIGHT)

    def _trace(self) -> None:
        """Find missing points by following curves in β.

        The curve from β = 0 ends at a fixed point. Followed down in β, each other point's curve
        turns back, and ends at a point of the opposite index.
        """
        response = self.response
        n = self.n
        points = self._points()
        if not self.effort and points.size:
            return
        # Each known point, at the coordinate 1 of a family that runs from β = 0 to this β.
        known = np.vstack([points, np.ones(points.shape[1])]).T[::-1]
        centre = np.append(np.full(n, 1 / n), 0)
        effort = self.effort
        if not points.size:
            effort = max(effort, 4)  # The curve from β = 0 is sure to end at a point.
        ratio = max(response.sharpness, 1) / 4
        family = Family(response.scaled, 0, 1, 1 / ratio, affine=True)
        tracer = Tracer(family, effort * _tracing_budget(n), stability=False)
        reached = np.empty((0, n + 1))
        for x in [centre, *known]:
            if tracer.budget <= 0 or (self._balanced() and self.effort < 2):
                break
            if len(reached) and np.abs(reached - x).max(axis=1).min() < 1e-7:
                continue
            curve = tracer.curve(x)
            ends = np.array([curve[0].x, curve[-1].x])
            reached = np.vstack([reached, ends])
            ends = ends[ends[:, -1] == 1, :-1]
            if len(ends):
                self.catalogue.try_guesses(response.choices(ends.T), self.case)


def search_together(searches: list[Search]) -> None:
    """Begin and finish each search, in step, so that their guesses can be sifted as one batch."""
    rounds = {each: chain([each._first_round()], each._later_rounds()) for each in searches}
    first = True
    while rounds:
        alike = defaultdict(list)  # the rounds to sift, by their number of types
        for search in list(rounds):
            # Go on with this search until it has a round to sift, or else is over.
            for guesses, damping in rounds[search]:
                if search._can_sift(first):
                    alike[search.types].append((search, guesses))
                    break
                search._try(guesses, damping)
            else:
                del rounds[search]
        for group in alike.values():
            responses = [search.response for search, _ in group]
            sifted = newton.sift(responses, [guesses for _, guesses in group])
            for (search, _), rough in zip(group, sifted, strict=True):
                search._try_if_new(rough)
        first = False


def _random_count(n: int) -> int:
    return min(96, 4 + 200_000 // n**2)


def _tracing_budget(n: int) -> float:
    if n <= MAX_ENUMERATED:
        return 60_000
    return min(2000, 1e8 / n**2)


def _sample(rng: np.random.Generator, guesses: np.ndarray, most: int) -> np.ndarray:
    """The guesses, or `most` of them at random if there are more."""
    count = guesses.shape[-1]
    if count <= most:
        return guesses
    return guesses[..., rng.choice(count, most, replace=False)]


def _random_guesses(rng: np.random.Generator, types: int, n: int, count: int) -> np.ndarray:
    """Random guesses, from near the corners to near the centre."""
    concentration = rng.choice([1 / n, 3 / n, min(1, 10 / n)], count)
    return rng.gamma(concentration, size=(types, n, count)) + 1e-9


def _faces(response: Response) -> np.ndarray:
    """The centre of each face that could hold the commonest strategies of a fixed point."""
    n = response.size
    # A face, like any set of strategies here, is an integer with a bit for each strategy.
    bits = 1 << np.arange(n)
    faces = np.arange(1, 2**n)
    members = (faces & bits[:, None]) > 0
    # [type, i, j, k]: how far j's logit lies above i's against k.
    lead = response.matrices[:, None] - response.matrices[:, :, None]
    # A strategy that is never worse than i, for any type, is at least as common as i.
    no_worse = (lead >= -1e-9 * response.sharpness).all(axis=(0, 3)) @ bits
    possible = (no_worse[:, None] & ~faces) == 0
    # And i is rare if every type has something far better against all of the face.
    far_better = (lead > 6) @ bits
    outclassed = (faces & ~far_better[..., None]) == 0  # type × i × j × face
    possible &= ~outclassed.any(axis=2).all(axis=0)
    all_members_possible = (possible | ~members).all(axis=0)
    return members[:, all_members_possible] + 1e-9


def _strict_corners(response: Response) -> np.ndarray:
    """Each population of one strategy that is the only best reply to itself, for every type.

    A stable point near one can have so small a basin that no random start finds it.
    """
    against_itself = np.diagonal(response.matrices, axis1=1, axis2=2)
    # For each type and strategy, how many replies to it do at least as well as it does.
    as_good = (response.matrices >= against_itself[:, None]).sum(axis=1)
    strict = (as_good == 1).all(axis=0)
    return np.eye(response.size)[:, strict] + 1e-9


def _neighbours(response: Response, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each point with one type taking up one strategy, or giving it up."""
    types, n = len(response.masses), response.size
    choices = response.choices(points)
    point, kind, strategy = np.indices((points.shape[1], types, n)).reshape(3, -1)
    guesses = choices[:, :, point]
    column = np.arange(len(point))
    used = guesses[kind, strategy, column] > 0.02
    guesses[kind, strategy, column] = np.where(used, 1e-9, rng.uniform(0.2, 1, len(point)))
    return guesses + 1e-12


def _between(rng: np.random.Generator, new: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Guesses between each new point and a few others: a saddle lies between two attractors."""
    ends = new.repeat(min(6, 2 * points.shape[1] - 2), axis=1)
    others = rng.choice(points, ends.shape[1], axis=1)
    return others + rng.uniform(0.2, 0.8, ends.shape[1]) * (ends - others)
