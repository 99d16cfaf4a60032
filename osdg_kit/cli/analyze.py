"""`osdg analyze`: a tournament's results, printed, as a page, and as tables and charts."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from osdg_kit.dictator import Tournament

_WIDTH = 100


def register(commands: Any) -> None:
    """Add the subcommand."""
    parser = commands.add_parser(
        "analyze",
        help="print a tournament's leaderboard, dominance and equilibria",
        description="Print the results of a dictator tournament, and write them as a page, "
        "tables or charts. It needs no key and calls no model.",
    )
    parser.add_argument(
        "run",
        nargs="?",
        metavar="RUN",
        help="a run folder, a table of verdicts, or a published oracle (default: the paper's)",
    )
    parser.add_argument(
        "--version", type=int, metavar="N", help="an earlier result of the run, counted from 1"
    )
    parser.add_argument("--beta", type=float, default=20, help="authors' precision (default: 20)")
    parser.add_argument("--endowment", type=float, default=60, help="what is split (default: 60)")
    parser.add_argument("--sigma", type=float, help="a share's worth, as a part of taking's")
    parser.add_argument(
        "--leave-out", action="append", default=[], metavar="NAME", help="may be given repeatedly"
    )
    files = parser.add_argument_group("files to write")
    files.add_argument("--html", metavar="FILE", help="one page that opens with no network")
    files.add_argument("--title", help="the page's heading")
    files.add_argument(
        "--split",
        action=argparse.BooleanOptionalAction,
        help="keep the reasons in a folder beside the page (default: above 100 strategies)",
    )
    files.add_argument(
        "--tables", metavar="PATH", help="an .xlsx or .tex file, or a folder for CSVs"
    )
    files.add_argument("--charts", metavar="FOLDER", help="each chart as SVG and as PNG")
    files.add_argument(
        "--no-pseudonyms",
        action="store_const",
        const=False,
        dest="pseudonyms",
        help="write an earlier version with its real names, though the run now has pseudonyms",
    )
    parser.set_defaults(handler=_analyze)


def _analyze(args: argparse.Namespace) -> int:
    from osdg_kit import population
    from osdg_kit.dictator.game.results import standings

    _spare_the_source(args)
    tournament = _open(args)
    payoffs = {"endowment": args.endowment, "sigma": args.sigma}
    game = tournament.game(**payoffs)
    found = population.equilibria(game, beta=args.beta)
    board = standings(tournament, game)
    print(tournament)
    print("\nLeaderboard", *_leaderboard(board), sep="\n")
    print("\nDominance", *_dominance(board), sep="\n")
    print("\nLogit equilibria", found, sep="\n")
    if not (args.html or args.tables or args.charts):
        return 0

    from osdg_kit import views

    print()
    settings = payoffs | {"beta": args.beta}
    if args.tables:
        print("Wrote", *views.save_tables(tournament, args.tables, **settings), sep="\n  ")
    if args.charts:
        print("Wrote", *views.save_charts(tournament, args.charts, **settings), sep="\n  ")
    if args.html:
        from osdg_kit.views.classroom.page import side_folder

        page = views.save_page(
            tournament, args.html, title=args.title, split=args.split, **settings
        )
        print("Wrote", page)
        folder = side_folder(page)
        if folder.is_dir():
            print(f"Keep {folder} beside it: the reasons are there.")
    return 0


def _spare_the_source(args: argparse.Namespace) -> None:
    """Refuse to write tables over the table of verdicts that is being analysed."""
    if not (args.run and args.tables):
        return
    source = Path(args.run).expanduser().resolve()
    target = Path(args.tables).expanduser().resolve()
    among_the_csvs = target == source.parent and source.suffix.lower() == ".csv"
    if source.is_file() and (target == source or among_the_csvs):
        raise ValueError(f"--tables {args.tables} could replace {args.run}. Name another place.")


def _open(args: argparse.Namespace) -> "Tournament":
    from osdg_kit import dictator
    from osdg_kit._core.checks import one_of

    tournament = dictator.load(args.run, version=args.version, pseudonyms=args.pseudonyms)
    unwanted = {one_of("strategy", name, tournament.names) for name in args.leave_out}
    if unwanted:
        tournament = tournament.subset(n for n in tournament.names if n not in unwanted)
    return tournament


def _leaderboard(board: "pd.DataFrame") -> list[str]:
    # Names come last, so that long ones, and wide scripts, leave the columns straight.
    return ["rank      score  given  received  strategy"] + [
        f"{row.rank:4}{row.score:11.4f}{row.given:7.4g}{row.received:10.4g}  {row.Index}"
        for row in board.itertuples()
    ]


def _dominance(board: "pd.DataFrame") -> list[str]:
    from osdg_kit.dictator.game.results import dominance_in_words

    lines = [f"Undominated: {'; '.join(board.index[~board['weakly']])}"]
    lines += [
        f"{name}: {dominance_in_words(row)}" for name, row in board.iterrows() if row["weakly"]
    ]
    return [textwrap.fill(line, _WIDTH, subsequent_indent="    ") for line in lines]
