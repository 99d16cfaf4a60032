"""`osdg ruling`: a teacher's verdict on one cell of a run."""

import argparse
from typing import Any

from osdg_kit.cli.collect import report


def register(commands: Any) -> None:
    """Add the subcommand."""
    parser = commands.add_parser(
        "ruling",
        help="give your own verdict on one cell of a run",
        description="Rule on one cell of a dictator game's run. The verdict is marked as the "
        "teacher's, and stands until one of the two entries is edited.",
    )
    parser.add_argument("run", metavar="RUN", help="the run folder")
    parser.add_argument("dictator", metavar="DICTATOR", help="the entry that decides")
    parser.add_argument("recipient", metavar="RECIPIENT", help="the entry that it decides about")
    parser.add_argument("decision", type=str.upper, choices=("SHARE", "TAKE", "WITHDRAW"))
    parser.add_argument("--reason", default="", help="shown with the verdict")
    parser.add_argument(
        "--all-missing",
        action="store_true",
        help="rule instead on every cell in DICTATOR's row and RECIPIENT's column that the oracle "
        "could not settle",
    )
    parser.set_defaults(handler=_ruling)


def _ruling(args: argparse.Namespace) -> int:
    from osdg_kit.dictator import give_ruling

    decision = None if args.decision == "WITHDRAW" else args.decision
    cell = args.dictator, args.recipient
    ruled = give_ruling(args.run, *cell, decision, reason=args.reason, all_missing=args.all_missing)
    report(ruled, args.run)
    return 0
