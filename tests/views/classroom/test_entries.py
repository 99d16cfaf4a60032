import pytest

from osdg_kit import dictator, views
from osdg_kit.views.classroom import entries


def upload(form, **files):
    names = [name.replace("_", ".") for name in files]
    contents = [memoryview(text.encode()) for text in files.values()]
    form.controls["upload"]._handle_custom_msg({"names": names}, contents)


def test_a_class_of_rules_alone_is_drawn_by_its_rules():
    form = views.entry_form()
    upload(form, a_csv="name;rule\nA;share\nB;not  share\nC;not share\n")
    rows = form.figure.tables["entries"][["strategy", "value", "label"]].to_numpy().tolist()
    assert rows == [["not share", 2, "2: B, C"], ["share", 1, "1: A"]]
    upload(form, a_csv="name;text;rule\nA;Share.;share\nB;;take\n")
    assert list(form.figure.tables["entries"]["strategy"]) == ["A"]
    assert "1 more entry has only a rule" in form.figure.title


def test_the_default_is_labelled_as_made_up():
    form = views.entry_form()
    assert form.figure.caption.startswith("The made-up class: 40 entries, 40 with a rule.")
    assert len(form.set(add="paper").pool) == 49


def test_a_faulty_upload_never_leaves_the_previous_pool_in_its_place():
    form = views.entry_form()
    upload(form, week_csv="name,text\nA,old\nB,\nA,new\n")
    with pytest.raises(ValueError, match=r"(?s)row 2, row 4.*row 3 \(B\) is empty"):
        _ = form.pool
    form.set(resubmissions="last", skip_bad=True)
    assert form.pool == [dictator.Strategy("A", "new")]
    assert "Left out: row 3 (B)" in form.figure.texts["For your eyes only"]


def test_a_faulty_rule_beside_a_text_is_not_called_ready():
    form = views.entry_form()
    upload(form, a_csv="name;text;rule\nA;Share.;share\nB;Mirror.;shares(them, me\n")
    assert "Rules alone cannot judge them: 1 is faulty." in form.figure.caption
    assert "Read names from 'name', texts from 'text', rules from 'rule'." in form.figure.caption
    assert "No model is needed" in form.set(skip_bad=True).figure.caption
    assert dictator.resolve(form.pool).names == ["A"]


def test_unclear_columns_are_asked_for():
    form = views.entry_form()
    upload(form, a_csv="Équipe;Réponse\nA;Partager.\n")
    assert "Choose the columns" in form.figure.caption
    name, text, _ = form.controls["columns"].children
    assert name.label == "(find it)"
    name.value, text.value = "Équipe", "Réponse"
    assert form.pool == views.entry_form().pool == [dictator.Strategy("A", "Partager.")]
    upload(form, a_csv="Équipe;Réponse\nA;Partager.\nB;Prendre.\n")
    assert [entry.name for entry in form.pool] == ["A", "B"]
    upload(form, one_md="Share.", two_txt="Take.")
    assert [entry.name for entry in form.pool] == ["one", "two"]


def test_running_the_cell_again_keeps_the_upload_and_the_pseudonyms_until_reset():
    first = views.entry_form()
    upload(first, a_csv="name,text\nA,Share.\n")
    first.set(pseudonyms=True)
    again = views.entry_form()
    assert list(again.pool.real_names.values()) == ["A"]
    again.reset()
    assert len(views.entry_form().pool) == 40


def test_an_upload_belongs_to_its_class():
    upload(views.entry_form(name="spring"), a_csv="name,text\nA,Share.\n")
    assert views.entry_form(name="autumn").pool.made_up
    assert views.entry_form(name="spring").pool == [dictator.Strategy("A", "Share.")]


def test_peoples_names_are_shown_only_if_pseudonyms_are_set_to_off():
    form = views.entry_form()
    upload(form, a_csv="Your name,text\nPat Doe,Share.\n")
    assert list(form.pool.real_names.values()) == ["Pat Doe"]
    assert "set Pseudonyms to off" in form.figure.texts["For your eyes only"]
    assert form.set(pseudonyms=False).pool[0].name == "Pat Doe"


@pytest.mark.parametrize("more", ["", "Sam Roe,\n"])
def test_a_form_on_the_projector_shows_no_name(more, monkeypatch):
    monkeypatch.setenv(entries.PRESENTING, "1")
    form = views.entry_form()
    upload(form, a_csv=f"name,text\nSam Doe,Write to sam@example.org.\n{more}")
    assert form.figure.caption and "Sam" not in str(form.figure.frame)
