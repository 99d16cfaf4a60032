"""Pictures and tables for a paper. CI has no TeX, so the LaTeX is checked as text."""

import re

import altair as alt
import pandas as pd
import pytest
from PIL import Image

from osdg_kit import dictator, ipd, views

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
    width, height, *room = sides(panel().save(tmp_path / "a.svg", size=(100, 100)))
    assert (width, height) == (100, 100) and room == pytest.approx([max(own)] * 2)


def test_a_panel_with_its_own_save_takes_a_size_too(tmp_path):
    explorer = views.verdict_explorer(dictator.load())
    assert sides(explorer.save(tmp_path / "a.pdf", size=(345, 345))) == [345, 345]
    with pytest.raises(ValueError, match="size and scale are for"):
        explorer.save(tmp_path / "a.html", scale=2)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"size": 345}, r"\(width, height\)"),
        ({"size": (6, 4)}, "72 to an inch"),
        ({"size": (345, "4cm")}, "height"),
        ({"scale": 0}, "scale must be from"),
        ({"scale": 20, "size": (2000, 2000)}, "Lower the scale"),
    ],
)
def test_a_bad_size_is_refused(options, said, tmp_path):
    with pytest.raises(ValueError, match=said):
        panel().save(tmp_path / "a.png", **options)
    assert not list(tmp_path.iterdir())


def tex(tables, tmp_path):
    [file] = views.save_tables(tables, tmp_path / "tables.tex")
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
        ("Иван 王 Nguyễn", "Иван 王 Nguyễn"),
    ],
)
def test_a_name_stays_text_in_a_row_and_in_a_heading(name, printed, tmp_path):
    text = tex({"t": pd.DataFrame({name: [1]}, [name])}, tmp_path)
    assert f"\n & {printed} \\\\\n" in text and f"\n{printed} & $1$ \\\\\n" in text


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
