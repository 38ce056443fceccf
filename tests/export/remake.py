"""Rewrite the saved format's schema, and add the models that kept/ lacks. Those already there stay as they are."""

import json
import runpy
from pathlib import Path

import msgspec

import oddsmith
from oddsmith.export.saved import FORMAT, VERSION, SavedModel

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / "docs" / "saved-format.schema.json"
KEPT = Path(__file__).with_name("kept")
KINDS = ("binary", "firth", "ridge", "multinomial", "ordinal", "conditional")


def schema():
    # A vector or a matrix, in which a figure that is not finite is null.
    number = {"type": ["number", "null"]}
    array = {"type": "array", "items": {"anyOf": [number, {"type": "array", "items": number}]}}
    (root,), parts = msgspec.json.schema_components([SavedModel], schema_hook=lambda _: dict(array))
    for part in parts.values():
        # Docstrings speak of the Python classes; the manual describes the file.
        part.pop("description", None)
    parts["SavedModel"]["properties"] |= {"format": {"const": FORMAT}, "version": {"const": VERSION}}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A saved oddsmith model"}
    return json.loads(json.dumps(head | root | {"$defs": parts}))


def keep_missing_models():
    samples = runpy.run_path(ROOT / "tests" / "samples.py")
    new_rows = samples["patients"](6, seed=1).drop("patient", "grade", "died")
    new_rows = new_rows.with_columns(new_rows["clinic"].scatter(range(6), list("aaabbb")))
    KEPT.mkdir(exist_ok=True)
    for kind in KINDS:
        if (path := KEPT / f"{kind}-{VERSION}.json").exists():
            continue
        formula, options = samples["FAMILIES"][kind]
        model = oddsmith.fit(samples["patients"](), formula, **options)
        model.save(path)
        path.write_text(json.dumps(json.loads(path.read_text())) + "\n")
        new_rows.hstack(model.predict_proba(new_rows)).write_csv(path.with_suffix(".csv"))


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(schema(), indent=1) + "\n")
    keep_missing_models()
