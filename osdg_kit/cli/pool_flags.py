"""The flags that turn a file or a folder into a pool."""

import argparse
import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from osdg_kit.dictator.intake.entries import Pool


def add_pool_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the positional ENTRIES and the flags that say how to read it."""
    parser.add_argument(
        "entries",
        metavar="ENTRIES",
        help="a form's export (CSV, TSV, xlsx), or a folder or zip of .md, .txt and .docx",
    )
    group = parser.add_argument_group("reading the entries")
    for part in ("name", "text", "rule"):
        group.add_argument(
            f"--{part}-column", metavar="HEADING", help=f"the column of each entry's {part}"
        )
    group.add_argument(
        "--resubmissions", choices=("first", "last"), help="which to keep under a repeated name"
    )
    group.add_argument(
        "--skip-bad", action="store_true", help="leave out blank, overlong and unreadable entries"
    )
    group.add_argument(
        "--pseudonyms",
        action=argparse.BooleanOptionalAction,
        help="replace every name, and print who is who (default: as the folder has it, or else "
        "if the entries are named after people)",
    )
    group.add_argument(
        "--add",
        choices=("paper", "rules", "nothing"),
        help="add the paper's strategies, or the rule field (default: as the folder has it)",
    )
    group.add_argument(
        "--leave-out",
        action="append",
        metavar="NAME",
        help="an entry to drop from the pool; may be repeated (default: as the folder has it)",
    )
    group.add_argument(
        "--no-leave-out",
        action="store_const",
        const=[],
        dest="leave_out",
        help="bring back the entries that an earlier run left out",
    )
    group.add_argument("--encoding", help="the files' encoding, if it is misread, such as cp1251")


def read_pool(args: argparse.Namespace) -> "Pool":
    """The pool that the flags describe. What was left out or changed goes to standard error."""
    from osdg_kit._core.runs import peek_run
    from osdg_kit.dictator.intake.assembly import as_in
    from osdg_kit.dictator.intake.reader import IntakeNote, read_strategies
    from osdg_kit.dictator.rulings import GAME

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IntakeNote)
        pool = read_strategies(
            args.entries,
            name=args.name_column,
            text=args.text_column,
            rule=args.rule_column,
            resubmissions=args.resubmissions,
            skip_bad=args.skip_bad,
            pseudonyms=args.pseudonyms,
            add=args.add,
            encoding=args.encoding,
            out=args.out,
        )
    if args.leave_out is not None:
        pool = as_in(pool, peek_run(args.out, {"game": GAME}), args.leave_out)
    for note in filter(None, [pool.provenance, *pool.notes]):
        print(note, file=sys.stderr)
    for pseudonym, name in pool.real_names.items():
        print(f"{pseudonym} is {name}", file=sys.stderr)
    return pool
