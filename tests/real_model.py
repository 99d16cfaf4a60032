"""Serve a small real model on this machine, and run the tests marked `real_model` against it.

    python -m tests.real_model

The first run installs the server in .venv-model and downloads the model from Hugging Face.
To test a server of your own instead, set OSDG_TEST_MODEL and OSDG_TEST_API_BASE and run
`pytest -m real_model`; add OSDG_TEST_SCHEMAS=1 if it honours JSON schemas, as llama.cpp does.
"""

import os
import subprocess
import sys

from tools.local_model import ROOT, served

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main():
    with served(MODEL, "float32") as address:
        where = {"OSDG_TEST_MODEL": MODEL, "OSDG_TEST_API_BASE": address}
        tests = [sys.executable, "-m", "pytest", "-m", "real_model", *sys.argv[1:]]
        return subprocess.run(tests, cwd=ROOT, env=os.environ | where).returncode


if __name__ == "__main__":
    sys.exit(main())
