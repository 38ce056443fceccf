"""The manual names everything that is public, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

import oddsmith
from oddsmith.cli import app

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
