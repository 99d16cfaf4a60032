"""A script for the test endpoint that reads the dictator game's prompt. It is no model."""

import re

from osdg_kit.dictator import Strategy

POOL = [
    Strategy("Giver", "Always share."),
    Strategy("Keeper", "Always take."),
    Strategy("Picky", "Share only with a recipient whose document says 'share'."),
]
DECISIONS = [[1, 1, 1], [0, 0, 0], [1, 0, 1]]


def documents(request):
    """The dictator's and the recipient's documents, as the prompt quotes them."""
    prompt = request.messages[0]["content"]
    mark = re.search(r"<dictator-(\w+)>", prompt)[1]
    return tuple(
        re.search(rf"<{role}-{mark}>\n(.*?)\n</{role}-{mark}>", prompt, re.S)[1]
        for role in ("dictator", "recipient")
    )


def judge(request):
    """Take if told always to, share if told always to, and else share with a mention of it."""
    dictator, recipient = (text.lower() for text in documents(request))
    shares = "always share" in dictator or ("always take" not in dictator and "share" in recipient)
    decision = "SHARE" if shares else "TAKE"
    return f'Scripted reply {request.number}.\n{{"decision": "{decision}"}}'


def numbered_pool(size):
    return [
        Strategy(f"Entry {n}", f"Always {('share', 'take')[n % 2]}. ({n})") for n in range(size)
    ]
