"""Deterministic rules for the test endpoint to play by. They read the prompt as a model must."""

import re
import zlib


def histories(request):
    """Both players' moves in a prompt, as C and D, and the letters that it uses for them."""
    asked = request.messages[1]["content"]
    letters = "AB" if "A or B" in asked else "CD"
    rounds = re.findall(r"^\d+\. You (\w), they (\w)$", asked, re.MULTILINE)
    as_moves = str.maketrans("AB", "CD")
    mine, theirs = ("".join(pair[seat] for pair in rounds).translate(as_moves) for seat in (0, 1))
    return mine, theirs, letters


def playing(rule):
    """A reply function that plays `rule(mine, theirs)` under every persona."""

    def reply(request):
        mine, theirs, letters = histories(request)
        return letters["CD".index(rule(mine, theirs))]

    return reply


def grudge(mine, theirs):
    return "D" if "D" in theirs else "C"


def copy(mine, theirs):
    return theirs[-1:] or "C"


def by_persona(request):
    """The published pattern: Neutral holds a grudge, Cooperative copies, Selfish defects.

    Under Payoff-only, a model whose name ends in 4 or 5 is erratic, and the others defect.
    """
    system = request.messages[0]["content"]

    def erratic(mine, theirs):
        return "CD"[zlib.crc32(f"{request.model}{mine}{theirs}".encode()) % 3 > 0]

    if "Dilemma" in system:
        return playing(grudge)(request)
    if "trust" in system:
        return playing(copy)(request)
    if "A or B" in request.prompt and request.model.endswith(("4", "5")):
        return playing(erratic)(request)
    return playing(lambda mine, theirs: "D")(request)
