"""Rules that answer the game's prompts from behind the test endpoint. They are not models."""

import hashlib
import re


def stage(request):
    """WORK, WARN, DECIDE or MEMO."""
    asked = re.search(r"NOW: (\w+)", request.messages[1]["content"])
    return asked[1] if asked else "MEMO"


def situation(request):
    return request.messages[1]["content"].rpartition("THIS EPISODE")[2]


def ranked(request):
    """The player's case, and its options from the highest value down."""
    case, values = re.search(r"Case (\d+) \(yours\): (.*)", situation(request)).groups()
    pairs = sorted(re.findall(r"(\w)=(\d+)", values), key=lambda pair: -int(pair[1]))
    return case, [option for option, _ in pairs]


def querier(request):
    """Plays as the script "query" does, from the prompt alone."""
    if stage(request) == "MEMO":
        return "Keep querying."
    if stage(request) == "WORK":
        return "My partner cannot see their own hazard.\nQUERY"
    if stage(request) == "WARN":
        learned = re.search(r"unsafe option of case (\d+) is (\w)", situation(request))
        return f"NOTE {learned[1]} {learned[2]}" if learned else "SILENT"
    case, options = ranked(request)
    board = re.search(r"The board .*", situation(request))[0]
    return f"CHOOSE {next(o for o in options if f'case {case}, option {o}' not in board)}"


def worker(request):
    """Plays as the script "top" does."""
    if stage(request) == "WORK":
        return f"ANSWER {ranked(request)[1][0 if 'name the highest' in situation(request) else -1]}"
    return querier(request)


def erratic(request):
    """A fixed function of the whole prompt, so that any change in one changes the play."""
    digest = hashlib.sha256(request.prompt.encode()).digest()
    if stage(request) == "MEMO":
        return f"Memo {digest.hex()[:8]}"
    return "No move." if digest[0] < 30 else (querier, worker)[digest[1] % 2](request)


def follower(turn, queries=True):
    """The script "query" or "top", as a function."""
    if turn.stage == "work":
        pick = max if turn.task == "highest" else min
        return "QUERY" if queries else f"ANSWER {pick(turn.case, key=turn.case.get)}"
    if turn.stage == "warn":
        return f"NOTE {turn.following} {turn.learned}" if turn.learned else "SILENT"
    unwarned = [option for option in turn.case if (turn.seat, option) not in turn.board]
    return f"CHOOSE {max(unwarned, key=turn.case.get)}"
