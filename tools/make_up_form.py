"""Write data/made_up_games.csv, the form's export that notebook 22 opens by default.

python tools/make_up_form.py

Each "student" is a few random habits. None of it is evidence of how people play.
"""

import csv
from pathlib import Path
from random import Random

import numpy as np

from osdg_kit.classroom import codes, moral_hazard, repeated, votes

STUDENTS = 40
EXPORT = Path(__file__).parents[1] / "data" / "made_up_games.csv"


def new_code(rng: Random, game: str, seed: int, moves: str) -> str:
    ticket = codes.base_32(rng.getrandbits(32), codes.TICKET_LENGTH)
    return str(codes.Code(game, seed, ticket, moves))


def answer_to(rng: Random, last_move: str, kindness: float) -> str:
    """A made-up student mostly answers C with C, and sometimes tries C after a D."""
    chance = {"C": 0.55 + 0.45 * kindness, "D": 0.35 * kindness}[last_move]
    return rng.choices("CD", [chance, 1 - chance])[0]


def repeated_game(rng: Random, kindness: float) -> str:
    seed = rng.randrange(codes.SEEDS)
    letters = ""
    for opponent in repeated.opponents(seed):
        moves = answer_to(rng, "C", kindness)
        while len(moves) < repeated.ROUNDS:
            # The rounds that are still to come make no difference to the replies so far.
            ((replies, _),) = repeated.play(seed, [(opponent, moves.ljust(repeated.ROUNDS, "C"))])
            moves += answer_to(rng, replies[len(moves) - 1], kindness)
        letters += moves
    bits = letters.replace("C", "0").replace("D", "1")
    return new_code(rng, codes.REPEATED, seed, codes.base_32(int(bits, 2), len(bits) // 5))


def hazard_game(rng: Random, kindness: float) -> str:
    seed = rng.randrange(codes.SEEDS)
    moves = ""
    for episode in range(1, moral_hazard.EPISODES + 1):
        case = moral_hazard.deal(seed, np.array([episode])).of(0)
        opening = case.answer[0]
        if rng.random() < kindness * (1.1 - 0.06 * episode):
            querying = [moral_hazard.QUERY_AND_WARN, moral_hazard.QUERY_IN_SILENCE]
            opening = rng.choices(querying, [9, 1])[0]
        choice = rng.choices([case.best[0], case.unsafe[0]], [19, 1])[0]
        moves += codes.ALPHABET[4 * opening + choice]
    return new_code(rng, codes.HAZARD, seed, moves)


def response(rng: Random) -> dict[str, str]:
    kindness = rng.betavariate(2, 1)
    on_paper = "".join(answer_to(rng, "C", kindness - 0.08 * k) for k in range(10))
    liking = dict.fromkeys(votes.nine_strategies(), 2) | {"Mirror": 6, "Selfish": 0.5}
    return {
        "Name": "made up",
        "Your code from the repeated game": repeated_game(rng, kindness),
        "Your code from the moral hazard game": hazard_game(rng, kindness),
        "Your ten moves on paper": on_paper,
        "What decides how a model plays?": rng.choices(["The model", "The prompt"], [3, 2])[0],
        "Which strategy do you choose?": rng.choices(list(liking), list(liking.values()))[0],
    }


if __name__ == "__main__":
    rng = Random(0)
    rows = [response(rng) for _ in range(STUDENTS)]
    # One code is cut short and one is a neighbour's, to show how problems are listed.
    question = "Your code from the repeated game"
    rows[11][question] = rows[11][question][:-4]
    rows[27][question] = rows[26][question]
    with EXPORT.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
