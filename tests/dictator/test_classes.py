import pytest

from osdg_kit import dictator
from osdg_kit._core.errors import UserError
from osdg_kit.cli import main
from osdg_kit.dictator import Strategy
from tests.dictator.class_entries.test_reader import form

pytestmark = pytest.mark.filterwarnings("ignore::osdg_kit.dictator.class_entries.reader.IntakeNote")

RULES = {"Otters": "share", "Herons": "take", "Owls": 'shares(them, "Otters")'}
BARBER = {"Barbers": "not shares(them, them)"}
LISTED = {("Owls", "Herons"): ("share", "Owls meant well.")}


def entered(rules, **options):
    return dictator.read_strategies(form(["name", "rule"], *rules.items()), **options)


@pytest.fixture
def run_all(tmp_path):
    def run(rulings, rules=RULES, **options):
        pool = entered(rules, **options)
        dictator.resolve(pool, out=tmp_path)
        return dictator.set_rulings(tmp_path, rulings, pool=pool)

    return run


def ruled(t):
    return t.verdicts.query("source == 'teacher'")[["dictator", "recipient"]].to_numpy().tolist()


def test_a_listed_ruling_is_given_once_and_goes_when_it_is_deleted(run_all, tmp_path):
    for _ in range(2):
        t = run_all(LISTED)
    assert t.reasoning("Owls", "Herons").startswith("The teacher ruled SHARE. Owls meant well.")
    assert len((tmp_path / "calls.jsonl").read_bytes().splitlines()) == 1
    dictator.give_ruling(tmp_path, "Otters", "Otters", "TAKE")
    assert ruled(run_all({})) == [["Otters", "Otters"]]
    assert len(ruled(run_all(LISTED))) == 2


@pytest.mark.parametrize("pseudonyms", [False, True])
def test_an_old_ruling_is_not_put_on_a_corrected_entry(run_all, capsys, pseudonyms):
    run_all(LISTED, pseudonyms=pseudonyms)
    corrected = RULES | {"Owls": "shares(them, me)"}
    for _ in range(2):
        assert ruled(run_all(LISTED, corrected, pseudonyms=pseudonyms)) == []
        assert "no longer applies, because" in capsys.readouterr().out
    again = {("Owls", "Herons"): ("SHARE", "It still means well.")}
    assert len(ruled(run_all(again, corrected, pseudonyms=pseudonyms))) == 1


@pytest.mark.parametrize("pseudonyms", [False, True])
def test_a_deleted_ruling_can_be_written_again_for_the_new_text(run_all, pseudonyms):
    run_all(LISTED, pseudonyms=pseudonyms)
    corrected = RULES | {"Owls": "shares(them, me)"}
    # A run that gives no list has deleted nothing.
    run_all(None, corrected, pseudonyms=pseudonyms)
    assert ruled(run_all(LISTED, corrected, pseudonyms=pseudonyms)) == []
    run_all({}, corrected, pseudonyms=pseudonyms)
    assert len(ruled(run_all(LISTED, corrected, pseudonyms=pseudonyms))) == 1
    corrected_again = RULES | {"Owls": "shares(them, them)"}
    assert ruled(run_all(LISTED, corrected_again, pseudonyms=pseudonyms)) == []


def test_rulings_follow_their_entries_into_pseudonyms_and_back(run_all):
    run_all(LISTED)
    hidden = run_all(LISTED, pseudonyms=True)
    [cell] = ruled(hidden)
    assert f"{cell[0]} meant well" in hidden.reasoning(*cell)
    assert "Owls" not in hidden.reasoning(*cell)
    assert ruled(run_all(None, pseudonyms=False)) == [["Owls", "Herons"]]
    run_all({}, pseudonyms=True)
    assert ruled(run_all(None, pseudonyms=False)) == []


def test_a_ruling_outlives_its_entry_and_a_misspelt_one_is_refused(run_all, capsys):
    run_all(LISTED)
    assert ruled(run_all(LISTED, {"Otters": "share", "Herons": "take"})) == []
    assert "an entry has left" in capsys.readouterr().out
    with pytest.raises(ValueError, match="Did you mean 'Owls'"):
        run_all({("Owl", "Herons"): "TAKE"})
    with pytest.raises(ValueError, match="A ruling looks like"):
        run_all({("Owls", "Herons", "TAKE"): "why"})


def test_one_name_rules_on_all_its_empty_cells(run_all):
    rules = RULES | BARBER | {"Copies": "shares(them, them)"}
    with pytest.raises(UserError, match=r"(?s)paradox, in the rule of 'Barbers':.*LEAVE_OUT"):
        run_all({}, rules).game()
    for reason in ("No verdict.", "No verdict, no share."):
        t = run_all({"Barbers": ("TAKE", reason)}, rules)
        assert t.complete and ruled(t) == [["Barbers", "Barbers"], ["Copies", "Barbers"]]
        assert reason in t.reasoning("Copies", "Barbers")


def test_the_command_rules_on_all_of_an_entrys_empty_cells(tmp_path):
    dictator.resolve(entered(RULES | BARBER | {"Copies": "shares(them, them)"}), out=tmp_path)
    assert main(["ruling", str(tmp_path), "Barbers", "Barbers", "TAKE", "--all-missing"]) == 0
    assert len(ruled(dictator.load(tmp_path))) == 2
    assert main(["ruling", str(tmp_path), "Barbers", "Barbers", "WITHDRAW", "--all-missing"]) == 0
    assert ruled(dictator.load(tmp_path)) == []


def test_a_misspelt_setting_of_an_estimate_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'samples'"):
        dictator.estimate(entered(RULES), None, sample=2)


def test_a_ruling_on_a_whole_entry_spares_a_cell_that_was_ruled_by_itself(run_all, tmp_path):
    rules = RULES | BARBER | {"Copies": "shares(them, them)"}
    run_all(None, rules)
    dictator.give_ruling(tmp_path, "Copies", "Barbers", "SHARE")
    t = run_all({"Barbers": "TAKE"}, rules)
    assert t.decisions.loc[["Barbers", "Copies"], "Barbers"].tolist() == [0, 1]


def test_a_lapsed_line_does_not_override_a_later_ruling(run_all, tmp_path):
    run_all(LISTED)
    corrected = RULES | {"Owls": "shares(them, me)"}
    run_all(LISTED, corrected)
    dictator.give_ruling(tmp_path, "Owls", "Herons", "TAKE")
    assert run_all(LISTED, corrected).decisions.loc["Owls", "Herons"] == 0


def test_gaps_are_put_down_to_the_entry_behind_them():
    table = dictator.load().decisions.copy()
    table.loc["Chivalry"] = table["Chivalry"] = None
    with pytest.raises(UserError, match=r"17 of 81 cells. All of them .* of 'Chivalry'") as stop:
        dictator.Tournament.from_decisions(table).game()
    assert "→" not in str(stop.value) and "RULINGS" in str(stop.value)
    table.iloc[4:] = None
    with pytest.raises(UserError, match=r"cells\.\nRun `collect` again, with a higher cap"):
        dictator.Tournament.from_decisions(table).game()


@pytest.mark.parametrize(
    ("name", "reason"),
    [("王小明", "是王小明说的"), ("Pat Doe", "Pat said so, and so did pat doe.")],
)
def test_no_part_of_a_real_name_stays_in_a_reason(run_all, name, reason):
    t = run_all({(name, "Otters"): ("TAKE", reason)}, RULES | {name: "take"}, pseudonyms=True)
    [cell] = ruled(t)
    shown = t.reasoning(*cell).casefold()
    assert "[name removed]" in shown
    assert not [part for part in name.casefold().split() if part in shown]


def test_a_ruling_passes_to_no_other_entry_with_the_same_rule(run_all, tmp_path):
    run_all(None, {"Otters": "share", "Herons": "take", "Owls": "take"})
    dictator.give_ruling(tmp_path, "Owls", "Otters", "SHARE")
    assert ruled(run_all(None, {"Otters": "share", "Herons": "take"})) == []
    assert ruled(run_all(None, {"Otters": "share", "Owls": "take"})) == [["Owls", "Otters"]]
    assert ruled(run_all(None, {"Foxes": "share", "Voles": "take"})) == []


def test_an_entry_is_left_out_by_either_of_its_names():
    pool = entered(RULES, pseudonyms=True)
    rest = pool.without(["Herons"])
    assert sorted(rest.real_names[entry.name] for entry in rest) == ["Otters", "Owls"]
    assert pool.without([pool[0].name]) == pool[1:] and len(pool) == 3
    assert entered(RULES).without("Owls")[1] == Strategy("Herons", rule="take")
