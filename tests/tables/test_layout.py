import csv
import gzip
import io
import os
import sys

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from oddsmith import OddsmithError
from oddsmith.tables import Role, decode, decode_ids, open_table
from oddsmith.tables.rows import is_regular
from tests.tables.reading import load, read

HEADER = "age,town,dose\n"
BODY = "31,Ayr,1.5\n45,Ely,2.25\n27,Ayr,0.5\n52,Ely,4\n38,Ayr,3\n"
CLEAN = HEADER + BODY
VALUES = {"age": [31, 45, 27, 52, 38], "town": ["Ayr", "Ely", "Ayr", "Ely", "Ayr"], "dose": [1.5, 2.25, 0.5, 4, 3]}
LINES = CLEAN.splitlines()

FORMS = {
    "no last line end": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title with a comma": "Doses, by town\n" + CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Trial export\n\n" + CLEAN,
    "padded title": "Trial export,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-03-01,\nBy,Ann,\n" + CLEAN,
    "empty rows": "\n" + HEADER + "\n" + BODY.replace("\n", "\n,,\n", 2) + "\n,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "trailing separators in the header": HEADER.replace("\n", ",,\n") + BODY,
    "blanks and quotes": "".join(", ".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in LINES),
    "blanks": CLEAN.replace(",", " , "),
    "pandas index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(LINES)),
    "R row names": HEADER + "".join(f'"{n}",{line}\n' for n, line in enumerate(LINES[1:], 1)),
    "empty first columns": "".join(f",,{line}\n" for line in LINES),
    "units": HEADER + "years,,mg\n" + BODY,
    "total": CLEAN + "Total,,11.25\n",
    "total among labels": CLEAN + "193,Total,11.25\n",
    "total and mean": CLEAN + "\nSum,,11.25\nMean,,2.25\n",
    "unlabelled total": CLEAN + ",,11.25\n",
    "unlabelled total with a gap": CLEAN + "193,,11.25\n",
    "total with a dash": CLEAN + "Total of 5 rows:,-,11.25\n",
    "margin": CLEAN + "193,All,11.25\n",
    "title as wide as the table": "Doses, by town, 2024\n\n" + CLEAN,
    "double-spaced units": (HEADER + "years,name,mg\n" + BODY).replace("\n", "\n\n"),
    "merged title": "Doses,Doses,Doses\n" + CLEAN,
    "details as wide as the table": "Exported,2024-03-01,by Ann\n" + CLEAN,
    "source right under the table": CLEAN + "Source: the registry,,\nAll rights reserved,,\n",
    "unpadded note": CLEAN + "注：单位为毫克\n",
    "remarks": CLEAN + "\nSource: the registry\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_reads_as_the_clean_one(file, form):
    path = file(FORMS[form])
    assert read(path) == VALUES
    batch = open_table(path).read(["town"])
    assert batch.cells().height == batch.height == 5


def test_rows_that_were_set_aside_are_noted(file):
    table, _, _ = load(file(HEADER + "years,,mg\n" + BODY + "Total,,11.25\n"))
    assert ["Line 2" in table.notes[0].message, '"Total"' in table.notes[1].message] == [True, True]


def test_a_level_named_total_is_data(file):
    assert read(file(CLEAN + "40,Total,2\n"))["town"][-1] == "Total"
    assert read(file(CLEAN + "40,Total hip,\n"))["town"][-1] == "Total hip"


def test_a_stray_word_in_the_first_row_is_not_a_unit(file):
    with pytest.raises(OddsmithError, match='"age", row 1: "pending"'):
        read(file("age,town\npending,Rye\n1,Ayr\n2,Ayr\n3,Ely\n"))


def test_details_above_a_table_of_two_columns(file):
    assert read(file("Exported,today\nBy,Ann\n\nx,y\n1,a\n2,b\n")) == {"x": [1, 2], "y": ["a", "b"]}


def test_a_column_of_lists_does_not_decide_the_separator(file):
    assert read(file("x,tags,y\n" + "1,a;b;c;d,0\n2,a;b;c;e,1\n" * 3))["x"] == [1, 2] * 3


def test_a_lone_column(file):
    assert read(file("x\n1,5\n\n2,25\n3\n")) == {"x": [1.5, None, 2.25, 3]}


def test_headings_may_be_numbers(file):
    assert list(read(file("0,1,2\n5,3,1\n7,2,0\n"))) == ["0", "1", "2"]
    assert list(read(file("town,2019,2020\nAyr,3,1\nEly,2,0\n"))) == ["town", "2019", "2020"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gbk", ["北区居民", "南区居民"]), ("big5", ["臺北市民", "高雄市民"]), ("cp1252", ["Größe €", "Küche"])],
)
def test_legacy_encodings(file, encoding, words):
    text = "x,place\n" + "".join(f"{n},{words[n % 2]}\n" for n in range(40))
    assert read(file(text.encode(encoding)))["place"] == words * 20


def test_options_override_what_is_found(file):
    assert read(file("x:имя\n1:да\n".encode("koi8-r")), encoding="koi8-r", separator=":") == {"x": [1], "имя": ["да"]}


LONG = HEADER + BODY * 60


@pytest.mark.parametrize("names", [["age"], ["age", "town", "dose"]])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "1,Ayr\n" + BODY, "line 302, has 2 cells"),
        (LONG + "1,Ayr,2,3\n" + BODY, "line 302, has 4 cells"),
        (LONG + "1,Ayr,2,3\n1,Ayr\n" + BODY, "line 302, has 4 cells"),
        ("Title\n\n" + LONG + "1,Ay", "line 304, has 2 cells"),
        (LONG + '1,Ayr,"2\n' + BODY, "line 302, has a quote"),
        ("age,town, age\n" + BODY, 'line 1, has two columns named "age"'),
        (BODY, "no header"),
        ("\n \n", "is empty"),
        (HEADER + f"1,{'x' * 200_000},2\n", "limit of 131,072"),
        (",".join(f"c{n}" for n in range(100_001)) + "\n", "limit is 100,000"),
        (gzip.compress(LONG.encode())[:-12], "cannot be read"),
        (b"PK\x03\x04 no workbook", "workbook"),
        (b"PAR1\x15 no table", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_faults_are_named(file, content, message, names):
    with pytest.raises(OddsmithError, match=message):
        open_table(file(content)).read(names)


def test_a_fault_in_a_late_batch_gives_its_line(file):
    table = open_table(file(HEADER + BODY * 1000 + "1,Ayr\n" + BODY))
    with pytest.raises(OddsmithError, match="line 5002,"):
        list(table.batches(["age"], 1))


def test_batches_never_split_a_quoted_cell(file):
    table = open_table(file("x,note\n" + '1,"a\nb\nc"\n' * 3000))
    batches = list(table.batches(["note"], 1))
    assert len(batches) > 3
    assert pl.concat(batch.cells() for batch in batches).rows() == [("1", "a\nb\nc")] * 3000


def test_a_column_may_change_its_type_between_blocks(file, monkeypatch):
    monkeypatch.setattr("oddsmith.tables.delimited._BLOCK", 1)
    values = read(file("x;code;y\n" + "1;100;N/A\n2;200;0\n" * 1000 + "2,5;007;1\nTotal;;1\n"))
    assert values == {"x": [1, 2] * 1000 + [2.5], "code": ["100", "200"] * 1000 + ["007"], "y": [None, 0] * 1000 + [1]}


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "PAR1", "RIFF", "BZh", "OTTO", "PK"])
def test_a_first_name_is_no_file_signature(file, name):
    assert read(file(f"{name},y\n1,2\n")) == {name: [1], "y": [2]}


def test_inch_marks_are_text(file):
    assert read(file('x,size\n1,5" nail\n2,pin\n3,6" nail\n'))["size"] == ['5" nail', "pin", '6" nail']


def test_missing_files_and_names(file, tmp_path):
    for path, message in [("nothing.csv", "does not exist"), ("*.tsv", "No file matches"), ("", "not a file")]:
        with pytest.raises(OddsmithError, match=message):
            open_table(tmp_path / path)
    table = open_table(file(" Âge ,weight\n1,2\n"))
    assert table.find("a\u0302GE") == "Âge"
    with pytest.raises(OddsmithError, match='Did you mean "weight"'):
        table.find("wieght")


def test_a_file_that_changes_is_refused(file):
    table = open_table(path := file(CLEAN))
    path.write_text(LONG)
    with pytest.raises(OddsmithError, match="changed"):
        table.read(["age"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert read("-") == VALUES


def test_a_glob_joins_files_in_natural_order(file, tmp_path):
    file("x,g\n1,7\n", "part-2.csv")
    file("G;x\nb;2,5\nb;3\n", "part-10.CSV")
    file("x,g\n", "part-3.csv")
    assert read(tmp_path / "part-*") == {"x": [1, 2.5, 3], "g": ["7", "b", "b"]}
    file("x,g\n4,b\nfour,b\n", "part-11.csv")
    with pytest.raises(OddsmithError, match=r'row 2 of ".*part-11\.csv'):
        read(tmp_path / "part-*")
    file("x,h\n4,b\n", "part-12.csv")
    with pytest.raises(OddsmithError, match="same columns"):
        read(tmp_path / "part-*")


def test_cells_and_ids_keep_their_spelling(file):
    batch = open_table(file("site,x\n7,1.50\n 7.0,NA\nNA,2\n")).read(["site", "x"])
    assert batch.cells().rows() == [("7", "1.50"), (" 7.0", "NA"), ("NA", "2")]
    assert decode_ids(batch, "site").to_list() == ["7", "7.0", None]


def test_sheets(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "Book.XLSX") as book:
        book.add_worksheet("About").write(0, 0, "Read me first")
        sheet, day = book.add_worksheet("Data"), book.add_format({"num_format": "dd/mm/yyyy"})
        sheet.write(0, 1, "Title")
        for row, cells in enumerate([["x", "code", "day"], [1.23456789012e-7, "007"], [1.234, "012"]], 2):
            sheet.write_row(row, 1, cells)
        sheet.write_column(3, 3, [25570, 25600.5], day)
    assert read(path) == {"x": [1.23456789012e-7, 1.234], "code": ["007", "012"], "day": [1, 31.5]}
    assert read(path, sheet="data") == read(path, sheet=2) == read(path)
    with pytest.raises(OddsmithError, match='"About", "Data"'):
        read(path, sheet="Results")


def test_a_stray_cell_far_away_is_refused(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(OddsmithError, match="reaches cell XFD1048576"):
        read(path)


def test_two_sheets_need_a_choice(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for name in ("Men", "Women"):
            pl.DataFrame(VALUES, strict=False).write_excel(book, name)
    with pytest.raises(OddsmithError, match='sheet="Men"'):
        read(path)
    assert read(path, sheet="Women") == VALUES


@given(st.lists(st.lists(st.text('ab,"\n', max_size=40), min_size=2, max_size=4), min_size=1, max_size=6))
def test_the_count_of_cells_agrees_with_the_csv_module(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    assert is_regular(text.getvalue().encode(), ",", 3, len(rows)) == all(len(row) == 3 for row in rows)


WORDS = st.sampled_from(["red", "dark blue", 'say "hi"', "a,b", "c;d", "two\nlines", "é", "北"])


@given(
    rows=st.lists(st.tuples(st.integers(-(10**9), 10**9), WORDS, st.integers(0, 99)), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    thousands=st.booleans(),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_supported_form_reads_back(
    tmp_path_factory, rows, separator, decimal, thousands, end, encoding, title, quoting
):
    marks = str.maketrans(".,", ",.") if decimal == "," else {}
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([["Export"], []] * title + [["x", "label", "n"]])
    writer.writerows([f"{x / 100:{',' * thousands}.2f}".translate(marks), word, n] for x, word, n in rows)
    path = tmp_path_factory.getbasetemp() / "form.txt"
    path.write_bytes(text.getvalue().encode(encoding))
    xs, words, ns = map(list, zip(*rows, strict=True))
    assert read(path) == {"x": [x / 100 for x in xs], "label": words, "n": ns}


PIECES = [*',,,;\t|"\n\n\n\r .-%$01259ae\0\ufeff²٣', "NA", "Total", "sep=", "inf", "1/2/2024", "2024-02-30", "1e999"]


@given(
    st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map(lambda p: "".join(p).encode()),
    st.sampled_from(Role),
)
def test_anything_gives_a_table_or_a_clear_error(tmp_path_factory, content, role):
    path = tmp_path_factory.getbasetemp() / f"anything-{os.getpid()}.csv"
    path.write_bytes(content)
    try:
        names = open_table(path).names
        table, schema, values = load(path, dict.fromkeys(names, role))
        assert table.read(names).cells().height == schema.rows
    except OddsmithError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert all(len(column) == schema.rows for column in values.values())


def test_no_columns_still_have_their_rows(file):
    for data in (file(CLEAN), VALUES, pl.LazyFrame(VALUES, strict=False)):
        assert decode(open_table(data).read([]), []).shape == (5, 0)


def test_a_long_path_keeps_its_file_name_in_a_message(tmp_path):
    with pytest.raises(OddsmithError, match=r'visits\.csv" does not exist'):
        open_table(tmp_path / ("folder" * 20) / "visits.csv")


def test_a_first_cell_is_no_compressed_stream(file):
    assert read(file("term,y\nx^2,1\nx,0\nx,1\n"))["term"] == ["x^2", "x", "x"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_last_cell_may_end_in_a_line_break(file, end):
    assert read(file(f'x,note{end}1,a{end}2,"b{end}"{end},{end}')) == {"x": [1, 2], "note": ["a", "b"]}
