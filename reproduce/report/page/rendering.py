"""From a template to a page that is one file, in which users' text stays text."""

import base64
from pathlib import Path

import jinja2

from reproduce.io.files import atomic_path
from reproduce.report.formats import Look, model_name
from reproduce.report.page import charts


def write_html(path: Path, template: str, looks: dict[str, Look], **values: object) -> None:
    """Write `template`, filled with `values`, to `path`. `looks` has the marks of its models."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reproduce.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"model_name": model_name, "marker_path": charts.marker_path}
    environment.filters["base64"] = as_base64
    environment.globals |= {
        "looks": looks,
        "places": {model: place for place, model in enumerate(looks)},
        "charts": charts,
    }
    page = environment.get_template(template).render(values)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", newline="\n")


def as_base64(data: bytes) -> str:
    """Return `data` as it stands in a data: address."""
    return base64.b64encode(data).decode("ascii")
