"""`osdg analyze`: a tournament's results, printed, as a page, and as tables and charts."""

import argparse
import textwrap
from pathlib import Path

import pandas as pd

from osdg_kit import dictator, population
from osdg_kit._core.checks import one_of
from osdg_kit.dictator.game.results import dominance_in_words, standings

_WIDTH = 100


def define(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_analyze)
    parser.description = (
        "Print the results of a dictator tournament, and write them as a page, tables or charts. "
        "It needs no key and calls no model."
    )
    add = parser.add_argument
    add(
        "run",
        nargs="?",
        metavar="RUN",
        help="a run folder, a table of verdicts, or a published oracle (default: the paper's)",
    )
    add("--version", type=int, metavar="N", help="an earlier result of the run, counted from 1")
    add("--beta", type=float, default=20, help="authors' precision (default: 20)")
    add("--endowment", type=float, default=60, help="what is split (default: 60)")
    add("--sigma", type=float, help="a share's worth, as a part of taking's")
    add("--leave-out", action="append", default=[], metavar="NAME", help="may be repeated")
    add = parser.add_argument_group("files to write").add_argument
    add("--html", metavar="FILE", help="one page that opens with no network")
    add("--title", help="the page's heading")
    add(
        "--split",
        action=argparse.BooleanOptionalAction,
        help="keep the reasons in a folder beside the page (default: above 100 strategies)",
    )
    add("--tables", metavar="PATH", help="an .xlsx or .tex file, or a folder for CSVs")
    add("--charts", metavar="FOLDER", help="each chart as SVG and as PNG")
    add(
        "--no-pseudonyms",
        action="store_const",
        const=False,
        dest="pseudonyms",
        help="write an earlier version with its real names, though the run now has pseudonyms",
    )


def _analyze(args: argparse.Namespace) -> None:
    _spare_the_source(args)
    tournament = dictator.load(args.run, version=args.version, pseudonyms=args.pseudonyms)
    unwanted = {one_of("strategy", name, tournament.names) for name in args.leave_out}
    if unwanted:
        tournament = tournament.subset(name for name in tournament.names if name not in unwanted)
    game = tournament.game(endowment=args.endowment, sigma=args.sigma)
    found = population.equilibria(game, beta=args.beta)
    print(tournament)
    _print_standings(standings(tournament, game))
    print("\nLogit equilibria", found, sep="\n")
    if args.html or args.tables or args.charts:
        print()
        _write_files(args, tournament)


def _print_standings(board: pd.DataFrame) -> None:
    # Names come last, so that long ones, and wide scripts, leave the columns straight.
    print("\nLeaderboard\nrank      score  given  received  strategy")
    for row in board.itertuples():
        print(f"{row.rank:4}{row.score:11.4f}{row.given:7.4g}{row.received:10.4g}  {row.Index}")
    print("\nDominance")
    lines = [f"Undominated: {'; '.join(board.index[~board['weakly']])}"]
    for name, row in board[board["weakly"]].iterrows():
        lines.append(f"{name}: {dominance_in_words(row)}")
    for line in lines:
        print(textwrap.fill(line, _WIDTH, subsequent_indent="    "))


def _write_files(args: argparse.Namespace, tournament: dictator.Tournament) -> None:
    from osdg_kit import views  # slow to import
    from osdg_kit.views.classroom.exports import side_folder

    settings = {"endowment": args.endowment, "sigma": args.sigma, "beta": args.beta}
    if args.tables:
        print("Wrote", *views.save_tables(tournament, args.tables, **settings), sep="\n  ")
    if args.charts:
        print("Wrote", *views.save_charts(tournament, args.charts, **settings), sep="\n  ")
    if args.html:
        page = views.save_page(
            tournament, args.html, title=args.title, split=args.split, **settings
        )
        print("Wrote", page)
        if side_folder(page).is_dir():
            print(f"Keep {side_folder(page)} beside it: the reasons are there.")


def _spare_the_source(args: argparse.Namespace) -> None:
    """Refuse to write tables over the table of verdicts that is being analysed."""
    if not (args.run and args.tables):
        return
    source = Path(args.run).expanduser().resolve()
    target = Path(args.tables).expanduser().resolve()
    among_the_csvs = target == source.parent and source.suffix.lower() == ".csv"
    if source.is_file() and (target == source or among_the_csvs):
        raise ValueError(f"--tables {args.tables} could replace {args.run}. Name another place.")
