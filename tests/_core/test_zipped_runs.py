import shutil
import zipfile
from pathlib import Path

import pytest

from osdg_kit import dictator, hazard, ipd, llm
from osdg_kit._core import runs
from tests.dictator.test_rounds import papers_log

RUNS = Path(__file__).parents[1] / "fixtures" / "format-1"
RULES = RUNS / "dictator-rules"


def zipped(file, folder, inside="", **more):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for part in folder.iterdir():
            archive.writestr(inside + part.name, part.read_bytes())
        for name, content in more.items():
            archive.writestr(name, content)
    return file


@pytest.mark.parametrize("inside", ["", "run/", "my study/runs/é/", "run\\", "../"])
@pytest.mark.parametrize(
    ("game", "table"), [(dictator, "verdicts"), (ipd, "moves"), (hazard, "episodes")]
)
def test_a_zip_opens_like_its_folder(game, table, inside, tmp_path):
    folder = RUNS / game.__name__.rpartition(".")[2]
    litter = {"__MACOSX/run/._run.json": "x", "run/.ipynb_checkpoints/run-checkpoint.json": "x"}
    file = zipped(tmp_path / "Run (1).ZIP", folder, inside, **litter)
    assert getattr(game.load(file), table).equals(getattr(game.load(folder), table))
    assert list(tmp_path.iterdir()) == [file]


def test_a_zipped_run_of_the_papers_code_keeps_its_oracle(tmp_path):
    log = papers_log(tmp_path / "tournament_9_sol", "gpt-5.6-sol")
    file = zipped(tmp_path / "download.zip", log, "runs/tournament_9_sol/")
    assert dictator.load(file).oracle == "gpt-5.6-sol"


def test_a_zip_that_was_replaced_is_read_again(tmp_path):
    assert dictator.load(zipped(tmp_path / "run.zip", RULES)).oracle.startswith("rules")
    newer = dictator.load(zipped(tmp_path / "run.zip", RUNS / "dictator"))
    assert newer.oracle == dictator.load(RUNS / "dictator").oracle


def test_nothing_is_written_to_a_zip_or_to_its_temporary_copy(tmp_path):
    file = zipped(tmp_path / "run.zip", RULES)
    first = dictator.load(file).names[0]
    copy = hazard.load(zipped(tmp_path / "hazard.zip", RUNS / "hazard")).path
    for write in (
        lambda: dictator.give_ruling(file, first, first, "TAKE"),
        lambda: dictator.resolve(dictator.rule_field(), out=file),
        lambda: llm.reread(file),
        lambda: hazard.play([hazard.Script("query")] * 2, out=copy),
    ):
        with pytest.raises(ValueError, match=r"\.zip is a zip, which is only read\. Unzip it"):
            write()


def test_a_zip_that_is_not_one_run_is_refused_with_the_remedy(tmp_path, monkeypatch):
    several = shutil.make_archive(tmp_path / "all", "zip", RUNS)
    none = zipped(tmp_path / "none.zip", RUNS.parents[1] / "llm" / "cases")
    whole = zipped(tmp_path / "whole.zip", RULES)
    (cut := tmp_path / "cut.zip").write_bytes(whole.read_bytes()[:-40])
    flagged = bytearray(whole.read_bytes())
    flagged[flagged.index(b"PK\x01\x02") + 8] |= 1
    flagged[flagged.rindex(b"PK\x01\x02") + 8] |= 1
    (locked := tmp_path / "locked.zip").write_bytes(flagged)
    causes = {several: "4 runs: dictator, ", none: "no run.json", cut: "damaged", locked: "passw"}
    for file, cause in causes.items():
        with pytest.raises(ValueError, match=f"{cause}.*Unzip it"):
            dictator.load(file)
    with pytest.raises(ValueError, match=r"whole\.zip holds a run of the dictator game"):
        ipd.load(whole)
    monkeypatch.setattr(runs, "MAX_UNPACKED", 10)
    with pytest.raises(ValueError, match=r"unpacks to more.*Unzip it"):
        dictator.load(zipped(tmp_path / "large.zip", RULES))
