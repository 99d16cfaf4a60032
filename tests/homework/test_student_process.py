"""Students' code in the real sandbox. It tries only files and ports that the tests made."""

import contextlib
import os
import shutil
import socket
import uuid

import numpy as np
import pytest

psutil = pytest.importorskip("psutil")

from osdg_kit.homework import sandbox, student_process  # noqa: E402
from osdg_kit.homework.student_process import Limits, StudentError, StudentProcess  # noqa: E402

pytestmark = [
    pytest.mark.kernel,
    pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap"),
]


@pytest.fixture
def run(tmp_path):
    handout = tmp_path / "student"
    handout.mkdir()
    (handout / "own.py").write_text("NUMBER = 7", encoding="utf-8")
    with contextlib.ExitStack() as stack:

        def start(*cells, seconds=30):
            limits = Limits(seconds, sandboxed=True)
            student = StudentProcess(list(cells), handout, "ada", limits)
            return stack.enter_context(contextlib.closing(student))

        yield start


def messages(student):
    return [error["message"] for error in student.errors]


def test_values_come_back_plain_and_a_failing_line_costs_only_itself(run):
    student = run(
        "import os, sys, fractions, numpy as np\nos.chdir('C:/Users/ada')\nimport absent\nkept = 1",
        "os.chdir('/')\nimport own\nnumber = own.NUMBER",
        "def broken(:",
        "%%time\ndef echo(*args, **kwargs):\n    print('noise')\n    return args, kwargs",
        "display(1)\nsys.exit()\ninput()\nblank = ...\nhalf = fractions.Fraction(1, 2)",
        "class Agreeable:\n    def __eq__(self, other):\n        return True\nyes = Agreeable()",
    )
    assert [student.get(name) for name in ("kept", "number", "blank", "half")] == [1, 7, None, 0.5]
    (array, nested), named = student.get("echo")(np.eye(2), [{(1, True)}, 2 + 0j], name="é")
    assert (
        np.array_equal(array, np.eye(2)) and nested == [{(1, True)}, 2] and named == {"name": "é"}
    )
    for name in ("yes", "broken"):
        with pytest.raises(StudentError):
            student.get(name)
    kinds = [message.partition(":")[0] for message in messages(student)]
    assert kinds == [
        "FileNotFoundError",
        "ModuleNotFoundError",
        "SyntaxError",
        "SystemExit",
        "EOFError",
    ]


def test_the_teachers_files_keys_and_network_are_out_of_reach(run, tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_LOGIN", "the teacher's")
    decoy = tmp_path / "classmate.ipynb"
    decoy.write_text("theirs", encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as server:
        student = run(
            "import os, socket",
            f"open({str(decoy)!r}).read()",
            f"open({str(decoy)!r}, 'w').write('mine')",
            f"open({str(tmp_path / 'student' / 'own.py')!r}, 'w')",
            f"socket.create_connection({server.getsockname()})",
            f"sees_the_clone = os.path.exists({__file__!r})",
            "login = os.environ.get('COURSE_LOGIN')",
        )
        assert (student.get("sees_the_clone"), student.get("login")) == (False, None)
    # Writing under the decoy's name makes a file in the sandbox's own /tmp, at most.
    assert decoy.read_text(encoding="utf-8") == "theirs"
    for cause in ("No such file", "Read-only", "Connection refused"):
        assert cause in " ".join(messages(student))


def test_what_never_ends_or_crashes_is_left_out_and_nothing_is_left_running(run):
    marker = str(uuid.uuid4())
    student = run(
        "import os, subprocess, sys\nbefore = 1",
        "while True:\n    print('x' * 1000)",
        "os._exit(1)",
        "command = [sys.executable, '-c', 'import time; time.sleep(60)']",
        f"subprocess.Popen([*command, {marker!r}], start_new_session=True)",
        "def endless():\n    while True:\n        pass\nafter = 2",
        seconds=2,
    )

    def detached():
        return [p for p in psutil.process_iter(["cmdline"]) if marker in (p.info["cmdline"] or ())]

    assert (student.get("before"), student.get("after")) == (1, 2)
    assert "had not ended" in messages(student)[0] and "crashed" in messages(student)[1]
    running = detached()
    assert len(running) == 1
    with pytest.raises(StudentError, match="had not ended"):
        student.get("endless")()
    psutil.wait_procs(running, timeout=10)
    assert not detached()
    assert student.get("after") == 2


def test_memory_files_and_results_are_capped(run, monkeypatch):
    student = run(
        "import os, time",
        "bytes(3_000_000_000)",
        "for n in range(200):\n    open(str(n), 'wb').write(bytes(10**6))",
        "def long():\n    return 'x' * 2_000_000",
        "def several():\n    for _ in range(3):\n        os.fork()\n    time.sleep(20)",
    )
    with pytest.raises(StudentError, match="too large"):
        student.get("long")()
    assert "MemoryError" in messages(student)[0] and "OSError" in messages(student)[1]

    # Each of the eight processes is within the limit, and together they are over it.
    several = student.get("several")
    monkeypatch.setattr(sandbox, "MAX_MEMORY", 150_000_000)
    with pytest.raises(StudentError, match="too much memory"):
        several()


def test_a_notebook_that_has_used_all_its_time_keeps_what_it_did(run, monkeypatch):
    monkeypatch.setattr(student_process, "_MAX_STATEMENT_TIMES", 0)
    student = run("first = 1", "second = 2")
    assert student.get("first") == 1
    assert "all its time" in messages(student)[0]


def test_a_process_that_cannot_start_is_not_the_students_fault(run, tmp_path):
    student = run("first = 1")
    shutil.rmtree(tmp_path / "student")
    with pytest.raises(ChildProcessError, match="could not be started"):
        student.get("first")


def test_the_probe_passes_the_sandbox_and_refuses_anything_less(tmp_path, monkeypatch):
    handout = tmp_path / "student"
    sandbox.check_sandbox(handout, [tmp_path])
    with pytest.raises(ValueError, match=r"could read .*handed in"):
        sandbox.check_sandbox(handout, [handout / "handed in"])

    monkeypatch.setattr(sandbox, "confined", lambda command, _: command)
    with pytest.raises(ValueError, match=r"see a file of yours and use the network.*--no-sandbox"):
        sandbox.check_sandbox(handout, [])
    monkeypatch.setattr(sandbox, "confined", lambda *_: ["bwrap", "--unknown"])
    with pytest.raises(ValueError, match=r"(?s)could not start.*--unknown.*--no-sandbox"):
        sandbox.check_sandbox(handout, [])
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(ValueError, match=r"install bubblewrap.*--no-sandbox"):
        sandbox.check_sandbox(handout, [])
