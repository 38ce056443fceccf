import sys
import zipfile

import polars as pl
import pytest

from oddsmith import OddsmithError
from oddsmith.files import atomic_path, require_extra
from oddsmith.tables import open_table, printable, write_table
from tests.tables.reading import read

FRAME = pl.DataFrame({"code": ["007", "012"], "note": ['a,"b"', None], "p": [0.25, 1e-12]})
RISKY = pl.DataFrame({"=h": ["=1+1", "@SUM(A1)", "-2+3", " +A1", "-1,5", "-5%", "-", "-3"]})


@pytest.mark.parametrize("ending", ["csv", "TSV", "csv.gz", "parquet", "xlsx"])
@pytest.mark.parametrize("frames", [FRAME, [FRAME[:1], FRAME[1:]]], ids=["whole", "parts"])
def test_what_is_written_reads_back(tmp_path, ending, frames):
    write_table(frames, path := tmp_path / f"out.{ending}")
    assert read(path) == FRAME.to_dict(as_series=False)
    assert list(tmp_path.iterdir()) == [path]


def test_text_never_becomes_a_formula(tmp_path):
    write_table(RISKY, tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv").to_dict(as_series=False)
    assert written == {"'=h": ["'=1+1", "'@SUM(A1)", "'-2+3", "' +A1", "-1,5", "-5%", "-", "-3"]}
    assert RISKY.item(0, 0) == "=1+1"
    write_table(RISKY, tmp_path / "out.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert open_table(tmp_path / "out.xlsx").read([]).cells().equals(RISKY)


def test_text_never_becomes_a_terminal_escape(capsys, monkeypatch):
    assert printable("a\x1b[2J\u202e\n年") == "a\\x1b[2J\\u202e\\n年"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_table(pl.DataFrame({"x": ["\x1b[2J"]}))
    assert capsys.readouterr().out == "x\n\\x1b[2J\n"


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_an_interrupted_write_leaves_the_old_file(file, ending):
    def frames():
        yield from (FRAME, FRAME)
        raise KeyboardInterrupt

    path = file("old", f"out.{ending}")
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_an_input_is_never_replaced(file):
    path = file("x\n1\n")
    (link := path.with_name("link.csv")).symlink_to(path)
    with pytest.raises(OddsmithError, match="also an input"):
        write_table(FRAME, link, inputs=open_table(path).paths)
    assert path.read_text() == "x\n1\n"


def test_a_private_file_stays_private(file):
    (path := file("old")).chmod(0o600)
    with atomic_path(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_faults_are_named(tmp_path):
    with pytest.raises(OddsmithError, match=r"End it with \.csv"):
        write_table(FRAME, tmp_path / "out.doc")
    with pytest.raises(OddsmithError, match="folder exists"):
        write_table(FRAME, tmp_path / "absent" / "out.csv")
    with pytest.raises(OddsmithError, match=r'pip install "oddsmith\[office\]"'):
        require_extra("no_such_module", "office", "Writing xlsx")
