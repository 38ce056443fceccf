import html
import importlib.util
import json
import os
import re
import shutil
import subprocess
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import docx
import fastexcel
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith import OddsmithError
from oddsmith.present.reports import writer_for
from oddsmith.present.reports.contents import describe
from oddsmith.present.reports.document import Document, Section, legible
from oddsmith.present.reports.gallery import wanted_pictures
from oddsmith.present.reports.method import method_paragraph
from oddsmith.present.summary_page import Grid
from tests.present.pictured import HOSTILE, hostile_model, model, rows
from tests.samples import patients

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")

# The report is framed because headless Chromium will not make a window as narrow as a phone.
PHONE = """<!doctype html><link rel="icon" href="data:,"><pre></pre>
<iframe src="report.html" width="360" height="700"></iframe>
<script>
onload = () => {
  const page = frames[0].document;
  document.querySelector("pre").textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    width: frames[0].innerWidth,
    scripts: page.scripts.length,
    pictures: [...page.images].map(image => image.naturalWidth),
    text: page.body.innerText,
  });
  console.log("measured");
};
</script>"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """One description, in every format."""
    folder = tmp_path_factory.mktemp("reports")
    document = describe(hostile_model()._study(None, None), None)
    for name in ("report.html", "report.docx", "report.xlsx"):
        writer_for(name)(document, folder / name)
    return folder


def text_of(path):
    if path.suffix == ".html":
        return html.unescape(re.sub(r"<[^>]*>", "\n", path.read_text("utf-8")))
    if path.suffix == ".docx":
        word = docx.Document(path)
        cells = [cell for table in word.tables for row in table.rows for cell in row.cells]
        return "\n".join(each.text for each in [*word.paragraphs, *cells])
    with zipfile.ZipFile(path) as book:
        return html.unescape(re.sub(r"<[^>]*>", "\n", book.read("xl/sharedStrings.xml").decode()))


@pytest.mark.parametrize("ending", [".html", ".docx", ".xlsx"])
def test_every_format_has_every_part_and_names_as_typed(reports, ending):
    text = text_of(reports / f"report{ending}")
    parts = ["240 used", "adjusted odds ratios", "Training rows", "5-fold cross-validation", "ROC curve", "We modelled"]
    assert [each for each in [*HOSTILE, *parts] if each not in text] == []


def test_word_has_real_tables_and_pictures(reports):
    word = docx.Document(reports / "report.docx")
    assert len(word.tables) == 5 and len(word.inline_shapes) == 8


def test_excel_has_numbers_at_full_precision_and_no_formula(reports):
    sheet = fastexcel.read_excel(reports / "report.xlsx").load_sheet("Coefficients").to_polars()
    expected = hostile_model().coefficients()
    assert sheet["term"].to_list() == expected["term"].to_list()
    assert sheet["estimate"].to_list() == pytest.approx(expected["estimate"].to_list(), rel=1e-14)
    with zipfile.ZipFile(reports / "report.xlsx") as book:
        assert not any(b"<f>" in book.read(name) for name in book.namelist() if "worksheets/sheet" in name)


def test_chromium_shows_the_page_with_no_error_request_or_overflow(reports, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("chromium is not on PATH")
    (reports / "phone.html").write_text(PHONE)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}", "--enable-logging=stderr"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=reports)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/phone.html"
        run = subprocess.run([chromium, *flags, "--dump-dom", address], capture_output=True, text=True, timeout=120)
        server.shutdown()
    page = json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", run.stdout, re.DOTALL)[1]))
    # The page's own policy turns any request elsewhere into a console error.
    console = [line for line in run.stderr.splitlines() if ":CONSOLE" in line]
    assert len(console) == 1 and "measured" in console[0]
    assert requests == ["/phone.html", "/report.html"]
    assert (page["width"], page["overflow"], page["scripts"]) == (360, 0, 0)
    assert len(page["pictures"]) == 8 and all(page["pictures"])
    assert all(name in page["text"] for name in HOSTILE)


@settings(max_examples=15)
@given(name=st.text(min_size=1, max_size=12) | st.sampled_from(["<r>&</r>", "\ufffe", "{=1}", "007"]))
def test_any_name_leaves_the_page_and_the_workbook_readable(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("names")
    document = Document(
        "title", "", [Section("Table", [Grid(["name", "n"], [[name, "1,200"]], "caption", "footer")])], {}
    )
    for file in ("names.html", "names.xlsx"):
        writer_for(file)(document, folder / file)
    assert legible(name) in text_of(folder / "names.html")
    cells = fastexcel.read_excel(folder / "names.xlsx").load_sheet(0, header_row=None).to_polars().row(-2)
    assert ((cells[0] or "").strip(), cells[1]) == (legible(name).strip(), "1200")


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("ordinal", ["proportional-odds", "Quadratic kappa", "Cuts"]),
        ("ridge-multinomial", ["a ridge penalty", "without confidence intervals", "as the penalty weakens"]),
        ("conditional", ["stratified by set", "no validated performance"]),
    ],
)
def test_other_families_get_their_own_report(tmp_path, name, phrases):
    model(name).report(tmp_path / "report.html")
    text = text_of(tmp_path / "report.html")
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_saved_model_reports_its_test_and_claims_no_validation(tmp_path):
    oddsmith.fit(rows(), "y ~ group").save(tmp_path / "model.json")
    oddsmith.load(tmp_path / "model.json").report(tmp_path / "report.html", test=rows(100, seed=1), title="Mine")
    text = text_of(tmp_path / "report.html")
    assert "Mine" in text and "tested on 100 rows" in text and "validated internally" not in text


def test_an_input_is_never_replaced(tmp_path):
    training, test = tmp_path / "training.xlsx", tmp_path / "test.xlsx"
    for path in (training, test):
        pl.DataFrame(rows()).write_excel(path)
    before, fitted = training.read_bytes() + test.read_bytes(), oddsmith.fit(training, "y ~ x")
    for path in (training, test):
        with pytest.raises(OddsmithError, match="also an input"):
            fitted.report(path, test=test)
    assert training.read_bytes() + test.read_bytes() == before


def test_a_failure_leaves_the_earlier_report(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("earlier")
    with pytest.raises(OddsmithError, match='"z"'):
        model("binary").report(path, test={"x": [1], "group": ["a"], "y": [1]})
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_training_figures_cannot_pass_for_others(tmp_path):
    for keyword in ("validation", "test"):
        with pytest.raises(OddsmithError, match=f"{keyword} takes"):
            model("binary").report(tmp_path / "report.html", **{keyword: model("binary").evaluate()})


def test_an_unknown_ending_or_a_missing_extra_is_told(tmp_path, monkeypatch):
    fitted = model("binary")
    with pytest.raises(OddsmithError, match=r"\.html, \.docx or \.xlsx"):
        fitted.report(tmp_path / "report.pdf")
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    for name in ("report.docx", "report.xlsx"):
        with pytest.raises(OddsmithError, match=r"pip install .*office"):
            fitted.report(tmp_path / name)


def test_a_long_forest_is_cut_into_parts_that_fit_a_page():
    data = {f"x{k}": rows(seed=k)["x"] for k in range(1, 61)} | {"y": rows()["y"]}
    wanted = wanted_pictures(oddsmith.fit(data, l2=1).estimate, None)
    parts = [each.options["terms"] for each in wanted if each.kind == "odds"]
    assert parts == [list(data)[:32], list(data)[32:60]]


@pytest.mark.parametrize("flic", [False, True])
def test_the_method_tells_of_a_corrected_intercept(flic):
    fitted = oddsmith.fit(patients(), "died ~ age + ward", method="firth", flic=flic)
    assert ("FLIC" in method_paragraph(fitted.estimate, None, None)) == flic
