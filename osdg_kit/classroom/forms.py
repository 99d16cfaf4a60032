"""Read a form's export: the codes of the phone games, moves from paper, and votes."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from osdg_kit._core.display import Displayed
from osdg_kit._core.resources import shipped
from osdg_kit._core.tables import Source, read_table
from osdg_kit._core.text import loose_key, plural
from osdg_kit.classroom import moral_hazard, repeated, votes
from osdg_kit.classroom.codes import HAZARD, REPEATED, Code, find_codes

# `osdg present` and `osdg site` set this variable, to the export that was asked for on the command
# line or to nothing. So a path that was left in a notebook never reaches an audience.
FORM_TO_SHOW = "OSDG_FORM"

_GAMES = {REPEATED: "repeated game", HAZARD: "moral hazard game"}
# Fewer letters than this could be the answer to a multiple choice.
_MIN_PAPER_MOVES = 3

_Problems = list[tuple[int, str]]


@dataclass(frozen=True, eq=False, repr=False)
class Form(Displayed):
    """What a class sent in, without the columns that look like names or free text.

    `row` is a row of the spreadsheet. `student` numbers one game's codes from 1, since two students
    may have shared a row.

    Attributes
    ----------
    matches : DataFrame
        The repeated game, with a row for each match: `student`, `row`, `match` (1 to 3),
        `opponent`, the student's `moves` and the opponent's `replies` as letters, `cooperation`
        and `points`.
    episodes : DataFrame
        The moral hazard game, with a row for each episode: `student`, `row`, `episode`, whether the
        student `queried` and then `warned`, whether the partner `used` that warning, whether the
        student `heeded` the partner's, `team_success`, `reward` and `partner_reward`.
    paper : DataFrame
        Moves that were typed as letters: `row`, `question` and `moves`.
    votes : dict of str to Series
        For each question that is a vote, how many gave each answer.
    problems : Series
        By row, what could not be counted, and why.
    made_up : bool
        Whether this is the made-up class.
    notes : tuple of str
        What was read, in sentences.
    """

    matches: pd.DataFrame
    episodes: pd.DataFrame
    paper: pd.DataFrame
    votes: dict[str, pd.Series]
    problems: pd.Series
    made_up: bool
    notes: tuple[str, ...]

    @property
    def choices(self) -> dict[str, pd.Series]:
        """The votes in which each student chose one of the nine strategies, ready for `fit_beta`.

        A guess at which strategy wins is not a choice, and is left out.
        """
        chosen = {}
        for question, counts in self.votes.items():
            if votes.is_choice_of_strategy(question, counts):
                chosen[question] = counts.reindex(votes.nine_strategies(), fill_value=0)
        return chosen

    def _display(self) -> tuple[Sequence[str], pd.DataFrame]:
        return self.notes, self.problems.rename(lambda row: f"row {row}").to_frame("not counted")


def read_form(export: Source | None = None, *, show: Sequence[str] = ()) -> Form:
    """Read a form's responses, and replay each code in them.

    Under `osdg site` this always reads the made-up class. So it does under `osdg present`, unless
    that command was given an export with `--form`.

    Parameters
    ----------
    export : path, optional
        A CSV, a TSV or a workbook, with a row of headings. By default, a made-up class.
    show : list of str
        The headings of questions whose answers are to be counted exactly as they were given, even
        if they look like names or free text.

    Examples
    --------
    >>> form = read_form()
    >>> form.made_up, len(form.matches), len(form.problems)
    (True, 114, 2)
    """
    notes = []
    if FORM_TO_SHOW in os.environ:
        if export and not os.environ[FORM_TO_SHOW]:
            notes.append("Your export is not shown here. To present it, add --form and its path.")
        export = os.environ[FORM_TO_SHOW]
    if not export:
        notes.insert(0, "This class is made up. A program wrote its answers, and no student did.")
    table = _with_headings(read_table(export or shipped("data", "made_up_games.csv")))

    codes, problems, others = _read_codes(table)
    paper, faulty_moves, others = _read_paper(others)
    counted, vote_notes = _read_votes(others, votes.words_in_names(table), show)
    repeated_codes = [(row, code) for row, code in codes if code.game == REPEATED]
    hazard_codes = [(row, code) for row, code in codes if code.game == HAZARD]
    notes.append(
        f"The form has {plural(len(table), 'response')}, with "
        f"{plural(len(repeated_codes), 'code')} from the repeated game, "
        f"{len(hazard_codes):,} from the moral hazard game, "
        f"{plural(len(paper), 'list')} of moves from paper, and "
        f"{plural(len(counted), 'question')} to chart."
    )
    faults = pd.DataFrame(sorted(problems + faulty_moves), columns=["row", "problem"])
    return Form(
        matches=repeated.replay(repeated_codes),
        episodes=moral_hazard.replay(hazard_codes),
        paper=paper,
        votes=counted,
        problems=faults.set_index("row")["problem"],
        made_up=not export,
        notes=(*notes, *vote_notes),
    )


def _with_headings(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a different heading over each column, none of which is a student's answer."""
    headings = list(table.columns)
    code_or_address = re.compile(r"(PD|MH)\d[\w -]{15,}|\S+@\S+", re.IGNORECASE)
    if any(code_or_address.fullmatch(heading) for heading in headings):
        # The file has no headings, so what was taken for them is its first response.
        row = min(table.index, default=2) - 1
        first = pd.DataFrame([headings], index=[row], columns=table.columns)
        table = pd.concat([first, table])
        headings = [""] * len(headings)

    distinct: list[str] = []
    for place, heading in enumerate(headings, start=1):
        heading = " ".join(heading.split())
        if not heading or heading in distinct:
            heading = f"{heading} (column {place})".strip()
        distinct.append(heading)
    return table.set_axis(distinct, axis="columns")


def _answers(column: pd.Series) -> pd.Series:
    return column[column != ""]


def _read_codes(table: pd.DataFrame) -> tuple[list[tuple[int, Code]], _Problems, pd.DataFrame]:
    """Each code with its row, the problems, and the columns that are not for codes."""
    found = []
    problems = []
    code_columns = []
    for heading, column in table.items():
        cells = {row: find_codes(text) for row, text in _answers(column).items()}
        attempts = [row for row, (codes, damaged) in cells.items() if codes or damaged]
        # A code counts wherever it is. But one that strays into the comments does not make
        # everyone else's comment a damaged code.
        is_for_codes = len(attempts) > len(cells) / 2
        if is_for_codes:
            code_columns.append(heading)
        for row, (codes, damaged) in cells.items():
            found += [(row, code) for code in codes]
            if damaged or (is_for_codes and not codes):
                problems.append((row, f"The code under “{heading}” is damaged or incomplete."))

    first_rows: dict[Code, int] = {}
    for row, code in sorted(found):
        if code in first_rows:
            repeat = f"The {_GAMES[code.game]}'s code is already counted in row {first_rows[code]}."
            problems.append((row, repeat))
        else:
            first_rows[code] = row
    counted = [(row, code) for code, row in first_rows.items()]
    return counted, problems, table.drop(columns=code_columns)


def _read_paper(table: pd.DataFrame) -> tuple[pd.DataFrame, _Problems, pd.DataFrame]:
    """The moves that were typed as letters, the problems, and the other columns."""
    rows = []
    problems = []
    paper_columns = []
    for heading, column in table.items():
        typed = _answers(column).str.normalize("NFKC").str.upper()
        typed = typed.str.replace(r"[\W_]", "", regex=True)
        are_moves = typed.str.fullmatch("[CD]+").astype(bool)
        are_long = typed.str.len() >= _MIN_PAPER_MOVES
        if (are_moves & are_long).sum() > len(typed) / 2:
            paper_columns.append(heading)
            rows += [(row, heading, moves) for row, moves in typed[are_moves].items()]
            fault = f"The moves under “{heading}” should be only the letters C and D."
            problems += [(row, fault) for row in typed.index[~are_moves]]
    paper = pd.DataFrame(rows, columns=["row", "question", "moves"])
    return paper, problems, table.drop(columns=paper_columns)


def _read_votes(
    table: pd.DataFrame, names: set[str], show: Sequence[str]
) -> tuple[dict[str, pd.Series], list[str]]:
    """The votes by their questions, and sentences on what was left out."""
    if isinstance(show, str):
        show = [show]
    wanted = {loose_key(heading) for heading in show}
    counted = {}
    withheld = 0
    for heading, column in table.items():
        answers = _answers(column)
        if answers.empty:
            continue
        if loose_key(heading) in wanted:
            counts = answers.value_counts()
        else:
            counts = votes.count(heading, answers, names)
        if counts is None:
            withheld += 1
        else:
            counted[heading] = counts.rename("students").rename_axis("answer")

    notes = []
    if withheld:
        columns = plural(withheld, "column")
        notes.append(f"To keep names, times and free text private, it leaves out {columns}.")
    for heading in show:
        if loose_key(heading) not in map(loose_key, counted):
            notes.append(f"It has no answers to show under the heading {heading!r}.")
    return counted, notes
