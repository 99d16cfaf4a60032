import pytest

from osdg_kit.llm.templates import read_template, render


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "mine.txt"
    file.write_bytes("Read “{{ a }}” with care.\r\nThen decide.\r\n".encode(encoding))
    assert render(read_template(file, "toy", "a"), a="x") == "Read “x” with care.\nThen decide."


def test_an_empty_file_is_refused_and_not_taken_for_the_default(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(ValueError, match=r"mine\.txt is empty"):
        read_template(tmp_path / "mine.txt", "toy", "a")


def test_a_value_is_never_read_as_a_template():
    assert render("{{ a }}|{{ b }}", a="{{ b }} {% if %}", b="<&>") == "{{ b }} {% if %}|<&>"


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("{{ a }} {{ c }}", "uses c, which this game does not have. It has a, b"),
        ("{{ a }}\n{% if b %}", "Line 2 of the prompt"),
        ("{{ [a, b] | random }}", "No filter named 'random'"),
        ("mine.jinja", "Give a file as a Path"),
        ("{{ a }}" + "." * 100_000, "over 100,000 characters"),
        (3, "a name, a Path or"),
        ("{{ a.__class__.__mro__ }}", "unsafe"),
        ("{{ a.nothing }}", "no attribute 'nothing'"),
        ("{% include 'other' %}", "cannot be filled in"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_template_is_refused_with_its_cause(prompt, cause):
    with pytest.raises(ValueError, match=cause):
        render(read_template(prompt, "toy", "ab"), a="x", b="y")
