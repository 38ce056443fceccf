"""The manual names everything that is public, and its links lead somewhere."""

import inspect
import re
from annotationlib import Format
from pathlib import Path

import pytest
import typer

import oddsmith
from oddsmith.cli import app
from oddsmith.fitting.options import READ_OPTIONS, Options
from tests.samples import patients

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_a_command_is_listed(name):
    overview, *sections = prose(ROOT / "docs/cli.md").split("\n## oddsmith ")
    section = next(each for each in sections if each.startswith(name))
    options = {flag for each in COMMANDS[name].params for flag in each.opts if flag.startswith("--")}
    assert options <= set(re.findall(r"--[\w-]+", overview + section))


def test_every_member_of_a_model_is_listed():
    table = prose(ROOT / "docs/fitting.md").split("| member |")[1]
    listed = {name for cell in re.findall(r"(?m)^\| (.*?) \|", table) for name in re.findall(r"`(\w+)", cell)}
    assert listed == {name for name in dir(oddsmith.Model) if not name.startswith("_")}


def test_every_public_name_is_described():
    assert set(oddsmith.__all__) <= set(re.findall(r"`(?:oddsmith\.)?(\w+)", "".join(map(prose, PAGES))))


def parameters(function):
    found = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    return {each.name for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)} - {"self"}


def test_a_models_methods_are_listed_with_their_parameters():
    table = prose(ROOT / "docs/fitting.md").split("| member |")[1]
    for name, written in re.findall(r"`(\w+)\((.*?)\)`", "".join(re.findall(r"(?m)^\| (.*?) \|", table))):
        assert set(re.findall(r"(?:^|, )(\w+)", written)) == parameters(getattr(oddsmith.Model, name)), name


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("simulate", "learning.md"),
        ("study", "learning.md"),
        ("GradientAscent", "learning.md"),
        ("StochasticAscent", "learning.md"),
        ("regularization_path", "scikit-learn.md"),
    ],
)
def test_every_setting_is_described(name, page):
    quoted = " ".join(re.findall(r"`(.*?)`", prose(ROOT / "docs" / page)))
    assert parameters(getattr(oddsmith, name)) <= set(re.findall(r"\w+", quoted))


def test_every_option_of_fit_is_described():
    table = prose(ROOT / "docs/fitting.md").split("| option |")[1].split("\n\n")[0]
    listed = {name for cell in re.findall(r"(?m)^\| (.*?) \|", table) for name in re.findall(r"`(\w+)", cell)}
    assert listed == parameters(Options) - {"reading"} | set(READ_OPTIONS)


def test_results_have_the_columns_that_are_listed():
    table = patients()
    model = oddsmith.fit(table, "died ~ spline(age) + ward")
    arguments = {
        "compare": [oddsmith.fit(table, "died ~ ward")],
        "odds_ratios": ["ward"],
        "risks": ["ward"],
        "predict_interval": [table],
    }
    section = prose(ROOT / "docs/inference.md").split("| method | columns |")[1].split("\n\n")[0]
    rows = re.findall(r"(?m)^\| `(\w+)`.*? \| (.*) \|", section)
    assert len(rows) == 10
    for name, cell in rows:
        result = getattr(model, name)(*arguments.get(name, []))
        assert list(getattr(result, "columns", result)) == re.findall(r"`(\w+)`", cell), name


def test_the_readme_shows_what_its_first_command_prints():
    readme = (ROOT / "README.md").read_text("utf-8")
    path, formula = re.search(r'oddsmith fit (\S+) "(.*)"', readme).groups()
    assert f"```text\n{oddsmith.fit(ROOT / path, formula)}\n```" in readme
