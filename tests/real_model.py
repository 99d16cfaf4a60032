"""Serve a small real model on this machine, and run the tests marked `real_model` against it.

    python -m tests.real_model

The first run installs the server in .venv-model and downloads the model from Hugging Face.
To test a server of your own instead, set OSDG_TEST_MODEL and OSDG_TEST_API_BASE and run
`pytest -m real_model`; add OSDG_TEST_SCHEMAS=1 if it honours JSON schemas, as llama.cpp does.
"""

import os
import socket
import subprocess
import sys
import time
import venv
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv-model"
BIN = HOME / ("Scripts" if os.name == "nt" else "bin")


def install():
    done = HOME / "installed"
    if not done.exists():
        venv.create(HOME, clear=True, symlinks=os.name != "nt", with_pip=True)
        packages = ["torch==2.13.0", "transformers[serving]", "pillow", "requests"]
        subprocess.run([BIN / "python", "-m", "pip", "install", "-q", *packages], check=True)
        done.touch()


def wait_until_listening(server, port, log):
    deadline = time.monotonic() + 1800  # the first start downloads the model
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(1)
    sys.exit(f"The model's server did not start. See {log}.")


def main():
    install()
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    serve = [BIN / "transformers", "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    serve += ["--device", "cpu", "--dtype", "float32"]
    where = {"OSDG_TEST_MODEL": MODEL, "OSDG_TEST_API_BASE": f"http://127.0.0.1:{port}/v1"}
    log = HOME / "server.log"
    with log.open("wb") as file, subprocess.Popen(serve, stdout=file, stderr=file) as server:
        try:
            wait_until_listening(server, port, log)
            tests = [sys.executable, "-m", "pytest", "-m", "real_model", *sys.argv[1:]]
            return subprocess.run(tests, cwd=ROOT, env=os.environ | where).returncode
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
