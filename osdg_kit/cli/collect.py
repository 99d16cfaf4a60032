"""`osdg collect` judges a pool of entries, and `osdg ruling` gives a teacher's own verdict."""

import argparse
import sys
import warnings

from osdg_kit import dictator
from osdg_kit._core.runs import peek_run
from osdg_kit.cli.model_flags import INCOMPLETE, add_model_flags, go_ahead, model_from, run_settings
from osdg_kit.dictator.class_entries.assembly import with_folder_settings
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.class_entries.reader import IntakeNote
from osdg_kit.dictator.game.tournament import GAME
from osdg_kit.dictator.game.verdicts import describe_gaps


def define_collect(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_collect)
    parser.description = (
        "Judge every ordered pair of a pool in the dictator game. Run it again to go on after an "
        "interruption, or to add a late entry: only what is missing is asked. A setting that you "
        "leave out comes from the folder, which keeps its earlier results."
    )
    add = parser.add_argument
    oracle = parser.add_mutually_exclusive_group(required=True)
    oracle.add_argument("--model", help="the oracle, such as openai/gpt-6-luna")
    oracle.add_argument("--rules", action="store_true", help="judge by each entry's rule: no model")
    add("--out", metavar="FOLDER", help="the run folder to make or go on with")
    add("--samples", type=int, metavar="N", help="verdicts per pair (1 in a new folder)")
    add(
        "--known",
        metavar="RUN",
        help="keep a tournament's verdicts between entries that are in it unchanged: a run "
        "folder, or a published oracle such as claude-opus-4-6",
    )
    add(
        "--no-known",
        action="store_const",
        const=False,
        dest="known",
        help="drop the verdicts that an earlier --known kept, and ask for them",
    )
    add(
        "--prefer",
        type=str.upper,
        choices=("SHARE", "TAKE"),
        help="with --rules, the verdict where both are consistent (SHARE in a new folder)",
    )
    add(
        "entries",
        metavar="ENTRIES",
        help="a form's export (CSV, TSV or a workbook), or a folder or zip of .md, .txt and .docx",
    )
    add = parser.add_argument_group("reading the entries").add_argument
    for part in ("name", "text", "rule"):
        add(f"--{part}-column", metavar="HEADING", help=f"the column of each entry's {part}")
    add("--resubmissions", choices=("first", "last"), help="which to keep under a repeated name")
    add("--skip-bad", action="store_true", help="leave out blank, overlong and unreadable entries")
    add(
        "--pseudonyms",
        action=argparse.BooleanOptionalAction,
        help="replace every name, and print who is who (default: as the folder has it, or else "
        "if the entries are named after people)",
    )
    add(
        "--add",
        choices=("paper", "rules", "nothing"),
        help="add the paper's strategies, or the rule pool (default: as the folder has it)",
    )
    add(
        "--leave-out",
        action="append",
        metavar="NAME",
        help="an entry to drop from the pool; may be repeated (default: as the folder has it)",
    )
    add(
        "--no-leave-out",
        action="store_const",
        const=[],
        dest="leave_out",
        help="bring back the entries that an earlier run left out",
    )
    add("--encoding", help="the files' encoding, if it is misread, such as cp1251")
    add_model_flags(parser, "dictator")


def _collect(args: argparse.Namespace) -> int:
    if args.out is None and not args.estimate:
        raise ValueError("Give --out FOLDER, the run folder that will keep the verdicts.")
    pool = _read_pool(args)
    if args.rules:
        if args.samples not in (None, 1) or args.known or args.prompt:
            raise ValueError("--samples, --known and --prompt are for a model, not for --rules.")
        if args.estimate:
            print(dictator.estimate(pool, None, prefer=args.prefer, out=args.out))
            return 0
        return _report(dictator.resolve(pool, prefer=args.prefer, out=args.out), args.out)
    model = model_from(args, args.model)
    settings = run_settings(args, "samples", "known", "prompt")
    if args.known:
        settings["known"] = dictator.load(args.known)
    if not go_ahead(args, dictator.estimate(pool, model, **settings)):
        return 0
    return _report(dictator.collect(pool, model, **settings), args.out)


def _read_pool(args: argparse.Namespace) -> Pool:
    """The pool that the flags describe. What was left out or changed goes to standard error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IntakeNote)
        pool = dictator.read_strategies(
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
        pool = with_folder_settings(pool, peek_run(args.out, {"game": GAME}), args.leave_out)
    for note in filter(None, [pool.provenance, *pool.notes]):
        print(note, file=sys.stderr)
    for pseudonym, name in pool.real_names.items():
        print(f"{pseudonym} is {name}", file=sys.stderr)
    return pool


def define_ruling(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_ruling)
    parser.description = (
        "Rule on one cell of a dictator game's run. The verdict is marked as the teacher's, and "
        "stands until one of the two entries is edited."
    )
    add = parser.add_argument
    add("run", metavar="RUN", help="the run folder")
    add("dictator", metavar="DICTATOR", help="the entry that decides")
    add("recipient", metavar="RECIPIENT", help="the entry that it decides about")
    add("decision", type=str.upper, choices=("SHARE", "TAKE", "WITHDRAW"))
    add("--reason", default="", help="shown with the verdict")
    add(
        "--all-missing",
        action="store_true",
        help="rule instead on every cell in DICTATOR's row and RECIPIENT's column that the oracle "
        "could not settle",
    )


def _ruling(args: argparse.Namespace) -> None:
    decision = None if args.decision == "WITHDRAW" else args.decision
    ruled = dictator.give_ruling(
        args.run,
        args.dictator,
        args.recipient,
        decision,
        reason=args.reason,
        all_missing=args.all_missing,
    )
    _report(ruled, args.run)


def _report(tournament: dictator.Tournament, out: str) -> int:
    """Print what a folder holds and what to do next, and return the exit code."""
    print(tournament)
    folder = f'"{out}"' if " " in out else out
    if tournament.complete:
        print(f"Saved in {out}. Next: osdg analyze {folder}, or osdg lab --run {folder}")
        return 0
    gaps = tournament.decisions.isna()
    if gaps.any(axis=None):
        print(f"Saved in {out}.", *describe_gaps(gaps, tournament.paradoxes))
        print(f"To rule: osdg ruling {folder} DICTATOR RECIPIENT SHARE|TAKE [--all-missing]")
    else:
        print(f"Saved in {out}, with some samples missing. Run osdg collect again to ask for them.")
    return INCOMPLETE
