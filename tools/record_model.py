"""Record data/recorded/ again, from a small real model served on this machine.

    python -m tools.record_model [NAME ...]

The replies gather in runs/recording, where an interrupted recording goes on. Each shipped folder
is replaced only when its new one is finished.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat

from osdg_kit import ipd, llm
from tools.local_model import ROOT, served

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
NAMES = ("probe-own-payoffs", "probe-default", "ultimatum")


def record(name: str, model: llm.Model, out: Path) -> None:
    if name.startswith("probe-"):
        print(ipd.probe(ipd.llm_players([model], prompt=name.removeprefix("probe-")), out=out))
        return
    # The game is written in the notebook, and nowhere else.
    names: dict[str, Any] = {}
    for cell in nbformat.read(ROOT / "notebooks" / "15_your_own_study.ipynb", 4).cells:
        if "recorded" in cell.metadata.get("tags", ()):
            exec(cell.source, names)
    for answers in names["interview"](replace(model, temperature=0, max_tokens=48), out=out):
        print(answers["status"].value_counts())


def main(wanted: list[str]) -> None:
    with served(MODEL, "bfloat16") as address:
        # Sixteen tokens are enough to show how a reply that is no answer begins.
        model = llm.Model(
            f"openai/{MODEL}", api_base=address, concurrency=1, max_tokens=16, price=(0, 0)
        )
        for name in wanted:
            draft, final = ROOT / "runs" / "recording" / name, ROOT / "data" / "recorded" / name
            record(name, model, draft)
            (draft / ".lock").unlink(missing_ok=True)
            shutil.rmtree(final, ignore_errors=True)
            shutil.move(draft, final)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"Choose from {', '.join(NAMES)}, not {', '.join(unknown)}.")
    main(sys.argv[1:] or list(NAMES))
