"""Compiled code on disk is used when it is current, and is never needed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oddsmith.kernels import compiler

LOOP = """
import numpy as np
from compiler import add_multiple, kernel

@kernel
def loop(target, row):
    add_multiple(target, 2.0, row)

target = np.array([10.0])
loop(target, np.array([3.0]))
print(target[0], loop.compiled().stats.cache_hits.total())
"""


@pytest.fixture
def run(tmp_path):
    shutil.copy(compiler.__file__, tmp_path)
    (tmp_path / "loop.py").write_text(LOOP)

    def run(before=""):
        result = subprocess.run(
            [sys.executable, "-B", "-c", f"{before}\nimport loop"],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.strip()

    return run


def test_a_change_to_the_compiler_reaches_cached_loops(run, tmp_path):
    assert [run(), run()] == ["16.0 0", "16.0 1"]
    (tmp_path / "compiler.py").write_text(Path(compiler.__file__).read_text().replace("target[i] +=", "target[i] -="))
    assert run() == "4.0 0"


def test_a_cache_with_no_room_is_done_without(run):
    pytest.importorskip("resource")
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))") == "16.0 0"
