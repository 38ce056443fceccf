import pytest

from oddsmith.tables import Role
from tests.tables.reading import load, read, read_as

WIDE = str.maketrans("0123456789.-/:%", "０１２３４５６７８９．－／：％")
SPELLINGS = {
    "whole": lambda n: f"{n * 7 - 50}",
    "fraction": lambda n: f"{n}.25",
    "percent": lambda n: f"{n}.5%",
    "date": lambda n: f"{1950 + n % 70}/{n % 12 + 1}/{n % 23 + 1} 18:30",
}


def column(cells):
    return "\ufeffx,y\n" + "".join(f"{cell},a\n" for cell in cells)


@pytest.mark.parametrize("rows", [12, 1500])
@pytest.mark.parametrize("characters", [1, 99])
@pytest.mark.parametrize("form", SPELLINGS)
def test_full_width_cells_read_as_ascii_ones(file, form, characters, rows):
    cells = list(map(SPELLINGS[form], range(rows)))
    _, schema, expected = load(file(column(cells)))
    wide = file(column(cell[:characters].translate(WIDE) + cell[characters:] for cell in cells))
    _, wide_schema, values = load(wide)
    assert values == expected == read_as(wide, schema)
    assert (wide_schema.columns["x"].form, wide_schema.columns["x"].whole) == (
        schema.columns["x"].form,
        form == "whole",
    )


def test_width_makes_no_second_label(file):
    assert read(file(column(["１", "0", "1", "０"])), {"x": Role.TARGET})["x"] == ["1", "0", "1", "0"]
    _, schema, values = load(file(column(["CT", "ＣＴ", "CT", "MRI"])))
    assert values["x"] == ["CT", "CT", "CT", "MRI"]
    assert read_as(file(column(["ＭＲＩ"])), schema)["x"] == ["MRI"]


@pytest.mark.parametrize("cells", [["1，3", "2，3", "1，3"], ["（1）", "（2）", "（1）"]])
def test_lists_and_numbered_answers_stay_labels(file, cells):
    assert read(file(column(cells)))["x"] == cells
