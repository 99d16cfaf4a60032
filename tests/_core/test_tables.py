import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osdg_kit._core.tables import File, has_columns, pick_columns, read_table, read_text

ROWS = [
    ["name", "text"],
    ["NA", 'Share, then say "thanks"; no more.'],
    ["007", "Two lines:\ntake, always, everywhere."],
    ["Zoë Müller", "If they’d share – so would I."],
]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return File("form.xlsx", content.getvalue())


def cells(source, **options):
    file = File("form.csv", source.encode()) if isinstance(source, str) else source
    table = read_table(file, **options)
    return [list(table.columns), *table.to_numpy().tolist()]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_delimiters_and_encodings_give_the_same_cells(delimiter, encoding):
    assert cells(File("form.csv", written(ROWS, delimiter=delimiter).encode(encoding))) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Иван делится с теми, кто делится с ним"),
        ("cp932", "私と分け合う人とは分け合います。"),
        ("gbk", "我和愿意与我分享的人分享。"),
        ("cp1252", "Share £30 with Søren"),
        ("cp1252", "Muñoz: ¿Comparte conmigo? ¡Sí!"),
        ("cp1251", "name,text\nИван,Always share"),
        pytest.param("cp1252", "Share. " * 50_000 + "Zoë", id="a late accent"),
        pytest.param("utf-8", "Share. " * 50_000 + "Zoë", id="a late accent in UTF-8"),
        ("utf-8", "a\x1b[1m~{b +AGE-"),
        ("utf-8", "李雷 😀 محمد"),
    ],
)
def test_other_scripts(encoding, text):
    assert read_text(File("a.txt", text.encode(encoding))) == text


def test_an_encoding_can_be_named():
    file = File("a.txt", "Łukasz".encode("cp1250"))
    assert read_text(file, encoding="cp1250") == "Łukasz"
    with pytest.raises(ValueError, match="not text in utf-8"):
        read_text(file, encoding="utf-8")
    with pytest.raises(ValueError, match="Unknown encoding 'windows'"):
        read_text(file, encoding="windows")


def test_rows_keep_the_numbers_that_a_spreadsheet_shows():
    messy = [["Week 3, entries"], [], ["", *ROWS[0]], ["", *ROWS[2]], ["", "", ""], ["", *ROWS[1]]]
    for file in (File("form.csv", written(messy).encode()), saved(workbook(messy))):
        assert cells(file) == [ROWS[0], ROWS[2], ROWS[1]]
        assert list(read_table(file).index) == [4, 6]


def test_expected_headings_beat_a_title_as_wide_as_the_table():
    rows = [["Exported", "Monday"], ["NAME", " Text "], ROWS[1]]
    assert cells(written(rows), expect=["name", "text"]) == [["NAME", "Text"], ROWS[1]]


def test_a_square_table_with_an_empty_corner_and_decimal_commas():
    square = [["", "NA", "007"], ["NA", "0,5", "0,25"], ["007", "1", "0,75"]]
    assert cells(written([["Verdicts"], *square], delimiter=";")) == square


def test_what_excel_google_and_typists_do_with_delimiters_and_quotes():
    assert cells('a , b\n"x, y" , "z" \n')[1] == ["x, y", "z"]
    assert cells("sep=;\na;b\n1,2,3;4,5,6\n") == [["a", "b"], ["1,2,3", "4,5,6"]]
    assert cells('a\tb\nx\t"Be nice" is all\n')[1] == ["x", '"Be nice" is all']
    assert cells('a , b\n"x, y", "z"\n')[1] == ["x, y", "z"]
    assert cells("a;b\n1\0;" + "2" * 200 + "\n")[1] == ["1\0", "2" * 200]
    assert cells("a,b\n1,2\na,b\n3,4\n")[1:] == [["1", "2"], ["3", "4"]]


def test_a_workbook_gives_what_its_cells_show():
    book = workbook(
        [["Read me"]], [["name", "n"], ["007", 1.0], ["=1+1", 0.25], ["a_x000D_\nb", True]]
    )
    sheet = book.worksheets[-1]
    sheet["A3"].data_type = "s"
    assert cells(saved(book))[1:] == [["007", "1"], ["=1+1", "0.25"], ["a\nb", "True"]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n3,oh, dear\n5,6\n", "row 3, has 3 cells under 2 headings"),
        (b'a,b\n1,2\n3,"open\n5,6\n', "row 3: a double quote does not close"),
        (b"PK\x03\x04 cut short", "is damaged"),
        (b"\xd0\xcf\x11\xe0 old Excel", "Save it as .xlsx or CSV"),
        (b"a,b\n" + b"1,2\n" * 11, "limit of 10 rows"),
        (b"a" * 10_001, "limit of 0.01 MB"),
    ],
    ids=range(7),
)
def test_refusals_name_the_file_and_the_cause(data, message):
    with pytest.raises(ValueError, match=f"form.csv.*{message}"):
        read_table(File("form.csv", data), max_rows=10, max_bytes=10_000)


def test_a_small_workbook_that_unpacks_to_too_much():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 100_000)
    with pytest.raises(ValueError, match="unpacks to more"):
        read_table(File("form.xlsx", content.getvalue()), max_bytes=10_000)


def test_columns_are_picked_however_they_are_spelt():
    table = read_table(File("m.csv", b"Opponent Move,ROUND,x,X\nC,1,,\n"))
    assert has_columns(table, ["round", "opponent_move"])
    picked = pick_columns(table, ["round"], ["opponent_move", "seed"], where="m.csv")
    assert picked.to_dict("list") == {"round": ["1"], "opponent_move": ["C"]}
    with pytest.raises(ValueError, match=r"no column 'move'.*'ROUND'"):
        pick_columns(table, ["move"], where="m.csv")
    with pytest.raises(ValueError, match="more than one column 'x'"):
        pick_columns(table, ["x"], where="m.csv")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(*[st.text('ab0 ,;|"\né').map(lambda t: f"<{t}>")] * 2), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(body, delimiter):
    rows = [["name", "text"], *map(list, body)]
    assert cells(written(rows, delimiter=delimiter), expect=rows[0]) == rows
