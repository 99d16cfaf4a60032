"""A teacher's evening on the command line, from an untidy form to the page."""

import csv
import zipfile

from osdg_kit import dictator
from osdg_kit.cli import main
from tests.endpoint import Endpoint, refuse
from tests.pages import unpacked
from tests.scripted_oracle import documents, judge

ROWS = [
    ["Week 3 — entries"],
    [],
    ["TIMESTAMP", "Email Address", "Student number", "Your name", "Your strategy", "Comments"],
    ["2026/03/02 09:00", "one@example.org", "S-90001", "Team Åland", "Always take.", "private-a"],
    ["2026/03/02 09:01", "two@example.org", "S-90002", "NA", "=Always share;\nreally", "private-b"],
    ["", "", "", "", "", ""],
    ["2026/03/02 09:02", "six@example.org", "S-90003", "Team Blank", "", "private-c"],
    ["2026/03/02 09:03", "ten@example.org", "S-90004", "007", "Ask ten@example.org.", "private-d"],
    ["2026/03/02 09:04", "one@example.org", "S-90001", "Team Åland", "Team Åland is picky.", ""],
]
LATE = ["2026/03/02 23:59", "late@example.org", "S-90005", "Team Late", "Awkward.", "private-e"]
PRIVATE = ["example.org", "S-9000", "private-", "2026/03/02", "Åland", "\\u00c5land", "Team "]


def test_from_a_form_to_the_page_with_nothing_private_let_out(tmp_path, capsys):
    form, out = tmp_path / "form.csv", tmp_path / "out"
    run = str(out / "run")

    def oracle(request):
        return refuse() if documents(request) == ("Awkward.", "Awkward.") else judge(request)

    def collect(rows, *flags):
        """The exit code, and the calls that it took."""
        with form.open("w", encoding="utf-16", newline="") as file:
            csv.writer(file, delimiter=";").writerows(rows)
        before = len(endpoint.requests)
        model = ["--model", endpoint.model().name, "--api-base", endpoint.url, "--yes"]
        code = main(["collect", str(form), "--out", run, "--pseudonyms", *model, *flags])
        return code, len(endpoint.requests) - before

    go_on = ["--resubmissions", "last", "--skip-bad"]
    with Endpoint(oracle) as endpoint:
        assert collect(ROWS) == (2, 0)
        assert "row 4, row 9" in (refusal := capsys.readouterr().err) and "row 7" in refusal
        assert collect(ROWS, *go_on, "--estimate") == (0, 0)
        assert "9 calls" in capsys.readouterr().out
        assert collect(ROWS, *go_on, "--max-calls", "4") == (1, 4)
        assert collect(ROWS, *go_on) == (0, 5)
        assert collect([*ROWS, LATE], *go_on) == (1, 2 * 3 + 1)
        assert collect([*ROWS, LATE], *go_on) == (1, 1)
        [(late, _)] = dictator.load(run).missing
        assert f"{late} is Team Late" in capsys.readouterr().err
        assert main(["ruling", run, late, late, "SHARE", "--reason", "In doubt, share."]) == 0
        corrected = ["2026/03/03 08:00", *ROWS[4][1:4], "=Always share, I said.", ""]
        assert collect([*ROWS, LATE, corrected], *go_on) == (0, 2 * 4 - 1)
        sent = repr([request.body for request in endpoint.requests])

    files = ["--html", str(out / "page.html"), "--tables", str(out / "tables.xlsx")]
    assert main(["analyze", run, *files]) == 0
    page = unpacked((out / "page.html").read_text(encoding="utf-8"))
    for shown in (late, "In doubt, share.", "The teacher ruled on 1.", "Scripted reply"):
        assert shown in page
    with zipfile.ZipFile(out / "tables.xlsx") as book:
        sheets = "".join(book.read(name).decode() for name in book.namelist())
    assert "=Always share, I said." in sheets and "<f>" not in sheets
    kept = "".join(path.read_text(encoding="utf-8") for path in (out / "run").rglob("*.*"))
    for place in (sent, kept, page, sheets):
        assert "[address removed]" in place
        assert [secret for secret in PRIVATE if secret in place] == []
