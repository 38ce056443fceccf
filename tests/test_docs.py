"""Run the manual's examples: each page in order, in a scratch folder that holds a copy of examples/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (oddsmith\b(?:.*\\\n)*.*)", re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    text = page.read_text("utf-8")
    namespace = {"__name__": "example"}
    for block in BLOCK.finditer(text):
        language, source = block.groups()
        if language == "python":
            # Leading newlines make a traceback give the page's own line.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + source, page, "exec"), namespace)
            continue
        for command in COMMAND.findall(source):
            result = subprocess.run(command, shell=True, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            assert result.returncode == 0, f"{command}\n{result.stderr}"


def test_pages_have_examples_to_run():
    assert {"fitting.md", "cli.md"} <= {page.name for page in PAGES}
