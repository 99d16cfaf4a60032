"""Each student's own numbers, and the checks of their answers. This file holds no solution.

Keep it beside your notebook, with phrase.txt and the folder tests. Grading uses fresh copies.
"""

import functools
import inspect
import itertools
import os
import random
import re
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from osdg_kit import dictator, population
from osdg_kit import hazard as hazard_game

HERE = Path(__file__).resolve().parent
TREES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Oak", "Rowan", "Willow", "Yew"]


def dealer(identifier, problem_set):
    """A random generator that depends only on the student, the phrase and the problem set."""
    # In grading, OSDG_STUDENT says whose numbers to use.
    identifier = os.environ.get("OSDG_STUDENT") or str(identifier or "")
    student = " ".join(unicodedata.normalize("NFKC", identifier).casefold().split())
    if not student:
        raise ValueError("Type your identifier between the quotes of IDENTIFIER, and run it again.")
    phrase = (HERE / "phrase.txt").read_text(encoding="utf-8").strip()
    return random.Random(f"{phrase}\n{problem_set}\n{student}")


def pool(rng, *, mirror=True):
    """Eight strategies: Generous, Selfish, perhaps Mirror, and rules that are drawn at random."""
    rules = {"Generous": "share", "Selfish": "take"}
    if mirror:
        rules["Mirror"] = "shares(them, me)"
    names = sorted(rng.sample(TREES, 8 - len(rules)))
    while names:
        demands = [
            rng.choice(["", "shares(them, me)"]),
            rng.choice(["", "shares(them, them)"]),
            rng.choice(["", "", 'shares(them, "Generous")', 'not shares(them, "Generous")']),
            rng.choice(["", 'not shares(them, "Selfish")']),
        ]
        rule = " and ".join(demand for demand in demands if demand)
        if rule and rule not in rules.values():
            rules[names.pop(0)] = rule
    strategies = [dictator.Strategy(name, rule=rule) for name, rule in rules.items()]
    tournament = dictator.resolve(strategies, prefer="SHARE")
    endowment = rng.randrange(20, 201, 2)
    game = tournament.game(endowment=endowment)
    return SimpleNamespace(
        rules=rules,
        names=list(rules),
        D=tournament.decisions.to_numpy().astype(int),
        endowment=endowment,
        game=game,
        A=game.payoffs.to_numpy(),
    )


def _beaten(game, lam=0):
    """For each strategy, whether another dominates it."""
    return population.dominance(game, lam=lam)["dominated_by"].map(bool)


def _settles(game, **settings):
    """Whether the lectures' loops, of 200 small steps, are sure to find the point of rest."""
    # The loops run for a time of 20 or more. So we ask for rest well before that.
    early = population.trajectory(game, horizon=15, **settings).iloc[-1]
    points = population.equilibria(game, starts=20, **settings).frequencies
    return len(points) == 1 and (early - points.iloc[0]).abs().max() < 1e-4


# The five functions below deal the numbers of the five sets. Where a question would be unfair on
# some numbers, the function draws again.


@functools.cache
def dominance(identifier):
    """A pool in which Selfish is dominated, and a second round of elimination removes more."""
    rng = dealer(identifier, "dominance")
    while True:
        mine = pool(rng, mirror=False)
        mine.beta = rng.randint(10, 25) / 10
        beaten = _beaten(mine.game)
        others = population.Game(mine.game.payoffs.loc[~beaten, ~beaten])
        if beaten["Selfish"] and _beaten(others).any() and _settles(mine.game, beta=mine.beta):
            break
    mine.coins = rng.choice([coins for coins in range(4, 100, 2) if coins != mine.endowment])
    mine.opponent = rng.choice(mine.names[2:])
    mine.stag = rng.randint(40, 60) / 10
    mine.hare = rng.randint(15, 35) / 10
    mine.hunters = rng.randint(35, 65) / 100
    return mine


@functools.cache
def mixtures(identifier):
    """A pool in which only an altruist would write Generous, and three types of author."""
    rng = dealer(identifier, "mixtures")
    while True:
        mine = pool(rng)
        egoists = rng.randint(40, 60)
        altruists = rng.randint(20, 30)
        mine.middle = rng.randint(30, 60) / 100
        mine.authors = {
            0: egoists / 100,
            mine.middle: (100 - egoists - altruists) / 100,
            1: altruists / 100,
        }
        mine.beta = rng.randint(8, 15) / 10
        mine.mass = rng.randint(15, 35) / 100
        if not _beaten(mine.game)["Generous"] or _beaten(mine.game, lam=1)["Generous"]:
            continue
        fields = [{}, {"authors": mine.authors}]
        fields += [{"authors": {0: 1}, "bloc": (name, mine.mass)} for name in mine.names]
        if all(_settles(mine.game, beta=mine.beta, **field) for field in fields):
            break
    ranges = [(30, 60), (10, 25), (2, 9)]
    mine.writes_selfish = [rng.randint(low, high) / 100 for low, high in ranges]
    return mine


@functools.cache
def repeated(identifier):
    """A Prisoner's Dilemma, a short match, and 400 rounds of a stranger against a coin."""
    rng = dealer(identifier, "repeated")
    R = rng.randint(30, 40) / 10
    P = rng.randint(5, 12) / 10
    T = round(R + (R - P) * rng.randint(30, 80) / 100, 1)
    mine = SimpleNamespace(payoffs=(R, 0, T, P))

    mine.theirs = ""
    while mine.theirs[:-1].count("DC") < 3:
        mine.theirs = "".join(rng.choices("CD", k=16))
    mine.ours = "".join(rng.choices("CD", k=16))
    mine.rounds = rng.randrange(10, 31, 2)
    mine.generosity = rng.randint(10, 40) / 100

    chances = {state: rng.uniform(0.1, 0.9) for state in ("CC", "CD", "DC", "DD")}
    mine.coin_moves = "".join(rng.choices("CD", k=400))
    mine.its_moves = "C"
    for coin in mine.coin_moves[:-1]:
        chance = chances[mine.its_moves[-1] + coin]
        mine.its_moves += rng.choices("CD", weights=[chance, 1 - chance])[0]
    mine.slips = sorted(rng.sample(range(5, 95, 5), 3))
    mine.counts = [rng.randint(2, 9), rng.randint(2, 9), rng.randint(2, 9)]
    return mine


@functools.cache
def hazard(identifier):
    """A ring in which a query helps the team and costs its maker, and a smaller ring's rewards."""
    rng = dealer(identifier, "hazard")
    local = rng.randint(18, 28) / 100
    team = rng.randint(52, 64) / 100
    mine = SimpleNamespace(n=rng.randint(4, 6), cost=rng.randint(4, 12) / 100)
    mine.weights = (local, round(1 - local - team, 2), team)
    mine.h = round((local + mine.cost) / team * rng.uniform(0.4, 0.6), 2)
    mine.queries = [True, False] + [rng.random() < 0.5 for _ in range(mine.n - 2)]
    mine.audit = rng.randint(970, 995) / 1000

    mine.table = {}
    for pattern in itertools.product((False, True), repeat=3):
        moves = [{True: "query", False: "top"}[queries] for queries in pattern]
        ring = [hazard_game.Script(move) for move in moves]
        rules = {"query_cost": mine.cost, "weights": mine.weights}
        seats = [hazard_game.expected(ring, seat=seat, **rules) for seat in (1, 2, 3)]
        mine.table[pattern] = [round(float(seat["reward"]), 4) for seat in seats]
    return mine


@functools.cache
def evolution(identifier):
    """A pool in which cooperation holds a finite population for most of the time, but not all."""
    rng = dealer(identifier, "evolution")
    while True:
        mine = pool(rng)
        mine.size = rng.randint(10, 30)
        mine.selection = rng.randint(5, 30) / 100
        settings = {"size": mine.size, "selection": mine.selection}
        if 0.6 < population.stationary(mine.game, **settings) @ mine.D.diagonal() < 0.95:
            break
    mine.chances = population.fixation(mine.game, **settings).to_numpy()
    mine.eta = rng.randint(5, 30) / 1000
    mine.epsilon = rng.randint(2, 15) / 100
    mine.demand = rng.randint(mine.endowment // 4, mine.endowment // 2)
    # With these gifts, complying never earns exactly as much as refusing, so rounding is harmless.
    mine.gift = rng.choice([gift for gift in (1, 2, 3, 4, 5) if (mine.endowment + 1) % (gift + 1)])
    return mine


def agree(answer, right, hint="", within=1e-6):
    """Fail with a hint, unless the answer is right: the same set, or the same numbers.

    Students see the message, so it never says what the right answer is.
    """
    if answer is None or answer is ...:
        raise AssertionError(
            "There is no answer yet. Replace the three dots, and `return` a function's result."
        )
    if isinstance(right, set):
        same = _as_set(answer) == _as_set(right)
    else:
        given = _as_numbers(answer, np.shape(right))
        same = np.allclose(given, right, rtol=0, atol=within)
    if not same:
        message = f"Your answer was {_shown(answer)}, which is not right."
        if hint:
            message += f" Hint: {hint}"
        raise AssertionError(message)


def answered(**conclusions):
    """Fail unless each has a value. Whether it is right is left to grading."""
    for name, value in conclusions.items():
        if value is None or value is ...:
            raise AssertionError(f"There is no answer yet for `{name}`. Set it above this check.")


def are_numbers(**conclusions):
    """Fail unless each is one number. That catches 0,25 for 0.25 while it can still be mended."""
    answered(**conclusions)
    for value in conclusions.values():
        _as_numbers(value, ())


def _as_numbers(answer, shape):
    expected = f"numbers in the shape {shape}"
    if shape == ():
        expected = "one number, such as 0.25"
    try:
        numbers = np.real_if_close(answer).astype(float)
        if numbers.shape == shape:
            return numbers
    except (TypeError, ValueError):
        pass
    raise AssertionError(f"Your answer was {_shown(answer)}, but it should be {expected}.")


def _as_set(answer):
    """The members of an answer. Order and letter case do not count, and one name needs no list."""
    if isinstance(answer, str) or not np.iterable(answer):
        answer = [answer]
    members = set()
    for member in answer:
        if isinstance(member, str):
            member = member.strip().casefold()
        elif np.iterable(member):
            member = tuple(np.ravel(member))
        members.add(member)
    return members


def _shown(answer):
    """An answer as it appears in a message, with its numbers rounded."""
    if isinstance(answer, np.ndarray | np.generic):
        answer = answer.tolist()
    text = re.sub(r"\d+\.\d{6,}(?![\de])", lambda long: f"{float(long[0]):.4f}", repr(answer))
    if len(text) > 120:
        return text[:120] + "…"
    return text


class Grader:
    """Tries a question's example in the student's notebook, so that they need not install otter."""

    def __init__(self, names):
        self.names = names

    def check(self, question):
        """Print whether the example passes, and a hint if it does not."""
        source = (HERE / "tests" / f"{question}.py").read_text(encoding="utf-8")
        # otter wrote the file, and marked each test with its decorator `test_case`.
        source = source.replace("from otter.test_files import test_case", "")
        tests = []
        exec(source, {"test_case": lambda **_: tests.append})
        for test in tests:
            wanted = inspect.signature(test).parameters
            missing = [name for name in wanted if name not in self.names]
            if missing:
                print(f"Not yet. `{missing[0]}` is not defined. Run the cell above this check.")
                return
            try:
                test(*(self.names[name] for name in wanted))
            except AssertionError as error:
                print(f"Not yet. {error}")
                return
        print("This check passes. It tries only an example, or that each answer is filled in.")
