"""Count the answers to a form's ordinary questions, without showing a name or free text.

An export does not say which questions were multiple choice, or which answers are names. So we show
an answer only if several students gave it, and if it reads as ordinary words.
"""

import json
import math
import re
from collections.abc import Set
from functools import cache

import pandas as pd

from osdg_kit import dictator
from osdg_kit._core.resources import course
from osdg_kit._core.text import name_key
from osdg_kit.ipd.players import CLASSICS
from osdg_kit.ipd.prompts import PERSONAS

OTHER = "other answers"
# A question is a vote if this fraction of its answers can be shown.
_MIN_SHOWN = 2 / 3
# An answer that fewer gave may have been typed under "Other".
_MIN_VOTERS = 3
# If more than this fraction of a column's numbers are different, they may identify the students.
_MAX_DISTINCT = 1 / 2
_MAX_BARS = 12

# These are shown however few gave them, like the names of strategies and personas.
_PLAIN_ANSWERS = (
    "A, B, C, D, E, F, Yes, No, True, False, Both, Neither, Nobody, Always, Sometimes, Never, "
    "More, Less, Higher, Lower, Same, Strongly agree, Agree, Disagree, Strongly disagree, "
    "Share, Take, Cooperate, Defect, Work, Query, Stag, Hare, Random, Nash equilibrium, "
    "Prisoner's Dilemma, I don't know, Not sure, Maybe"
)
# Headings of what the forms tool adds, of students' numbers, and of free text.
_NO_VOTE = re.compile(
    r"^(timestamp|(\w+ ){1,2}time|(total )?(points|score))$|^points |\b(id|phone|e ?mail|age)\b"
    r"|\b(student|candidate|matriculation|roll|seat|exam) (number|no)\b"
    r"|\b(comments?|feedback|explain|describe|anything|own words)\b"
)
_OWN_NAME = re.compile(r"name\b|\b(nom|prénom|nombre|nome|naam|e ?mail)\b")
_ASKS_FOR_A_NUMBER = re.compile(r"\b(how|guess|pick|choose|fraction|percent\w*|chance|place)\b")
_NUMBER = re.compile(r"(-?\d{1,3}(?:[.,]\d\d?)?) ?(?:%|st|nd|rd|th)?")
_WORD = re.compile(r"[^\W\d_]+")
# An e-mail address, a date, a long number, or a username such as ab12.
_IDENTIFIER = re.compile(r"@|\d[-/.]\d+[-/.]\d|\d{4}|[^\W\d]\d")
_CHOOSING = re.compile(r"\byou (\w+ )?(choose|pick|submit|enter|play)\b|\byour (choice|strategy)\b")
_PREDICTING = re.compile(r"\b(guess|think|predict|expect)\b")


@cache
def nine_strategies() -> list[str]:
    """The names in the paper's pool."""
    return list(dictator.load().game().payoffs.index)


def words_in_names(table: pd.DataFrame) -> set[str]:
    """Every word in the form's columns of names and e-mail addresses."""
    words = set()
    for heading, column in table.items():
        if _OWN_NAME.search(_key(heading)):
            words.update(_words(" ".join(column)))
    return words


def count(heading: str, answers: pd.Series, names: Set[str]) -> pd.Series | None:
    """How many gave each answer, or None if the question is not a vote that is safe to show."""
    if _NO_VOTE.search(_key(heading)) or heading.endswith("[Score]"):
        return None
    # A heading can name a student too, as in "Rate this entry [Priya]".
    if _has_a_name(heading, names):
        return None
    counts = _count_numbers(heading, answers)
    if counts.sum() < _MIN_SHOWN * len(answers):
        counts = _count_words(heading, answers, names)
    if counts.sum() < _MIN_SHOWN * len(answers):
        return None
    if counts.sum() < len(answers):
        counts[OTHER] = len(answers) - counts.sum()
    return counts


def is_choice_of_strategy(heading: str, counts: pd.Series) -> bool:
    """Whether students chose one of the nine for themselves, and did not guess at a result."""
    if not set(counts.index) <= {*nine_strategies(), OTHER}:
        return False
    return bool(_CHOOSING.search(_key(heading))) and not _PREDICTING.search(_key(heading))


def _key(text: object) -> str:
    return name_key(text, loose=True)


def _answer_key(answer: object) -> str:
    """What two ways of typing one answer have in common. "A+" and "A-" are not "A"."""
    text = name_key(answer).replace("’", "'").rstrip(".!")
    return re.sub(r"(?<=\w)-(?=\w)", " ", text)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_key(text)))


def _known_answers() -> list[str]:
    return [*nine_strategies(), *CLASSICS, *PERSONAS, *_PLAIN_ANSWERS.split(", ")]


@cache
def _ordinary_words() -> set[str]:
    """A dictionary with no names in it: the words that the lectures write without a capital."""
    words = _words(" ".join(_known_answers()))
    for path in course():
        for cell in json.loads(path.read_bytes())["cells"]:
            if cell["cell_type"] == "markdown":
                words.update(re.findall(r" ([a-z]+)(?=[ ,.])", "".join(cell["source"])))
    return words


def _count_numbers(heading: str, answers: pd.Series) -> pd.Series:
    """The answers that are small numbers, in order. Many different ones are put into ranges."""
    found = [_NUMBER.fullmatch(answer) for answer in answers]
    numbers = pd.Series([float(match[1].replace(",", ".")) for match in found if match])
    may_identify = numbers.nunique() > _MAX_DISTINCT * len(numbers)
    if may_identify and not _ASKS_FOR_A_NUMBER.search(_key(heading)):
        return pd.Series(dtype=int)
    if numbers.nunique() <= _MAX_BARS:
        return numbers.value_counts().sort_index().rename(lambda number: f"{number:g}")
    spread = numbers.max() - numbers.min()
    widths = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200)
    width = next(width for width in widths if spread / width < _MAX_BARS)
    # Rounded first, since 0.3 / 0.1 is a little under 3.
    ranges = (numbers / width).round(9).map(math.floor)
    counts = ranges.value_counts().reindex(range(ranges.min(), ranges.max() + 1), fill_value=0)
    return counts.rename(lambda k: f"{k * width:g} to under {(k + 1) * width:g}")


def _count_words(heading: str, answers: pd.Series, names: Set[str]) -> pd.Series:
    """The answers that are safe to show, the commonest first."""
    spellings = {_answer_key(answer): answer for answer in _known_answers()}
    counts = answers.map(lambda answer: spellings.get(_answer_key(answer), answer)).value_counts()
    shown = []
    for answer, voters in counts.items():
        if _answer_key(answer) in spellings:
            shown.append(answer)
        elif voters >= _MIN_VOTERS:
            if _OWN_NAME.search(_key(heading)) or _may_be_personal(str(answer), names):
                # A chart that lacked one of its main options would mislead, so we show none.
                return pd.Series(dtype=int)
            shown.append(answer)
    return counts[sorted(shown, key=lambda answer: (-counts[answer], answer))]


def _has_a_name(text: str, names: Set[str]) -> bool:
    """Whether a text has a word from a student's name. The word "will" is not enough."""
    words = {word for word in _words(text) if len(word) > 1}
    return bool((words & names) - _ordinary_words())


def _may_be_personal(answer: str, names: Set[str]) -> bool:
    """Whether an option could be a person, as in a vote for the best player in the class."""
    if _IDENTIFIER.search(answer) or _has_a_name(answer, names):
        return True
    words = _WORD.findall(answer)
    if words and _words(answer) <= names:
        return True
    # The form may not have asked for names. One would come first, or else have a capital.
    suspects = words[:1] + [word for word in words if not word.islower()]
    return not _words(" ".join(suspects)) <= _ordinary_words()
