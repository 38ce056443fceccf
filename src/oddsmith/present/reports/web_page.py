"""A report as one HTML page, with its styles and pictures inside."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from oddsmith.present.reports.document import Document, legible, unbroken


def write_web_page(document: Document, path: Path) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        finalize=legible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["unbroken"] = unbroken
    environment.filters["kind"] = lambda part: type(part).__name__
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    path.write_text(environment.get_template("page.html.jinja").render(document=document), encoding="utf-8")
