"""Run the races whose names start with the given words, or all of them, and print a Markdown table."""

import importlib
import pkgutil
import sys
import warnings

import benchmarks
from benchmarks.harness import RACES, run

for module in pkgutil.iter_modules(benchmarks.__path__):
    if module.name.startswith("race_"):
        importlib.import_module(f"benchmarks.{module.name}")

warnings.simplefilter("ignore")
print("| job | oddsmith | fastest peer | its time | ratio | remark |\n|---|---|---|---|---|---|")
for name in RACES:
    if name.startswith(tuple(sys.argv[1:]) or ""):
        run(name)
