"""Headers, titles and totals among the data, and titles that look like a header."""

import random

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith import OddsmithError
from oddsmith.tables import open_table
from tests.tables.reading import load, read

MIXED, WORDS = "town,age,dose,died", "town,smoker,ward,outcome"


def people(count, town="Ayr", seed=0):
    draw = random.Random(f"{town}{seed}")
    return [f"{town},{draw.randint(20, 80)},{draw.randint(1, 40) / 4},{draw.randint(0, 1)}" for _ in range(count)]


def answers(count):
    draw, levels = random.Random(0), [("Ayr", "Ely"), ("yes", "no"), ("east", "west"), ("well", "ill")]
    return [",".join(map(draw.choice, levels)) for _ in range(count)]


def sums(rows, over=1):
    return ",".join(f"{sum(float(row.split(',')[p]) for row in rows) / over:.10g}" for p in (1, 2, 3))


def text(*lines):
    return "\n".join(lines) + "\n"


def assert_same(file, messy, clean):
    """Whole or in batches, and whichever columns are read."""
    expected = open_table(file(clean, "clean.csv")).read([]).cells()
    table = open_table(path := file(messy))
    assert read(path) == read(file(clean, "again.csv"))
    for names in ([], table.names[-1:], table.names):
        whole, batches = table.read(names), list(table.batches(names, 1))
        assert whole.height == sum(batch.height for batch in batches) == expected.height
        assert whole.cells().equals(expected)
        assert pl.concat(batch.cells() for batch in batches).equals(expected)


TOPS = {
    "header": ("{}", "{}"),
    "after an empty row": ("{}", "\n{}"),
    "byte-order mark": ("\ufeff{}", "\ufeff{}"),
    "form feed": ("{}", "\f{}"),
    "title": ("Ward list\n\n{}", "Ward list\n\n{}"),
    "padded details": ("Exported,2024-03-01,,\nBy,Ann,,\n{}", "Exported,2024-04-01,,\nBy,Bob,,\n{}"),
    "page number": ("{}", "Page 2 of 9,,,\n{}"),
    "sep line": ("sep=,\n{}", "sep=,\n{}"),
}


@pytest.mark.parametrize("page", [7, 250])
@pytest.mark.parametrize(("header", "rows"), [(MIXED, people(600)), (WORDS, answers(600))], ids=["mixed", "words"])
@pytest.mark.parametrize("top", TOPS)
def test_a_repeated_header_is_left_out(file, top, header, rows, page):
    first, later = (each.format(header) for each in TOPS[top])
    lines = [line for start in range(0, len(rows), page) for line in (later, *rows[start : start + page])]
    assert_same(file, text(first, *lines[1:]), text(header, *rows))


def test_a_repeat_may_differ_in_case_and_quotes_and_bring_its_units(file):
    rows, units = people(400), ",years,mg,"
    messy = text(MIXED, units, *rows[:9], '\ufeff"TOWN","Age","dose","died"', units, *rows[9:])
    assert_same(file, messy, text(MIXED, *rows))
    assert "repeated" in load(file(messy))[0].notes[-1].message


def test_a_repeat_over_an_index_and_numbers_alone(file):
    assert read(file(text(",x,y", "0,5,1", "1,6,0", "2,4,0", ",x,y", "0,7,1"))) == {
        "x": [5, 6, 4, 7],
        "y": [1, 0, 0, 1],
    }


@pytest.mark.parametrize("before", [9, 900])
@pytest.mark.parametrize("other", ["smoker,town,ward,outcome", "town,smoker,floor,outcome"])
def test_a_header_with_other_columns_is_refused(file, before, other):
    table = open_table(file(text(WORDS, *answers(before), other, *answers(30))))
    for reading in (lambda: table.read(["outcome"]), lambda: list(table.batches(["outcome"], 1))):
        with pytest.raises(OddsmithError, match=f"line {before + 2}, is a second header"):
            reading()


def test_levels_that_spell_the_headings_are_data(file):
    assert read(file(text("a,b,c", "a,x,1", "b,a,2", "c,b,3")))["a"] == ["a", "b", "c"]
    assert read(file(text("0,1,2", "5,3,1", "0,1,2", "7,2,0", "4,4,4")))["0"] == [5, 0, 7, 4]
    with pytest.raises(OddsmithError, match="no header"):
        open_table(file(text(*answers(40))))


SUBTOTALS = {
    "plain": lambda town, rows: f"Subtotal,{sums(rows)}",
    "after the name": lambda town, rows: f"{town} Total,{sums(rows)}",
    "before the name": lambda town, rows: f"Total for {town}:,{sums(rows)}",
    "chinese": lambda town, rows: f"{town}小计,{sums(rows)}",
    "one figure": lambda town, rows: f"TOTAL,,,{sums(rows).split(',')[-1]}",
    "a count": lambda town, rows: f"Subtotal,{len(rows)},,",
    "no figure": lambda town, rows: "Subtotal,,,",
    "page number": lambda town, rows: "Page 1 of 3,,,",
}


@pytest.mark.parametrize(("size", "groups"), [(6, 3), (12, 60), (500, 2)])
@pytest.mark.parametrize("form", SUBTOTALS)
def test_subtotals_are_left_out(file, form, size, groups):
    towns = {f"Town{n}": people(size, f"Town{n}") for n in range(groups)}
    rows = [row for group in towns.values() for row in group]
    lines = [line for town, group in towns.items() for line in (*group, SUBTOTALS[form](town, group))]
    assert_same(file, text(MIXED, *lines, f"Grand Total,{sums(rows)}"), text(MIXED, *rows))


def test_subtotals_of_single_rows_and_without_a_label(file):
    groups = [people(size, f"Town{n}") for n, size in enumerate([1, 7, 1, 1, 6])]
    for label in ("Subtotal", ""):
        lines = [line for rows in groups for line in (*rows, f"{label},{sums(rows)}")]
        assert_same(file, text(MIXED, *lines), text(MIXED, *(row for rows in groups for row in rows)))
    missing = [*people(5), *people(2, ""), *people(5, seed=1), *people(1, "", seed=1), *people(5, seed=2)]
    assert open_table(file(text(MIXED, *missing))).read([]).height == 18


def test_a_header_above_every_row(file):
    rows = people(10)
    assert_same(file, text(*(line for row in rows for line in (MIXED, row))), text(MIXED, *rows))


def test_totals_above_their_rows_and_means(file):
    ayr, ely = people(8), people(9, "Ely")
    clean = text(MIXED, *ayr, *ely)
    assert_same(file, text(MIXED, f"Total,{sums(ayr + ely)}", *ayr, *ely), clean)
    assert_same(file, text(MIXED, *ayr, f"Total,{sums(ayr)}", f"Mean,{sums(ayr, 8)}", *ely), clean)


def test_the_label_may_stand_in_any_text_column_or_among_ids(file):
    rows = answers(30)
    for total in ("Subtotal,15,,", ",Total,,15", ",,east Total,15", "Subtotal,n=15,,", "Total,Total,Total,Total"):
        assert_same(
            file,
            text(WORDS, *rows[:9], "Ayr,no,east,ill", total, *rows),
            text(WORDS, *rows[:9], "Ayr,no,east,ill", *rows),
        )
    assert read(file(text("id,x", "1,5", "2,6", "Total,11", "3,7", "4,1")))["x"] == [5, 6, 7, 1]
    nested = text("land,town,n", "N,Ayr,5", "N,Ely,6", "N,Total,11", "S,Rye,7", "S,Ely,2", "S,Total,9")
    assert read(file(nested))["n"] == [5, 6, 7, 2]


def test_a_sheet_with_subtotals_and_a_second_header(tmp_path):
    rows = [["town", "n"], ["Ayr", 5], ["Ayr", 6], ["Ayr Total", 11], ["town", "n"], ["Ely", 7], ["Ely", 2]]
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for index, cells in enumerate(rows):
            sheet.write_row(index, 0, cells)
    assert read(path) == {"town": ["Ayr", "Ayr", "Ely", "Ely"], "n": [5, 6, 7, 2]}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["Total", "Subtotal", "Average", "Total hip", "Partial", "None"]), min_size=3),
    st.integers(),
)
def test_levels_that_read_as_totals_are_data(tmp_path_factory, levels, seed):
    rows = [people(1, level, seed + n)[0] for n, level in enumerate([*levels, "Partial"])]
    (path := tmp_path_factory.getbasetemp() / "levels.csv").write_text(text(MIXED, *rows))
    assert open_table(path).read([]).height == len(rows)


def test_a_streamed_fit_equals_the_clean_one(file):
    towns = [people(1500, town) for town in ("Ayr", "Ely", "Rye")]
    messy = file(text(*(line for rows in towns for line in (MIXED, *rows, f"Total,{sums(rows)}"))))
    clean = oddsmith.fit(file(text(MIXED, *towns[0], *towns[1], *towns[2]), "clean.csv"), "died ~ age + dose")
    for memory in (None, "100KB"):
        model = oddsmith.fit(messy, "died ~ age + dose", memory=memory)
        assert model.predict_proba(messy).to_numpy() == pytest.approx(clean.predict_proba(messy).to_numpy(), abs=1e-7)
        assert model.to_dict()["n"] == 4500


TITLES = [
    "Admissions, by town, ward and age, first quarter",
    "Ward report,St Mary's,Spring 2024,Confidential",
    "Site: Leeds,User: ann,Filter: none,Rows: all",
    "Admissions,Leeds,17,final",
    "Patient,Patient,Care,Care",
    "Ward report,Leeds,Spring,Draft\nPrinted by,Ann,Page 1,Internal",
]


@pytest.mark.parametrize(("header", "rows"), [(MIXED, people(30)), (WORDS, answers(30))], ids=["mixed", "words"])
@pytest.mark.parametrize("title", TITLES)
def test_a_title_that_fills_every_column_is_skipped(file, title, header, rows):
    assert_same(file, text(title, header, *rows), text(header, *rows))
    assert_same(file, text(title, header, *rows, title, header, *rows), text(header, *rows, *rows))


def test_a_title_that_reads_as_a_header_is_named(file):
    title = "Admissions,Leeds,Spring,Draft"
    with pytest.raises(OddsmithError, match="two rows of headings, on lines 1 and 2"):
        open_table(file(text(title, WORDS, *answers(30))))
    for formula in ("died", "died ~ age"):
        with pytest.raises(OddsmithError, match="If that line is a title"):
            oddsmith.fit(file(text(title, MIXED, *people(30))), formula)


def test_a_header_with_a_year_stays_above_its_units(file):
    assert list(read(file(text("town,age 2024,dose,died", "name,years,mg,0/1", *people(30)))))[1] == "age 2024"


def test_a_large_clean_file_is_parsed_once(file, monkeypatch):
    rows = [row for town in ("Ayr", "Average", "Total hip", "") for row in people(8000, town)]
    path, calls, read_csv = file(text(MIXED, *rows)), [], pl.read_csv
    monkeypatch.setattr(pl, "read_csv", lambda *given, **named: calls.append(1) or read_csv(*given, **named))
    assert (open_table(path).read(["age"]).height, len(calls)) == (len(rows), 1)
