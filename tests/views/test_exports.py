"""Pictures and tables for a paper. CI has no TeX, so the LaTeX is checked as text."""

import re
import warnings
from pathlib import Path

import altair as alt
import pandas as pd
import pytest
import vl_convert
from PIL import Image

from osdg_kit import dictator, ipd, views
from osdg_kit.views.toolkit.charts import heading

CASES = Path(__file__).parents[1] / "cases"
ROWS = pd.DataFrame({"x": [1, 2], "name": ["a", "b"]})
DOTS = alt.Chart(ROWS).mark_point().encode(x="x:Q", y="x:Q")
BARS = alt.Chart(ROWS, width=200).mark_bar().encode(x="x:Q", y="name:N")


def panel(chart=DOTS):
    return views.Panel(lambda: chart, {})


def sides(file):
    """The picture's width and height, and for an SVG the room that it has at full type."""
    if file.suffix == ".png":
        return list(Image.open(file).size)
    pattern = rb"/MediaBox \[0 0 (\S+) (\S+)\]"
    if file.suffix == ".svg":
        pattern = rb'width="(\S+)" height="(\S+)" viewBox="0 0 (\S+) (\S+)"'
    return [float(side) for side in re.search(pattern, file.read_bytes()).groups()]


@pytest.mark.parametrize(("ending", "usual"), [("pdf", 1), ("svg", 1), ("png", 2)])
def test_a_picture_has_the_size_and_the_scale_asked_for(ending, usual, tmp_path):
    file, own = tmp_path / f"a.{ending}", sides(panel().save(tmp_path / "own.svg"))[:2]
    assert sides(panel().save(file))[:2] == [usual * side for side in own]
    assert sides(panel().save(file, scale=3))[:2] == [3 * side for side in own]
    assert sides(panel().save(file, size=(345, 200), scale=3))[:2] == [1035, 600]


@pytest.mark.parametrize(
    "chart",
    [DOTS, BARS, DOTS | BARS, DOTS & BARS, DOTS.facet("name:N")],
    ids=["plain", "rows", "beside", "above", "facets"],
)
def test_with_room_the_plots_fill_it_and_the_type_keeps_its_size(chart, tmp_path):
    file = panel(chart).save(tmp_path / "a.svg", size=(900, 700))
    assert sides(file) == [900, 700, 900, 700]
    # A white picture's corners would be empty if the chart had only been padded.
    picture = Image.open(panel(chart).save(tmp_path / "a.png", size=(900, 700), scale=1))
    _, _, right, bottom = picture.convert("L").point(lambda shade: shade < 250).getbbox()
    assert 870 < right < 900 and 670 < bottom < 700


def test_without_room_everything_shrinks_and_nothing_is_cut_off(tmp_path):
    own = sides(panel().save(tmp_path / "a.svg"))
    half = sides(panel().save(tmp_path / "a.svg", size=(own[0] / 2, None)))
    assert half == [own[0] / 2, own[1] / 2, *own[:2]]
    width, height, *room = sides(panel().save(tmp_path / "a.svg", size=(150, 150)))
    assert (width, height) == (150, 150) and room == pytest.approx([max(own)] * 2)


def test_a_panel_with_its_own_save_takes_a_size_too(tmp_path):
    explorer = views.verdict_explorer(dictator.load())
    assert sides(explorer.save(tmp_path / "a.pdf", size=(345, 345))) == [345, 345]
    with pytest.raises(ValueError, match="size, scale and title"):
        explorer.save(tmp_path / "a.html", scale=2)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"size": 345}, r"\(width, height\)"),
        ({"size": (6, 4)}, "72 to an inch"),
        ({"size": (345, "4cm")}, "height"),
        ({"size": (100, None)}, "too small to read"),
        ({"size": (345, 100)}, "too small to read"),
        ({"title": "Mine"}, "title is True, or False"),
        ({"scale": 0}, "scale must be from"),
        ({"scale": 20, "size": (2000, 2000)}, "Lower the scale"),
    ],
)
def test_a_bad_size_is_refused(options, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        panel().save(tmp_path / "a.png", **options)
    assert not list(tmp_path.iterdir())


def test_a_figure_can_drop_its_titles_and_keeps_its_other_words(tmp_path):
    def words(view, **options):
        svg = view.save(tmp_path / "a.svg", **options).read_text(encoding="utf-8")
        return set(re.findall(r">([^<>]+)</t", svg))

    def dropped(view):
        untitled = words(view, title=False)
        return words(view) - untitled

    titled = DOTS.properties(title=alt.Title("Mine", subtitle="Below"))
    assert dropped(panel(titled)) == dropped(panel(titled + DOTS)) == {"Mine", "Below"}
    # The leaderboard's columns are headed by titles too, and those must stay.
    board = views.ipd_leaderboard(ipd.load())
    assert dropped(board) == {"Who scores most, and how each player behaves"}
    parts = [BARS.properties(title=heading(text)) for text in ("Left", "Right")]
    assert dropped(panel(alt.hconcat(*parts))) == {"Left", "Right"}
    with pytest.raises(ValueError, match="size, scale and title"):
        board.save(tmp_path / "a.html", title=False)


def test_a_size_too_small_to_read_is_refused_and_one_that_works_is_named(tmp_path):
    players = [ipd.MemoryOne(f"Player {n}", 1, 1, 0, 1, n / 23) for n in range(23)]
    intervals = views.ipd_intervals(ipd.play(players, rounds=5, repetitions=2))
    with pytest.raises(ValueError, match="too small to read") as refusal:
        intervals.save(tmp_path / "a.svg", size=(240, 200))
    size = [int(side) for side in re.search(r"(\d+), (\d+)", str(refusal.value)).groups()]
    width, _, box_width, _ = sides(intervals.save(tmp_path / "a.svg", size=size))
    assert 13 * width / box_width == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize(
    "label",
    [alt.Chart(ROWS).mark_text(x=210), alt.Chart(ROWS).mark_text().encode(x=alt.value(210))],
    ids=["mark", "encoding"],
)
def test_a_label_beside_a_plot_stays_beside_it_when_the_plot_stretches(label, tmp_path):
    chart = BARS + label.encode(text=alt.value("beside"))
    svg = panel(chart).save(tmp_path / "a.svg", size=(900, None)).read_text(encoding="utf-8")
    bar_ends = re.findall(r'"bar" d="M0,[\d.]+h([\d.]+)', svg)
    label_start = re.search(r"translate\(([\d.]+),[^>]*>beside<", svg)[1]
    assert 600 < max(map(float, bar_ends)) < float(label_start)


@pytest.mark.filterwarnings("ignore:No font")
def test_a_label_whose_font_cannot_be_embedded_is_an_image_in_the_pdf(tmp_path, monkeypatch):
    to_pdf = vl_convert.svg_to_pdf
    converted = []

    def with_a_colour_font(svg):
        if re.search("🦉[^<>]*</text>", svg):
            raise RuntimeError("An error occurred while subsetting a font.")
        converted.append(svg)
        return to_pdf(svg)

    monkeypatch.setattr(vl_convert, "svg_to_pdf", with_a_colour_font)
    explorer = views.verdict_explorer(dictator.load(CASES / "emoji-pdf-a.csv"))
    assert b"/Subtype /Image" in explorer.save(tmp_path / "a.pdf").read_bytes()
    assert ">Stoat</text>" in converted[-1]


@pytest.mark.parametrize("ending", ["png", "pdf"])
def test_a_name_that_no_font_can_draw_is_named(ending, tmp_path):
    # This computer may have a Korean font, but none has the private letter that follows.
    names = ["거울\U0010fffd", "Wałęsa & ε"]
    chart = BARS.properties(data=ROWS.assign(name=names))
    with pytest.warns(UserWarning, match="all the letters of '거울[^']*', so") as caught:
        panel(chart).save(tmp_path / f"a.{ending}")
    assert len(caught) == 1


def tex(tables, tmp_path, **options):
    [file] = views.save_tables(tables, tmp_path / "tables.tex", **options)
    return file.read_text(encoding="utf-8")


def test_a_tournaments_tables_as_latex(tmp_path):
    text = tex(dictator.load(), tmp_path)
    names = "leaderboard dominance decisions payoffs properties equilibria frequencies"
    assert re.findall(r"\\label\{tab:(.*)\}", text) == names.split()
    assert r"Mirror & $1$ & $59.0547$ & $8$ & $8$ \\" in text


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        (r"R&D_1 100% #$", r"R\&D\_1 100\% \#\$"),
        (r"\input{x}", r"{\textbackslash}input\{x\}"),
        ("^^5c~", r"{\textasciicircum}{\textasciicircum}5c{\textasciitilde}"),
        ("[a] <b>|", r"{[}a] \ensuremath{<}b\ensuremath{>}{\textbar}"),
        ("*a--b\n\nZoë β", r"{*}a-{}-b Zo\"e \ensuremath{\beta}"),
        ("ε-greedy ≥ 1", r"\ensuremath{\varepsilon}-greedy \ensuremath{\geq} 1"),
    ],
)
def test_a_name_stays_text_in_a_row_and_in_a_heading(name, printed, tmp_path):
    text = tex({"t": pd.DataFrame({name: [1]}, [name])}, tmp_path)
    assert f"\n & {printed} \\\\\n" in text and f"\n{printed} & $1$ \\\\\n" in text


def test_letters_outside_the_default_font_are_defined_and_need_no_warning(tmp_path):
    with warnings.catch_warnings(action="error"):
        text = tex({"t": pd.DataFrame({"name": ["Đorđe", "Wałęsa", "Ștefan", "x ≥ 1"]})}, tmp_path)
    assert re.findall(r"\\ProvideTextCommandDefault\{\\(\w+)", text) == ["DJ", "dj", "k"]


def test_a_name_that_needs_xelatex_is_named_and_does_not_stop_pdflatex(tmp_path):
    with pytest.warns(UserWarning, match="lacks a letter of 'Nguyễn'.*XeLaTeX"):
        text = tex(dictator.load(CASES / "latex-letters-a.csv"), tmp_path)
    assert "\nNguyễn & " in text
    assert r"\providecommand\csname u8:\detokenize{ễ}\endcsname{{[U+1EC5]}}" in text
    with pytest.warns(UserWarning, match="'王', 'Иван', 'ħ in ℝ'"):
        text = tex({"t": pd.DataFrame({"Иван": ["ħ in ℝ"]})}, tmp_path, captions={"t": "王"})
    assert "\nħ in ℝ \\\\" in text


def test_a_table_takes_a_caption_and_a_label(tmp_path):
    tables = {"long": pd.Series(range(41), name="n"), "other": ROWS}
    text = tex(tables, tmp_path, captions={"long": "95% of R&D."}, labels={"long": "tab:r_d"})
    assert re.findall(r"\\caption\{(.*)\}\n\\label\{(.*)\}", text) == [
        (r"95\% of R\&D.", "tab:r_d"),
        (r"95\% of R\&D, continued", "tab:r_d-40"),
        ("Other", "tab:other"),
    ]
    assert r"\caption{Ours}" in tex(dictator.load(), tmp_path, captions={"payoffs": "Ours"})


@pytest.mark.parametrize(
    ("file", "options", "said"),
    [
        ("a.tex", {"captions": "Scores"}, "a dict of texts by table"),
        ("a.tex", {"captions": {"c": "Scores"}}, "names 'c', but the tables are: a, b"),
        ("a.tex", {"labels": {"a": "x}%"}}, "A label has only"),
        ("a.tex", {"labels": {"a": "tab:b"}}, "Two tables would have the label 'tab:b'"),
        ("a.xlsx", {"captions": {"a": "Scores"}}, "for a .tex file"),
    ],
)
def test_a_bad_caption_or_label_is_refused(file, options, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        views.save_tables({"a": ROWS, "b": ROWS}, tmp_path / file, **options)
    assert not list(tmp_path.iterdir())


def test_a_small_p_value_is_not_printed_as_zero(tmp_path):
    text = tex({"t": pd.DataFrame({"p": [2e-7, 0.03, 0]})}, tmp_path)
    assert re.findall(r"\$(.*)\$", text) == ["{<}0.0001", "0.03", "0.00"]


def test_a_long_cell_wraps(tmp_path):
    text = tex({"t": pd.DataFrame({"why": ["R&D " * 20]})}, tmp_path)
    assert r"\parbox[t]{5cm}{\raggedright R\&D R\&D" in text


def test_any_table_keeps_its_rounding_its_gaps_and_all_its_rows(tmp_path):
    odd = pd.DataFrame({"x": [-0.25, None, -1e-9], "ok": [True, False, None]})
    text = tex({"odd": odd, "long": pd.Series(range(90), name="n")}, tmp_path)
    assert "$-0.25$ & yes \\\\\n-- & no \\\\\n$0.00$ & -- \\\\" in text
    assert text.count("Long, continued") == 2 and "$89$" in text
    [sheet] = views.save_tables({"board": ipd.load().leaderboard()}, tmp_path / "a.xlsx")
    assert pd.read_excel(sheet)["player"][0] == "Grudger"


@pytest.mark.parametrize(
    ("tables", "said"),
    [
        (ROWS, "tables by name"),
        ({"../up": ROWS}, "A table's name"),
        ({"a": ROWS, "A": ROWS}, "case"),
        ({"a": [1]}, "not a DataFrame"),
        ({"a": pd.DataFrame([range(70)])}, "at most 1,000 rows and 60 columns"),
    ],
)
def test_tables_that_cannot_be_saved(tables, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        tex(tables, tmp_path)
    assert not list(tmp_path.iterdir())
